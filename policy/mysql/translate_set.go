package mysql

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
	"github.com/sqlward/sqlward/policy/lexical"
)

func (t *translator) set(c cursor) policy.Statement {
	ahead := c
	switch ahead.next(); {
	case ahead.take("statement"):
		return t.setStatement(ahead)
	case ahead.take("transaction"):
		return t.setTransaction(ahead, true)
	case ahead.take("session", "transaction"), ahead.take("local", "transaction"):
		return t.setTransaction(ahead, false)
	}
	s, ok := t.parse(c, policy.SettingDenied).(*ast.SetStmt)
	if !ok {
		t.refuse(policy.SettingDenied, "only the session's own variables can be set")
		return nil
	}
	control := &policy.Control{Step: policy.Step{Op: policy.OpSet}}
	for _, v := range s.Variables {
		t.assignment(v, control)
	}
	for _, a := range control.Settings {
		if a.Name != readOnlySetting {
			continue
		}
		// With @@ and no scope, it is for the next transaction only.
		next := ahead.takeAny("@@transaction_read_only", "@@tx_read_only")
		readOnly, _ := parseBool(a.Value)
		control.Step.Op = t.accessMode(readOnly, next, len(s.Variables) == 1)
	}
	return control
}

// setStatement reads MariaDB's SET STATEMENT … FOR, by which drivers give a statement a timeout.
func (t *translator) setStatement(c cursor) policy.Statement {
	timed := &policy.Timed{Timeout: policy.Assignment{Name: "max_statement_time", Local: true}}
	named := c.take(timed.Timeout.Name, "=")
	if timed.Timeout.Value = c.next(); !named || !c.take("for") || strings.EqualFold(c.peek(), "set") {
		t.refuse(policy.SettingDenied, "SET STATEMENT can only set max_statement_time, to a number of seconds")
		return nil
	}
	switch timed.Statement = t.statement(c); timed.Statement.(type) {
	case *policy.Run:
		timed.Inner = c.rest()
	case *policy.Explain, *policy.List, *policy.Define:
	default:
		t.refuse(policy.StatementDenied, "this statement cannot stand inside SET STATEMENT; send it by itself")
	}
	return timed
}

func (t *translator) setTransaction(c cursor, next bool) *policy.Control {
	step, valid := policy.Step{Op: policy.OpSet}, true
	var settings []policy.Assignment
	switch {
	case c.take("isolation", "level"):
		valid = c.take("serializable") || c.take("repeatable", "read") || c.take("read", "committed") || c.take("read", "uncommitted")
	case c.take("read", "only"):
		step.Op = t.accessMode(true, next, true)
	case c.take("read", "write"):
		step.Op, settings = t.accessMode(false, next, true), []policy.Assignment{{Name: readOnlySetting, Value: "off"}}
	default:
		valid = false
	}
	if !valid || !c.done() {
		t.refuse(policy.SettingDenied, "SET TRANSACTION takes either an isolation level or an access mode; send one statement for each")
	}
	return &policy.Control{Step: step, Settings: settings}
}

// accessMode gives the op of a statement that the proxy answers itself, and that can therefore do nothing else.
func (t *translator) accessMode(readOnly, next, alone bool) policy.Op {
	if !alone {
		t.refuse(policy.SettingDenied, "%s must be set in a statement of its own", readOnlySetting)
	}
	switch {
	case next && readOnly:
		return policy.OpNextReadOnly
	case next:
		return policy.OpNextReadWrite
	case readOnly:
		return policy.OpDefaultReadOnly
	}
	return policy.OpDefaultReadWrite
}

func (t *translator) assignment(v *ast.VariableAssignment, control *policy.Control) {
	if v.IsGlobal || v.IsInstance {
		t.refuse(policy.SettingDenied, "a global variable cannot be set; only the session's own can")
	}
	// The parser gives SET NAMES as a user variable of a made-up name, which is then not in the text.
	if (v.Name == ast.SetNames || v.Name == ast.SetCharset) && !v.IsSystem && !strings.Contains(t.sql[t.base:], v.Name) {
		t.assign(control, "character_set_client", v.Value)
		t.assign(control, "character_set_results", v.Value)
		if v.ExtendValue != nil {
			t.assign(control, "collation_connection", v.ExtendValue)
		}
		return
	}
	if v.IsSystem {
		t.assign(control, lexical.Lower(v.Name), v.Value)
		return
	}
	if v.Name == ast.SetNames || v.Name == ast.SetCharset {
		t.refuse(policy.SettingDenied, "a variable cannot be named %s", v.Name)
	}
	control.Values = append(control.Values, t.settingValue(v.Value))
}

func (t *translator) assign(control *policy.Control, name string, value ast.ExprNode) {
	if name == "tx_read_only" {
		name = readOnlySetting
	}
	a := policy.Assignment{Name: name}
	var known bool
	switch e := value.(type) {
	case *ast.DefaultExpr:
		a.Reset, known = true, e.Name == nil
	case *ast.ColumnNameExpr:
		a.Value, known = e.Name.Name.O, e.Name.Table.O == ""
	default:
		expr := t.settingValue(value)
		if a.Value, known = constantText(expr); !known && slices.Contains(freeSettings, name) {
			control.Values, known = append(control.Values, expr), true
		} else if !known && name == "sql_mode" {
			a.Value, known = modeText(value)
		}
	}
	if !known {
		t.refuse(policy.SettingDenied, "%.64s can only be set to a constant, so that it can be checked", name)
	}
	control.Settings = append(control.Settings, a)
}

// settingValue refuses a subquery, since the server has no plan to show for SET.
func (t *translator) settingValue(value ast.ExprNode) form.Expr {
	expr := t.expr(value)
	if t.subqueries > 0 {
		t.refuse(policy.SettingDenied, "SET cannot hold a subquery; select the value first, or use a CTE")
	}
	return expr
}

func constantText(e form.Expr) (text string, known bool) {
	literal, ok := e.(*form.Literal)
	if !ok || literal.Kind == form.Bits {
		return "", false
	}
	return literal.Text, true
}

// modeText works out a value that drivers make from the session's own sql_mode, with one safe mode standing in for that.
func modeText(e ast.ExprNode) (text string, known bool) {
	switch e := e.(type) {
	case ast.ParamMarkerExpr:
	case ast.ValueExpr:
		text, known = e.GetValue().(string)
	case *ast.VariableExpr:
		return safeModes[0], e.IsSystem && !e.IsGlobal && e.Name == "sql_mode"
	case *ast.FuncCallExpr:
		args := make([]string, len(e.Args))
		for i, arg := range e.Args {
			if args[i], known = modeText(arg); !known || e.Schema.O != "" {
				return "", false
			}
		}
		if name := lexical.Lower(e.FnName.O); name == "replace" && len(args) == 3 {
			// Taking a whole name out of a list of safe ones cannot spell another.
			return args[0], slices.Contains(safeModes, args[1]) && args[2] == "" && allModesSafe(args[0])
		} else if name != "concat" {
			return "", false
		}
		text = strings.Join(args, "")
	}
	return text, known
}
