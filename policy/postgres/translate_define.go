package postgres

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

// definition translates DDL on tables, views and indexes. Any other statement, or any part
// of one that is not listed here, makes it unanalysed.
func (t *translator) definition(node *pg.Node) policy.Statement {
	d := &policy.Define{Actions: []policy.Action{policy.DDL}}
	known := true
	switch n := node.Node.(type) {
	case *pg.Node_CreateStmt:
		known = t.createTable(n.CreateStmt, d)
	case *pg.Node_CreateTableAsStmt:
		return t.createTableAs(n.CreateTableAsStmt.Into, n.CreateTableAsStmt.Query)
	case *pg.Node_ViewStmt:
		d.Creates, d.Query, d.Aliases = t.newRelation(n.ViewStmt.View), t.query(n.ViewStmt.Query), t.identifiers(n.ViewStmt.Aliases)
	case *pg.Node_IndexStmt:
		s := n.IndexStmt
		d.Table = relationName(s.Relation)
		d.Uses = slices.Concat(t.indexKeys(s.IndexParams), t.indexKeys(s.IndexIncludingParams), t.exprs(s.WhereClause))
	case *pg.Node_AlterTableStmt:
		known = t.alterTable(n.AlterTableStmt, d)
	case *pg.Node_RenameStmt:
		known = rename(n.RenameStmt, d)
	case *pg.Node_CommentStmt:
		known = t.comment(n.CommentStmt, d)
	case *pg.Node_RefreshMatViewStmt:
		d.Table = relationName(n.RefreshMatViewStmt.Relation)
	case *pg.Node_DropStmt:
		return t.drop(n.DropStmt)
	case *pg.Node_TruncateStmt:
		d.Actions, d.Cascades = []policy.Action{policy.Destructive}, cascades(n.TruncateStmt.Behavior)
		for _, relation := range n.TruncateStmt.Relations {
			d.Drops = append(d.Drops, relationName(relation.GetRangeVar()))
		}
	case *pg.Node_DropdbStmt, *pg.Node_DropOwnedStmt, *pg.Node_DropRoleStmt, *pg.Node_DropTableSpaceStmt,
		*pg.Node_DropSubscriptionStmt, *pg.Node_DropUserMappingStmt:
		d.Actions, known = []policy.Action{policy.Destructive}, false
	default:
		known = false
	}
	if known {
		return d
	}
	unanalysed := t.unanalysed()
	unanalysed.Destructive = slices.Contains(d.Actions, policy.Destructive)
	return unanalysed
}

func cascades(behavior pg.DropBehavior) bool { return behavior == pg.DropBehavior_DROP_CASCADE }

func isRelation(kind pg.ObjectType) bool {
	return kind == pg.ObjectType_OBJECT_TABLE || kind == pg.ObjectType_OBJECT_VIEW || kind == pg.ObjectType_OBJECT_MATVIEW
}

func (t *translator) newRelation(r *pg.RangeVar) form.Name {
	// A temporary table is in no catalog snapshot, and takes the name of a real one for its session.
	if r.Relpersistence == "t" || r.Schemaname == "pg_temp" {
		t.refuse(policy.WriteDenied, "temporary tables and views are not allowed; use a CTE")
	}
	return relationName(r)
}

func (t *translator) createTableAs(into *pg.IntoClause, query *pg.Node) policy.Statement {
	return &policy.Define{
		Actions: []policy.Action{policy.DDL}, Creates: t.newRelation(into.Rel),
		Query: t.query(query), Aliases: t.identifiers(into.ColNames), Planned: !into.SkipData,
	}
}

func (t *translator) createTable(s *pg.CreateStmt, d *policy.Define) bool {
	d.Creates = t.newRelation(s.Relation)
	known := s.OfTypename == nil
	for _, node := range slices.Concat(s.TableElts, s.Constraints) {
		known = t.tableElement(node, d) && known
	}
	for _, parent := range s.InhRelations {
		d.References = append(d.References, policy.Reference{Table: relationName(parent.GetRangeVar()), Whole: true})
	}
	for _, node := range s.Partspec.GetPartParams() {
		d.Uses = append(d.Uses, t.columnOrExpr(node.GetPartitionElem().GetName(), node.GetPartitionElem().GetExpr()))
	}
	for _, bound := range slices.Concat(s.Partbound.GetListdatums(), s.Partbound.GetLowerdatums(), s.Partbound.GetUpperdatums()) {
		// MINVALUE and MAXVALUE parse as columns, and no real column can stand here.
		if bound.GetColumnRef() == nil {
			d.Uses = append(d.Uses, t.expr(bound))
		}
	}
	return known
}

func (t *translator) tableElement(node *pg.Node, d *policy.Define) bool {
	switch n := node.GetNode().(type) {
	case *pg.Node_Constraint:
		return t.constraint(n.Constraint, "", d)
	case *pg.Node_TableLikeClause:
		d.References = append(d.References, policy.Reference{Table: relationName(n.TableLikeClause.Relation), Whole: true})
		return true
	case *pg.Node_ColumnDef:
		c := n.ColumnDef
		added := t.columnDefinition(c.Colname, c.TypeName)
		if serials[added.Type.Name.String()] {
			added.Type, d.Fills = form.TypeName{}, append(d.Fills, c.Colname)
		}
		d.Adds = append(d.Adds, added)
		known := len(c.Fdwoptions) == 0
		for _, constraint := range c.Constraints {
			known = t.constraint(constraint.GetConstraint(), c.Colname, d) && known
		}
		return known
	}
	return false
}

var serials = map[string]bool{"smallserial": true, "serial": true, "bigserial": true, "serial2": true, "serial4": true, "serial8": true}

// constraint translates a constraint of a table, or of the column named.
func (t *translator) constraint(c *pg.Constraint, column string, d *policy.Define) bool {
	switch c.GetContype() {
	case pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_GENERATED, pg.ConstrType_CONSTR_IDENTITY:
		d.Fills = append(d.Fills, column)
	case pg.ConstrType_CONSTR_FOREIGN:
		d.References = append(d.References, policy.Reference{Table: relationName(c.Pktable), Columns: t.identifiers(c.PkAttrs)})
	case pg.ConstrType_CONSTR_EXCLUSION, pg.ConstrType_CONSTR_TYPE_UNDEFINED:
		return false
	default:
	}
	d.Uses = append(d.Uses, t.exprs(c.RawExpr)...)
	for _, name := range t.identifiers(slices.Concat(c.Keys, c.Including, c.FkAttrs)) {
		d.Uses = append(d.Uses, &form.Column{Name: name})
	}
	// An existing index could be on any columns, and an identity's options can name any sequence.
	return c.Indexname == "" && !slices.ContainsFunc(c.Options, func(option *pg.Node) bool { return option.GetDefElem().GetArg().GetList() != nil })
}

func (t *translator) alterTable(s *pg.AlterTableStmt, d *policy.Define) bool {
	d.Table, d.Optional, d.Actions = relationName(s.Relation), s.MissingOk, nil
	known := isRelation(s.Objtype)
	for _, node := range s.Cmds {
		cmd := node.GetAlterTableCmd()
		action := policy.DDL
		if cmd.GetSubtype() == pg.AlterTableType_AT_DropColumn {
			action, d.DropsDependents = policy.Destructive, d.DropsDependents || cascades(cmd.Behavior)
		}
		d.Actions = append(d.Actions, action)
		known = t.alterCommand(cmd, d) && known && (action == policy.Destructive || !cascades(cmd.GetBehavior()))
	}
	return known
}

func (t *translator) alterCommand(cmd *pg.AlterTableCmd, d *policy.Define) bool {
	switch cmd.GetSubtype() {
	case pg.AlterTableType_AT_AddColumn, pg.AlterTableType_AT_AddConstraint:
		return t.tableElement(cmd.Def, d)
	case pg.AlterTableType_AT_ColumnDefault, pg.AlterTableType_AT_SetExpression:
		d.Rewrites, d.Fills = append(d.Rewrites, cmd.Name), append(d.Fills, cmd.Name)
		d.Uses = append(d.Uses, t.exprs(cmd.Def)...)
	case pg.AlterTableType_AT_AlterColumnType:
		c := cmd.Def.GetColumnDef()
		value := t.expr(c.GetRawDefault())
		if value == nil {
			value = &form.Column{Name: cmd.Name}
		}
		d.Rewrites, d.Fills = append(d.Rewrites, cmd.Name), append(d.Fills, cmd.Name)
		d.Uses = append(d.Uses, &form.Cast{Value: value, Type: t.typeName(c.GetTypeName())})
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_DropExpression, pg.AlterTableType_AT_DropIdentity:
		d.Rewrites = append(d.Rewrites, cmd.Name)
	case pg.AlterTableType_AT_DropConstraint:
		d.DropsConstraint = true
	case pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull, pg.AlterTableType_AT_SetStatistics,
		pg.AlterTableType_AT_AlterConstraint, pg.AlterTableType_AT_ValidateConstraint:
	default:
		return false
	}
	return true
}

func rename(s *pg.RenameStmt, d *policy.Define) bool {
	if s.Relation == nil {
		return false
	}
	name := relationName(s.Relation)
	d.Table, d.Optional = name, s.MissingOk
	switch {
	case isRelation(s.RenameType):
		d.Creates = form.Name{Name: s.Newname}
	case s.RenameType == pg.ObjectType_OBJECT_COLUMN:
		d.Rewrites, d.Fills = []string{s.Subname}, []string{s.Newname}
	case s.RenameType == pg.ObjectType_OBJECT_INDEX:
		d.Table, d.Indexes = form.Name{}, []form.Name{name}
	case s.RenameType != pg.ObjectType_OBJECT_TABCONSTRAINT:
		return false
	}
	return true
}

func (t *translator) comment(s *pg.CommentStmt, d *policy.Define) bool {
	parts := s.Object.GetList().GetItems()
	switch {
	case isRelation(s.Objtype):
		d.Table = t.name(parts)
	case s.Objtype == pg.ObjectType_OBJECT_COLUMN && len(parts) > 1:
		d.Table = t.name(parts[:len(parts)-1])
	default:
		return false
	}
	return true
}

func (t *translator) drop(s *pg.DropStmt) policy.Statement {
	index := s.RemoveType == pg.ObjectType_OBJECT_INDEX
	if !index && !isRelation(s.RemoveType) {
		return &policy.Unanalysed{What: "DROP of anything but a table, view or index", Destructive: true}
	}
	d := &policy.Define{Actions: []policy.Action{policy.Destructive}, Optional: s.MissingOk}
	if d.DropsDependents = cascades(s.Behavior); d.DropsDependents && index {
		// What goes with it cannot be known.
		d.Actions = append(d.Actions, policy.Other)
	}
	for _, object := range s.Objects {
		if name := t.name(object.GetList().GetItems()); index {
			d.Indexes = append(d.Indexes, name)
		} else {
			d.Drops = append(d.Drops, name)
		}
	}
	return d
}
