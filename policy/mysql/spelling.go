package mysql

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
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
var misreadWords = []struct {
	word, instead string
	evenQuoted    bool
}{
	{"_rowid", "name the key's own column", true},
	{"sql_cache", "leave it out", false},
	{"current_role", "write CURRENT_ROLE()", false},
	{"tidb_current_tso", "put backticks around a name", false},
}

// sharedIntroducers name the character sets that the parser and every server know.
var sharedIntroducers = []string{"_ascii", "_binary", "_latin1", "_utf8", "_utf8mb3", "_utf8mb4"}

func (t *translator) readSpelling(start int) {
	t.calls = map[string]bool{}
	var next lexical.Token
	for token := lex(t.sql, start); token.Kind != lexical.End; token = next {
		next = lex(t.sql, token.End)
		switch text := t.sql[token.Start:token.End]; {
		case text == "?":
			t.params = append(t.params, token.Start)
		case text[0] == '`', lexical.IsWordByte(text[0]) && token.Kind != lexical.Number:
			t.readWord(token, next)
		}
	}
}

func (t *translator) readWord(token, next lexical.Token) {
	text := t.sql[token.Start:token.End]
	name, quoted := unquote(text), text[0] == '`'
	if lexical.ByteAt(t.sql, next.Start) == '(' {
		word := lexical.Lower(name)
		tight, seen := t.calls[word]
		t.calls[word] = (tight || !seen) && !quoted && next.Start == token.End
	} else {
		t.checkMisread(text, name, quoted)
	}
	if lexical.Same(name, "with") {
		t.withs++
	}
	if text[0] == '_' {
		t.checkIntroducer(lexical.Lower(name), next)
	}
}

func (t *translator) checkMisread(text, name string, quoted bool) {
	for _, misread := range misreadWords {
		if lexical.Same(name, misread.word) && (!quoted || misread.evenQuoted) {
			t.refuse(policy.Unparsable, "servers differ on what %s means; %s", text, misread.instead)
		}
	}
}

// checkIntroducer refuses _name before a literal, which is a column with an alias to a server that lacks the character set.
func (t *translator) checkIntroducer(word string, next lexical.Token) {
	name, _, attached := strings.Cut(word, "'")
	if (attached || next.Kind == lexical.String || next.Kind == lexical.Unusual) && !slices.Contains(sharedIntroducers, name) {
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
