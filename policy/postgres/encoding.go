package postgres

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

// longestName is in bytes of the database's encoding. The server cuts a longer name, and the parser does so in UTF-8.
const longestName = 63

// CheckNames refuses a name that a database in another encoding than UTF-8 could cut or fold otherwise than the parser does.
// One of the two could then take it for an inner alias, and the other for an outer secret.
func (r *resolver) CheckNames(sql string) *policy.Refusal {
	encoding := r.catalog.Encoding
	if encoding == "UTF8" {
		return nil
	}
	for token := lex(sql, 0); token.Kind != lexical.End; token = lex(sql, token.End) {
		text := sql[token.Start:token.End]
		name, quoted := strings.Trim(text, `"`), token.Kind == lexical.Name
		switch {
		case len(text) > 2 && strings.EqualFold(text[:3], `u&"`):
			return policy.Refuse(policy.Unparsable, "a name cannot have Unicode escapes in a database whose encoding is %s; write its letters out", encoding)
		case !quoted && token.Kind != lexical.Word, utf8.RuneCountInString(name) == len(name):
		case mostBytes(name, encoding) > longestName:
			return policy.Refuse(policy.Unparsable, "the name %.70q is too long for sqlward to read in a database whose encoding is %s; use a shorter one", name, encoding)
		case !quoted && (encoding == "SQL_ASCII" || strings.ContainsFunc(name, isForeignCapital)):
			return policy.Refuse(policy.Unparsable, "a database whose encoding is %s may change the case of %s; put it in double quotes, as it is stored", encoding, name)
		}
	}
	return nil
}

func isForeignCapital(r rune) bool { return r >= utf8.RuneSelf && unicode.ToLower(r) != r }

// mostBytes bounds the length of a name both in UTF-8 and in an encoding. Only these can take more bytes for a letter.
func mostBytes(name, encoding string) int {
	if !strings.HasPrefix(encoding, "EUC_") && encoding != "MULE_INTERNAL" {
		return len(name)
	}
	const widest = 4
	size := 0
	for _, r := range name {
		if size++; r >= utf8.RuneSelf {
			size += widest - 1
		}
	}
	return size
}
