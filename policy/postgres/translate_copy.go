package postgres

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

func (t *translator) copyStmt(s *pg.CopyStmt) policy.Statement {
	switch {
	case s.IsFrom:
		t.refuse(policy.StatementDenied, "COPY FROM is not allowed; use INSERT")
	case s.IsProgram || s.Filename != "" || !copiesToClient(t.text):
		t.refuse(policy.StatementDenied, "COPY may not write the server's files or run its programs; use COPY … TO STDOUT")
	case s.WhereClause != nil:
		t.unsupported("WHERE")
	}
	out := &policy.CopyOut{}
	if s.Relation == nil {
		inner, _ := parenthesised(t.text, 0)
		out.Query, out.Inner = t.query(s.Query), func([]string) string { return inner }
	} else {
		out.Query, out.Inner = t.copyTable(relationName(s.Relation), t.identifiers(s.Attlist))
	}
	t.copyOptions(s.Options, out)
	return out
}

// copiesToClient tells STDOUT from an empty file name, which the tree does not.
func copiesToClient(text string) bool {
	target := afterWord(text, "to")
	token := lex(target, 0)
	word := strings.ToLower(target[token.Start:token.End])
	return word == "stdout" || word == "stdin"
}

func (t *translator) copyTable(table form.Name, columns []string) (*form.Query, func([]string) string) {
	body := &form.Select{From: []form.Source{&form.Table{Name: table}}}
	for _, name := range columns {
		body.Outputs = append(body.Outputs, form.Output{Value: &form.Column{Name: name}, Name: name})
	}
	if len(columns) == 0 {
		body.Outputs = []form.Output{{Value: &form.Star{Stored: true}}}
	}
	return &form.Query{Body: body}, func(names []string) string {
		quoted := make([]string, len(names))
		for i, name := range names {
			quoted[i] = quoteIdentifier(name)
		}
		return "SELECT " + strings.Join(quoted, ", ") + " FROM ONLY " + quoteRelation(table)
	}
}

func (t *translator) copyOptions(options []*pg.Node, out *policy.CopyOut) {
	format := &out.Format
	var null *string
	for _, node := range options {
		option := node.GetDefElem()
		text := optionText(option)
		switch option.GetDefname() {
		case "format":
			format.CSV, format.Binary = text == "csv", text == "binary"
		case "header":
			format.Header = isOn(option)
		case "delimiter":
			format.Delimiter = t.copyByte(text)
		case "quote":
			format.Quote = t.copyByte(text)
		case "escape":
			format.Escape = t.copyByte(text)
		case "null":
			null = &text
			if option.Arg.GetString_() == nil {
				t.unsupported("NULL option, which is not a string")
			}
		case "encoding":
			out.Unmaskable = "ENCODING"
		case "force_quote":
		default:
			t.refuse(policy.StatementDenied, "COPY TO has no option %q that sqlward knows; leave it out", option.GetDefname())
		}
	}
	if format.CSV {
		format.Delimiter, format.Quote = cmp.Or(format.Delimiter, ','), cmp.Or(format.Quote, '"')
		format.Escape = cmp.Or(format.Escape, format.Quote)
	} else {
		format.Delimiter, format.Null = cmp.Or(format.Delimiter, '\t'), `\N`
	}
	if null != nil && *null != format.Null {
		// Text format prints a value that equals the marker just as it prints NULL.
		if format.Null = *null; !format.CSV {
			out.Unmaskable = "a NULL option in text format"
		}
	}
}

func (t *translator) copyByte(text string) byte {
	if len(text) != 1 {
		t.refuse(policy.Unparsable, "COPY's delimiter, quote and escape must each be a single one-byte character")
		return 0
	}
	return text[0]
}
