package postgres

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy"
)

// control gives nil for a statement that is not housekeeping.
func (t *translator) control(node *pg.Node) *policy.Control {
	step := func(op policy.Op, name string) *policy.Control {
		return &policy.Control{Step: policy.Step{Op: op, Name: name}}
	}
	switch n := node.Node.(type) {
	case *pg.Node_TransactionStmt:
		return t.transaction(n.TransactionStmt)
	case *pg.Node_VariableSetStmt:
		return t.set(n.VariableSetStmt)
	case *pg.Node_DeallocateStmt:
		return step(policy.OpDeallocate, n.DeallocateStmt.Name)
	case *pg.Node_ClosePortalStmt:
		return step(policy.OpClose, n.ClosePortalStmt.Portalname)
	case *pg.Node_DiscardStmt:
		if n.DiscardStmt.Target == pg.DiscardMode_DISCARD_ALL {
			return step(policy.OpDiscardAll, "")
		}
		return &policy.Control{}
	case *pg.Node_ConstraintsSetStmt:
		if !n.ConstraintsSetStmt.Deferred {
			return step(policy.OpRunDeferred, "")
		}
		return &policy.Control{}
	case *pg.Node_UnlistenStmt:
		return &policy.Control{}
	}
	return nil
}

func (t *translator) transaction(s *pg.TransactionStmt) *policy.Control {
	c := &policy.Control{Step: policy.Step{Name: s.SavepointName}}
	switch s.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN, pg.TransactionStmtKind_TRANS_STMT_START:
		c.Step.Op, c.Settings = policy.OpBegin, transactionModes(s.Options, "")
		for _, mode := range c.Settings {
			// The last of READ ONLY and READ WRITE wins.
			if mode.Name == "transaction_read_only" {
				c.Step.Op = map[string]policy.Op{"0": policy.OpBegin, "1": policy.OpBeginReadOnly}[mode.Value]
			}
		}
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT:
		if c.Step.Op = policy.OpCommit; s.Chain {
			c.Step.Op = policy.OpCommitChain
		}
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		if c.Step.Op = policy.OpRollback; s.Chain {
			c.Step.Op = policy.OpRollbackChain
		}
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		c.Step.Op = policy.OpSavepoint
	case pg.TransactionStmtKind_TRANS_STMT_RELEASE:
		c.Step.Op = policy.OpRelease
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		c.Step.Op = policy.OpRollbackTo
	default:
		t.refuse(policy.StatementDenied, "a prepared transaction outlives its session and its limits; use COMMIT or ROLLBACK")
	}
	return c
}

// transactionModes gives ISOLATION LEVEL, READ ONLY and DEFERRABLE as the settings that they stand for.
func transactionModes(options []*pg.Node, prefix string) []policy.Assignment {
	modes := make([]policy.Assignment, len(options))
	for i, node := range options {
		modes[i] = policy.Assignment{Name: prefix + node.GetDefElem().GetDefname(), Value: optionText(node.GetDefElem())}
	}
	return modes
}

func (t *translator) set(s *pg.VariableSetStmt) *policy.Control {
	settings := []policy.Assignment{{Name: s.Name}}
	switch {
	case s.Kind == pg.VariableSetKind_VAR_RESET_ALL:
		return &policy.Control{Step: policy.Step{Op: policy.OpResetAll}}
	case s.Kind == pg.VariableSetKind_VAR_SET_VALUE:
		settings[0].Value = settingValue(s)
	case s.Kind == pg.VariableSetKind_VAR_SET_DEFAULT, s.Kind == pg.VariableSetKind_VAR_RESET:
		settings[0].Reset = true
	case s.Kind == pg.VariableSetKind_VAR_SET_MULTI && s.Name == "TRANSACTION":
		settings = transactionModes(s.Args, "")
	case s.Kind == pg.VariableSetKind_VAR_SET_MULTI && s.Name == "SESSION CHARACTERISTICS":
		settings = transactionModes(s.Args, "default_")
	default:
		t.refuse(policy.SettingDenied, "this form of SET is not allowed; use SET name TO value")
	}
	for i := range settings {
		settings[i].Local = s.IsLocal
	}
	return &policy.Control{Settings: settings}
}

// settingValue joins the arguments of SET into the one string that the server makes of them.
func settingValue(s *pg.VariableSetStmt) string {
	values := make([]string, len(s.Args))
	for i, arg := range s.Args {
		if values[i] = constantText(arg); strings.EqualFold(s.Name, "search_path") {
			values[i] = quoteIdentifier(values[i])
		}
	}
	return strings.Join(values, ", ")
}

func optionText(option *pg.DefElem) string { return constantText(option.GetArg()) }

// constantText is empty for a node that is no constant.
func constantText(node *pg.Node) string {
	switch n := node.GetNode().(type) {
	case *pg.Node_AConst:
		return literal(n.AConst).Text
	case *pg.Node_String_:
		return n.String_.Sval
	case *pg.Node_Integer:
		return strconv.Itoa(int(n.Integer.Ival))
	case *pg.Node_Float:
		return n.Float.Fval
	case *pg.Node_Boolean:
		return strconv.FormatBool(n.Boolean.Boolval)
	}
	return ""
}

// isOn reads an option that is on when it has no value. The server refuses a value that is no boolean.
func isOn(option *pg.DefElem) bool {
	on, valid := parseBool(optionText(option))
	return on || !valid
}
