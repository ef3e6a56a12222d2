package postgres

import pg "github.com/pganalyze/pg_query_go/v6"

// Most nodes are of a few kinds. Their usual fields are read here, in the order in which the parser writes them,
// which is much cheaper than reflection. Any other kind or field is left to finish.

// wrapped holds a message, and the two values that make a node of it, in one allocation.
type wrapped[Choice, Message any] struct {
	node    pg.Node
	choice  Choice
	message Message
}

func (r *treeReader) node() *pg.Node {
	r.expect('{')
	if r.take('}') {
		return &pg.Node{}
	}
	start := r.at
	kind := r.key()
	r.expect('{')
	node := r.commonNode(kind)
	if node == nil {
		if node = new(pg.Node); r.err == nil {
			r.at = start
		}
	}
	r.finish(node)
	return node
}

// commonNode reads nothing, and gives nil, for a node of any other kind.
func (r *treeReader) commonNode(kind string) *pg.Node {
	switch kind {
	case "String":
		w := &wrapped[pg.Node_String_, pg.String]{message: pg.String{Sval: r.textField("sval")}}
		w.node.Node, w.choice.String_ = &w.choice, &w.message
		r.finish(&w.message)
		return &w.node
	case "A_Const":
		w := &wrapped[pg.Node_AConst, pg.A_Const]{}
		w.node.Node, w.choice.AConst = &w.choice, &w.message
		r.constant(&w.message)
		return &w.node
	case "ColumnRef":
		w := &wrapped[pg.Node_ColumnRef, pg.ColumnRef]{message: pg.ColumnRef{Fields: r.listField("fields"), Location: r.intField("location")}}
		w.node.Node, w.choice.ColumnRef = &w.choice, &w.message
		r.finish(&w.message)
		return &w.node
	case "ResTarget":
		w := &wrapped[pg.Node_ResTarget, pg.ResTarget]{message: pg.ResTarget{
			Name: r.textField("name"), Val: r.nodeField("val"), Location: r.intField("location"),
		}}
		w.node.Node, w.choice.ResTarget = &w.choice, &w.message
		r.finish(&w.message)
		return &w.node
	case "A_Expr":
		w := &wrapped[pg.Node_AExpr, pg.A_Expr]{message: pg.A_Expr{
			Kind: pg.A_Expr_Kind(r.enumField("kind", pg.A_Expr_Kind_value)), Name: r.listField("name"),
			Lexpr: r.nodeField("lexpr"), Rexpr: r.nodeField("rexpr"), Location: r.intField("location"),
		}}
		w.node.Node, w.choice.AExpr = &w.choice, &w.message
		r.finish(&w.message)
		return &w.node
	case "List":
		w := &wrapped[pg.Node_List, pg.List]{message: pg.List{Items: r.listField("items")}}
		w.node.Node, w.choice.List = &w.choice, &w.message
		r.finish(&w.message)
		return &w.node
	case "RangeVar":
		w := &wrapped[pg.Node_RangeVar, pg.RangeVar]{message: pg.RangeVar{
			Schemaname: r.textField("schemaname"), Relname: r.textField("relname"), Inh: r.has("inh") && r.word() == "true",
			Relpersistence: r.textField("relpersistence"), Location: r.intField("location"),
		}}
		w.node.Node, w.choice.RangeVar = &w.choice, &w.message
		r.finish(&w.message)
		return &w.node
	case "SelectStmt":
		w := &wrapped[pg.Node_SelectStmt, pg.SelectStmt]{message: pg.SelectStmt{
			TargetList: r.listField("targetList"), FromClause: r.listField("fromClause"), WhereClause: r.nodeField("whereClause"),
			LimitOption: pg.LimitOption(r.enumField("limitOption", pg.LimitOption_value)), Op: pg.SetOperation(r.enumField("op", pg.SetOperation_value)),
		}}
		w.node.Node, w.choice.SelectStmt = &w.choice, &w.message
		r.finish(&w.message)
		return &w.node
	}
	return nil
}

func (r *treeReader) constant(c *pg.A_Const) {
	switch {
	case r.has("ival"):
		r.expect('{')
		value := &pg.Integer{Ival: r.intField("ival")}
		r.finish(value)
		c.Val = &pg.A_Const_Ival{Ival: value}
	case r.has("sval"):
		r.expect('{')
		value := &pg.String{Sval: r.textField("sval")}
		r.finish(value)
		c.Val = &pg.A_Const_Sval{Sval: value}
	}
	c.Location = r.intField("location")
	r.finish(c)
}

// The methods below read a field if it comes next, and otherwise give its zero value.

func (r *treeReader) nodeField(name string) *pg.Node {
	if !r.has(name) {
		return nil
	}
	return r.node()
}

func (r *treeReader) listField(name string) []*pg.Node {
	if !r.has(name) {
		return nil
	}
	nodes := make([]*pg.Node, 0, 2)
	for r.expect('['); r.more(']'); {
		nodes = append(nodes, r.node())
	}
	return nodes
}

func (r *treeReader) textField(name string) string {
	if !r.has(name) {
		return ""
	}
	return r.ownText()
}

func (r *treeReader) intField(name string) int32 {
	if !r.has(name) {
		return 0
	}
	return int32(r.number())
}

func (r *treeReader) enumField(name string, numbers map[string]int32) int32 {
	if !r.has(name) {
		return 0
	}
	constant := r.text()
	number, known := numbers[constant]
	if !known {
		r.fail(constant)
	}
	return number
}
