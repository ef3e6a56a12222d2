package postgres

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

// cursorWithHold is CURSOR_OPT_HOLD in the server's parsenodes.h.
const cursorWithHold = 0x20

func (t *translator) statement(node *pg.Node) policy.Statement {
	switch n := node.Node.(type) {
	case *pg.Node_SelectStmt:
		if into := takeInto(n.SelectStmt); into != nil {
			return t.createTableAs(into, node)
		}
		return &policy.Run{Query: t.query(node), Housekeeping: releasesLocks(t.text)}
	case *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt:
		return &policy.Run{Query: t.query(node)}
	case *pg.Node_VariableShowStmt:
		return &policy.Show{Name: n.VariableShowStmt.Name}
	case *pg.Node_FetchStmt:
		return &policy.Fetch{Cursor: n.FetchStmt.Portalname}
	case *pg.Node_DeclareCursorStmt:
		return t.declare(n.DeclareCursorStmt)
	case *pg.Node_PrepareStmt:
		return t.prepare(n.PrepareStmt)
	case *pg.Node_ExecuteStmt:
		return t.execute(n.ExecuteStmt)
	case *pg.Node_ExplainStmt:
		return t.explain(n.ExplainStmt)
	case *pg.Node_CopyStmt:
		return t.copyStmt(n.CopyStmt)
	}
	if control := t.control(node); control != nil {
		return control
	}
	return t.definition(node)
}

// unanalysed names a statement by its first word.
func (t *translator) unanalysed() *policy.Unanalysed {
	first := lex(t.text, 0)
	return &policy.Unanalysed{What: "this " + strings.ToUpper(t.text[first.Start:first.End]) + " statement"}
}

// releasesLocks recognises the one query that pools send among their other housekeeping.
func releasesLocks(text string) bool {
	rest := unlockAll
	for token := lex(text, 0); token.Kind != lexical.End; token = lex(text, token.End) {
		switch word := text[token.Start:token.End]; {
		case len(rest) > 0 && lexical.Same(word, rest[0]):
			rest = rest[1:]
		case word != "." && !lexical.Same(word, systemSchema):
			return false
		}
	}
	return len(rest) == 0
}

var unlockAll = []string{"select", "pg_advisory_unlock_all", "(", ")"}

// takeInto removes the INTO of a SELECT, which a set operation has in its first branch.
func takeInto(s *pg.SelectStmt) *pg.IntoClause {
	for s.Larg != nil {
		s = s.Larg
	}
	into := s.IntoClause
	s.IntoClause = nil
	return into
}

func (t *translator) declare(s *pg.DeclareCursorStmt) policy.Statement {
	step := policy.Step{Op: policy.OpDeclare, Name: s.Portalname}
	if s.Options&cursorWithHold != 0 {
		step.Op = policy.OpDeclareHold
	}
	return &policy.Declare{Step: step, Query: t.query(s.Query), Inner: afterWord(t.text, "for")}
}

func (t *translator) prepare(s *pg.PrepareStmt) policy.Statement {
	prepare := &policy.Prepare{Name: s.Name, Query: t.query(s.Query), Inner: afterWord(t.text, "as")}
	for _, node := range s.Argtypes {
		prepare.Types = append(prepare.Types, t.typeName(node.GetTypeName()))
	}
	return prepare
}

func (t *translator) execute(s *pg.ExecuteStmt) policy.Statement {
	return &policy.Execute{Name: s.Name, Args: t.exprs(s.Params...)}
}

func (t *translator) explain(s *pg.ExplainStmt) policy.Statement {
	explain := &policy.Explain{Format: policy.PlanText, Inner: afterExplainOptions(t.text, len(s.Options) > 0)}
	if execute := s.Query.GetExecuteStmt(); execute != nil {
		explain.Statement = t.execute(execute)
	} else {
		explain.Statement = &policy.Run{Query: t.query(s.Query)}
	}
	for _, node := range s.Options {
		switch option := node.GetDefElem(); option.GetDefname() {
		case "analyze":
			explain.Analyze = isOn(option)
		case "format":
			explain.Format = planFormats[optionText(option)]
		case "verbose", "costs", "settings", "generic_plan", "buffers", "serialize", "wal", "timing", "summary", "memory":
		default:
			t.refuse(policy.StatementDenied, "EXPLAIN has no option %q that sqlward knows; leave it out", option.GetDefname())
		}
	}
	return explain
}

var planFormats = map[string]policy.PlanFormat{"text": policy.PlanText, "json": policy.PlanJSON}

// afterWord gives the text after the first use of a reserved word outside brackets.
func afterWord(text, word string) string {
	return strings.TrimSpace(text[lexical.FindKeyword(text, lex, word).End:])
}

// parenthesised gives what is inside the first pair of parentheses from an offset, and the offset after them.
func parenthesised(text string, from int) (inside string, end int) {
	depth, start := 0, 0
	for token := lex(text, from); token.Kind != lexical.End; token = lex(text, token.End) {
		switch text[token.Start:token.End] {
		case "(":
			if depth++; depth == 1 {
				start = token.End
			}
		case ")":
			if depth--; depth == 0 {
				return text[start:token.Start], token.End
			}
		}
	}
	return "", len(text)
}

func afterExplainOptions(text string, hasOptions bool) string {
	token := lex(text, lex(text, 0).End)
	if hasOptions && text[token.Start] == '(' {
		_, end := parenthesised(text, token.Start)
		return strings.TrimSpace(text[end:])
	}
	for {
		switch strings.ToLower(text[token.Start:token.End]) {
		case "analyze", "analyse", "verbose":
			token = lex(text, token.End)
		default:
			return text[token.Start:]
		}
	}
}
