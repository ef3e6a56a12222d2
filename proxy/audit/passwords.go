package audit

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
)

const hidden = "[hidden]"

// HidesPassword reports whether a password may have been taken out of the statement when it was logged.
func (r *Record) HidesPassword() bool { return strings.Contains(r.Statement, hidden) }

var (
	// embeddedPasswords are found within a string or comment: in a URL, in a keyword string, and in quoted SQL.
	// Each has two groups: what leads up to a password, and the password.
	embeddedPasswords = []*regexp.Regexp{
		regexp.MustCompile(`(://[^\s:/@']*:)([^\s']+)@`),
		regexp.MustCompile(`(?i)(password ?= ?)([^\s'"&;\\]+)`),
		regexp.MustCompile(`(?i)(password\s*=?\s*|identified\s+by\s*)(''[^']+''|\\'[^']+'|'[^']+')`),
	}

	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// A passwordHider takes the passwords out of one record's texts.
type passwordHider struct {
	// ran says that the statement was allowed. Such a statement sets no account's password, and its author must not be
	// able to keep SQL out of the log by dressing it as one, so nothing that could be more than a word is hidden.
	ran   bool
	found []string
}

// withoutPasswords gives the record's texts as they are logged. Most hold no password, and cost one scan.
func (r *Record) withoutPasswords() (arguments, statement, reason string) {
	if !mayHoldPassword(r.Statement) && !mayHoldPassword(r.Arguments) {
		return r.Arguments, r.Statement, r.Reason
	}
	h := passwordHider{ran: r.Event == Statement && r.Verdict == policy.Allow}
	arguments, statement, reason = h.inJSON(r.Arguments), h.inSQL(r.Statement), r.Reason
	// A syntax error quotes the text near it. The longest go first, since one may contain another.
	slices.SortFunc(h.found, func(a, b string) int { return len(b) - len(a) })
	for _, password := range h.found[:min(len(h.found), 16)] {
		if len(password) > 2 {
			reason = strings.ReplaceAll(reason, password, hidden)
		}
	}
	return arguments, statement, reason
}

func (h *passwordHider) inJSON(text string) string {
	if !json.Valid([]byte(text)) {
		return h.inSQL(text)
	}
	return jsonString.ReplaceAllStringFunc(text, func(quoted string) string {
		var value string
		if !mayHoldPassword(quoted) || json.Unmarshal([]byte(quoted), &value) != nil {
			return quoted
		}
		return string(appendQuoted(nil, h.inSQL(value)))
	})
}

// inSQL hides the strings that follow PASSWORD and IDENTIFIED, and the passwords embedded in all others.
func (h *passwordHider) inSQL(sql string) string {
	var out strings.Builder
	var clause passwordClause
	for sql != "" {
		token := nextToken(sql, clause.expectsPassword())
		sql = sql[len(token.text):]
		switch isPassword := clause.advance(token); {
		case isPassword && h.take(token.content):
			out.WriteString("'" + hidden + "'")
		case token.kind == tokenString || token.kind == tokenComment:
			out.WriteString(h.inText(token.text))
		default:
			out.WriteString(token.text)
		}
	}
	return out.String()
}

func (h *passwordHider) inText(text string) string {
	if !mayHoldPassword(text) {
		return text
	}
	for _, pattern := range embeddedPasswords {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			parts := pattern.FindStringSubmatch(match)
			if !h.take(parts[2]) {
				return match
			}
			return parts[1] + hidden + match[len(parts[1])+len(parts[2]):]
		})
	}
	return text
}

func (h *passwordHider) take(password string) bool {
	if h.ran && (strings.ContainsAny(password, " \t\r\n\f\v,()") || strings.Contains(password, "/*")) {
		return false
	}
	h.found = append(h.found, password)
	return true
}

// A passwordClause follows the words that lead up to a password.
type passwordClause struct {
	// open is set from PASSWORD or IDENTIFIED to the first word that cannot belong to the clause.
	open bool
	// skipping is set over the account in SET PASSWORD FOR account = 'x'.
	skipping bool
	// plugin is set before the name in IDENTIFIED WITH plugin BY 'x'.
	plugin bool
}

func (c *passwordClause) expectsPassword() bool { return c.open && !c.skipping && !c.plugin }

// advance takes the next token, and reports whether it is a password.
func (c *passwordClause) advance(t token) bool {
	word := strings.ToLower(t.text)
	switch {
	case t.kind == tokenSpace || t.kind == tokenComment:
	case c.skipping:
		c.skipping = word != "=" && word != "to"
	case c.plugin:
		c.plugin = false
	case t.kind == tokenWord && (strings.HasSuffix(word, "password") || word == "identified"):
		c.open = true
	case !c.open:
	case t.kind == tokenString || strings.HasPrefix(word, "0x"):
		return true
	case word == "for":
		c.skipping = true
	case word == "with" || word == "via":
		c.plugin = true
	default:
		c.open = slices.Contains(clauseWords, word)
	}
	return false
}

// clauseWords may stand within a password clause. The last are the prefixes of strings.
var clauseWords = []string{"by", "as", "using", "replace", "=", "(", "e", "n", "x", "u", "&", "_utf8", "_utf8mb4", "_binary"}

func mayHoldPassword(text string) bool {
	const lowerCase = 0x20
	for i := range len(text) - 2 {
		switch next := text[i+1] | lowerCase; text[i] | lowerCase {
		case 'p':
			if next == 'a' && endsWord(text[i:], "password") {
				return true
			}
		case 'i':
			if next == 'd' && endsWord(text[i:], "identified") {
				return true
			}
		case ':':
			if strings.HasPrefix(text[i:], "://") {
				return true
			}
		}
	}
	return false
}

// endsWord reports whether text starts with word, in any case, and not with a longer name such as password_hash.
func endsWord(text, word string) bool {
	return len(text) > len(word) && strings.EqualFold(text[:len(word)], word) && text[len(word)] != '_'
}
