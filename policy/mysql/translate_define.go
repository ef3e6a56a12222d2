package mysql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
	"github.com/sqlward/sqlward/policy/lexical"
)

// definition translates DDL. Whatever else the parser knows, and DDL with any part that is not known here, is unanalysed.
func (t *translator) definition(tree ast.StmtNode, head string) policy.Statement {
	d, known := &policy.Define{Actions: []policy.Action{policy.DDL}}, true
	destructive := []policy.Action{policy.Destructive}
	switch s := tree.(type) {
	case *ast.CreateTableStmt:
		known = t.createTable(s, d)
	case *ast.CreateViewStmt:
		d.Creates, d.Query, d.Aliases = tableName(s.ViewName), t.query(s.Select), t.columnList(s.Cols)
		known = s.Definer == nil || s.Definer.CurrentUser
	case *ast.CreateIndexStmt:
		d.Table, d.Uses = tableName(s.Table), t.indexKeys(s.IndexPartSpecifications)
		known = s.IndexOption == nil || s.IndexOption.Condition == nil
	case *ast.AlterTableStmt:
		known = t.alterTable(s, d)
	case *ast.RenameTableStmt:
		d.Table = tableName(s.TableToTables[0].OldTable)
		known = len(s.TableToTables) == 1 && renameTo(s.TableToTables[0].NewTable, d)
	case *ast.DropIndexStmt:
		d.Actions, d.Table = destructive, tableName(s.Table)
	case *ast.DropTableStmt:
		d.Actions, d.Optional = destructive, s.IfExists
		for _, table := range s.Tables {
			d.Drops = append(d.Drops, tableName(table))
		}
	case *ast.TruncateTableStmt:
		d.Actions, d.Drops = destructive, []form.Name{tableName(s.Table)}
	default:
		return &policy.Unanalysed{What: "this " + strings.ToUpper(head) + " statement", Destructive: head == "drop"}
	}
	if !known {
		return &policy.Unanalysed{What: "part of this definition", Destructive: slices.Contains(d.Actions, policy.Destructive)}
	}
	return d
}

// renameTo is false for a name that could move the table to another database.
func renameTo(name *ast.TableName, d *policy.Define) bool {
	d.Creates = tableName(name)
	return d.Creates.Schema == d.Table.Schema
}

func (t *translator) createTable(s *ast.CreateTableStmt, d *policy.Define) bool {
	if s.TemporaryKeyword != ast.TemporaryNone {
		t.refuse(policy.StatementDenied, "a temporary table is in no catalog, so its use could not be judged; use a CTE")
	}
	d.Creates = tableName(s.Table)
	if s.ReferTable != nil {
		d.References = []policy.Reference{{Table: tableName(s.ReferTable), Whole: true}}
	}
	if s.Select != nil {
		d.Query, d.Planned = t.query(s.Select), true
	}
	return t.elements(s.Cols, s.Constraints, d) && plainOptions(s.Options) && s.Partition == nil && len(s.SplitIndex) == 0
}

var (
	// localEngines keep a table's own rows, and read no other table or file.
	localEngines = []string{"innodb", "myisam", "aria", "memory"}

	plainTableOptions = []ast.TableOptionType{
		ast.TableOptionCharset, ast.TableOptionCollate, ast.TableOptionAutoIncrement, ast.TableOptionComment, ast.TableOptionRowFormat,
		ast.TableOptionKeyBlockSize, ast.TableOptionStatsPersistent, ast.TableOptionStatsAutoRecalc, ast.TableOptionStatsSamplePages,
	}
)

func plainOptions(options []*ast.TableOption) bool {
	return !slices.ContainsFunc(options, func(option *ast.TableOption) bool {
		if option.Tp == ast.TableOptionEngine {
			return !slices.Contains(localEngines, lexical.Lower(option.StrValue))
		}
		return !slices.Contains(plainTableOptions, option.Tp) || option.UintValue == ast.TableOptionCharsetWithConvertTo && option.Tp == ast.TableOptionCharset
	})
}

func (t *translator) elements(columns []*ast.ColumnDef, constraints []*ast.Constraint, d *policy.Define) bool {
	known := true
	for _, c := range columns {
		d.Adds = append(d.Adds, form.ColumnDefinition{Name: c.Name.Name.O})
		known = t.columnOptions(c, d) && known
	}
	for _, c := range constraints {
		d.Uses = append(append(d.Uses, t.indexKeys(c.Keys)...), t.exprs(c.Expr)...)
		known = known && (c.Option == nil || c.Option.Condition == nil)
		reference(c.Refer, d)
	}
	return known
}

func (t *translator) columnOptions(c *ast.ColumnDef, d *policy.Define) bool {
	// SERIAL, and NOT NULL in a table that has rows, give a column values that the client can foresee.
	fills := c.Tp != nil && tidb.HasNotNullFlag(c.Tp.GetFlag())
	for _, option := range c.Options {
		d.Uses = append(d.Uses, t.exprs(option.Expr)...)
		reference(option.Refer, d)
		switch option.Tp {
		case ast.ColumnOptionDefaultValue, ast.ColumnOptionGenerated, ast.ColumnOptionOnUpdate:
			fills = true
		case ast.ColumnOptionNotNull, ast.ColumnOptionPrimaryKey, ast.ColumnOptionAutoIncrement:
			fills = fills || d.Table.Name != ""
		case ast.ColumnOptionNull, ast.ColumnOptionUniqKey, ast.ColumnOptionComment, ast.ColumnOptionCollate,
			ast.ColumnOptionCheck, ast.ColumnOptionReference:
		default:
			return false
		}
	}
	if fills {
		d.Fills = append(d.Fills, c.Name.Name.O)
	}
	return true
}

func (t *translator) indexKeys(parts []*ast.IndexPartSpecification) []form.Expr {
	var keys []form.Expr
	for _, part := range parts {
		if keys = append(keys, t.exprs(part.Expr)...); part.Column != nil {
			keys = append(keys, &form.Column{Name: part.Column.Name.O})
		}
	}
	return keys
}

// reference notes a foreign key. The server looks for a bare name beside the table, not in the current database.
func reference(refer *ast.ReferenceDef, d *policy.Define) {
	if refer == nil {
		return
	}
	r := policy.Reference{Table: tableName(refer.Table)}
	r.Table.Schema = cmp.Or(r.Table.Schema, d.Table.Schema, d.Creates.Schema)
	for _, part := range refer.IndexPartSpecifications {
		if part.Column != nil {
			r.Columns = append(r.Columns, part.Column.Name.O)
		}
	}
	d.References = append(d.References, r)
}

func (t *translator) alterTable(s *ast.AlterTableStmt, d *policy.Define) bool {
	d.Table = tableName(s.Table)
	known := true
	var actions []policy.Action
	for _, spec := range s.Specs {
		switch spec.Tp {
		case ast.AlterTableLock, ast.AlterTableAlgorithm:
			continue
		case ast.AlterTableDropColumn, ast.AlterTableDropPartition, ast.AlterTableTruncatePartition:
			actions = append(actions, policy.Destructive)
		default:
			actions = append(actions, policy.DDL)
		}
		known = t.alteration(spec, d) && known
	}
	if actions != nil {
		d.Actions = actions
	}
	return known
}

func (t *translator) alteration(spec *ast.AlterTableSpec, d *policy.Define) bool {
	switch spec.Tp {
	case ast.AlterTableAddColumns:
		return t.elements(spec.NewColumns, spec.NewConstraints, d)
	case ast.AlterTableAddConstraint:
		return t.elements(nil, []*ast.Constraint{spec.Constraint}, d)
	case ast.AlterTableModifyColumn, ast.AlterTableChangeColumn, ast.AlterTableAlterColumn:
		c := spec.NewColumns[0]
		d.Rewrites, d.Fills = append(d.Rewrites, cmp.Or(spec.OldColumnName, c.Name).Name.O), append(d.Fills, c.Name.Name.O)
		// The parser gives the expression of SET DEFAULT no type of option.
		return t.elements(spec.NewColumns, nil, d) || spec.Tp == ast.AlterTableAlterColumn
	case ast.AlterTableRenameColumn:
		d.Rewrites, d.Fills = append(d.Rewrites, spec.OldColumnName.Name.O), append(d.Fills, spec.NewColumnName.Name.O)
	case ast.AlterTableDropColumn:
		d.Rewrites = append(d.Rewrites, spec.OldColumnName.Name.O)
	case ast.AlterTableRenameTable:
		return renameTo(spec.NewTable, d)
	case ast.AlterTableOption:
		return plainOptions(spec.Options)
	case ast.AlterTableDropForeignKey, ast.AlterTableDropCheck: // the parser takes DROP CONSTRAINT for the second
		d.DropsConstraint = true
	case ast.AlterTableDropIndex, ast.AlterTableDropPrimaryKey, ast.AlterTableRenameIndex, ast.AlterTableIndexInvisible:
	default:
		return false
	}
	return true
}
