package postgres

import (
	"regexp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy/form"
)

var purposes = map[string]form.Purpose{
	"count": form.Counts, "current_setting": form.ReadsSetting, "set_config": form.ChangesSetting, "to_regtype": form.FindsType,
	"nextval": form.DrawsNumber, "currval": form.RepeatsNumber,
}

func (t *translator) call(f *pg.FuncCall) *form.Call {
	c := &form.Call{Name: t.name(f.Funcname), Loose: f.FuncVariadic || f.AggWithinGroup}
	if c.Name.Schema == "" || c.Name.Schema == systemSchema {
		c.Purpose = purposes[c.Name.Name]
	}
	for _, arg := range f.Args {
		if named := arg.GetNamedArgExpr(); named != nil {
			c.Loose, arg = true, named.Arg
		}
		c.Args = append(c.Args, t.expr(arg))
	}
	if (c.Purpose == form.DrawsNumber || c.Purpose == form.RepeatsNumber) && len(c.Args) == 1 && !c.Loose {
		c.Sequence = relationNamed(c.Args[0])
	}
	t.aggregate(&c.Clauses, f.AggFilter, f.AggOrder, f.Over)
	for i := range c.Order {
		c.Order[i].IsArgument = f.AggWithinGroup
	}
	return c
}

// relationNamed reads 'name' or 'name'::regclass. It is empty for anything else, such as the relation's number.
func relationNamed(e form.Expr) form.Name {
	if cast, ok := e.(*form.Cast); ok && cast.Type.Name.Name == "regclass" && !cast.Type.Array {
		e = cast.Value
	}
	literal, ok := e.(*form.Literal)
	if !ok || literal.Kind != form.String {
		return form.Name{}
	}
	parts := relationText.FindStringSubmatch(literal.Text)
	if parts == nil {
		return form.Name{}
	}
	return form.Name{Schema: parts[1] + strings.ToLower(parts[2]), Name: parts[3] + strings.ToLower(parts[4])}
}

// relationText takes only names that are too short for the server to cut, at four bytes a character in quotes.
var relationText = regexp.MustCompile(`^(?:` + identifierText + `\.)?` + identifierText + `$`)

const identifierText = `(?:"([ !#-~]{1,63}|[^"]{1,15})"|([A-Za-z_][\w$]{0,62}))`

func (t *translator) aggregate(c *form.Clauses, filter *pg.Node, order []*pg.Node, over *pg.WindowDef) {
	c.Uses = append(c.Uses, t.exprs(filter)...)
	c.Order = append(c.Order, t.sorts(order)...)
	if over != nil {
		t.window(c, over)
	}
}

func (t *translator) window(c *form.Clauses, w *pg.WindowDef) {
	c.Partition = append(c.Partition, t.exprs(w.PartitionClause...)...)
	c.Order = append(c.Order, t.sorts(w.OrderClause)...)
	c.Uses = append(c.Uses, t.exprs(w.StartOffset, w.EndOffset)...)
}

func (t *translator) sorts(nodes []*pg.Node) []form.Sort {
	var sorts []form.Sort
	for _, node := range nodes {
		if node.GetSortBy() == nil {
			t.unknown(node)
		}
		sorts = append(sorts, form.Sort{Key: t.expr(node.GetSortBy().GetNode()), Operator: t.name(node.GetSortBy().GetUseOp())})
	}
	return sorts
}
