package mysql

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
)

// spelling is what the parser's tree does not keep of a statement's text.
type spelling struct {
	// calls holds each name, in lower case, that stands before a bracket. It is true if it always
	// stands right before it, without quotes.
	calls map[string]bool
	// params are the offsets of the placeholders.
	params []int
	withs  int
}

// misreadWords are syntax to the parser and a column to some server, or the other way round.
var misreadWords = map[string]string{
	"_rowid":           "name the key's own column",
	"sql_cache":        "leave it out",
	"current_role":     "write CURRENT_ROLE()",
	"tidb_current_tso": "put backticks around a name",
}

// sharedIntroducers name the character sets that the parser and every server know.
var sharedIntroducers = []string{"_ascii", "_binary", "_latin1", "_utf8", "_utf8mb3", "_utf8mb4"}

func (t *translator) readSpelling(start int) {
	t.calls = map[string]bool{}
	var next policy.Token
	for token := lex(t.sql, start); token.Kind != policy.TokenEnd; token = next {
		next = lex(t.sql, token.End)
		text, following := t.sql[token.Start:token.End], policy.ByteAt(t.sql, next.Start)
		if text == "?" {
			t.params = append(t.params, token.Start)
		}
		if !policy.IsWordByte(text[0]) && text[0] != '`' || token.Kind == policy.TokenNumber {
			continue
		}
		word, quoted := lowerASCII(unquote(text)), text[0] == '`'
		if following == '(' {
			tight, seen := t.calls[word]
			t.calls[word] = (tight || !seen) && !quoted && next.Start == token.End
		} else if instead := misreadWords[word]; instead != "" && (!quoted || word == "_rowid") {
			t.refuse(policy.Unparsable, "servers differ on what %s means; %s", text, instead)
		}
		if word == "with" {
			t.withs++
		}
		if text[0] == '_' {
			t.checkIntroducer(word, next)
		}
	}
}

// checkIntroducer refuses _name before a literal, which is a column with an alias to a server that lacks the character set.
func (t *translator) checkIntroducer(word string, next policy.Token) {
	name, _, attached := strings.Cut(word, "'")
	if (attached || next.Kind == policy.TokenString || next.Kind == policy.TokenUnusual) && !slices.Contains(sharedIntroducers, name) {
		t.refuse(policy.Unparsable, "%.40s before a string could be a character set or a column; use CONVERT(… USING …), or AS before an alias", name)
	}
}

// noteSource refuses two names of sources that differ only in case. Whether they are the same depends on the server,
// on its settings, and on whether they are tables, CTEs or part of information_schema.
func (t *translator) noteSource(name string) {
	if t.sources == nil {
		t.sources = map[string]string{}
	}
	folded := policy.FoldName(name)
	if other, seen := t.sources[folded]; seen && other != name {
		t.refuse(policy.Unparsable, "servers differ on whether %q and %q are the same table; spell them alike, or use another alias", other, name)
	}
	t.sources[folded] = name
}
