package mysql

import (
	"regexp"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

// mostAdjacentStrings bounds the parser's work, since it copies all the earlier ones for each.
const mostAdjacentStrings = 100

// checkBounds refuses text that is too large or deep for the parser, or that it and a server could read differently.
func checkBounds(sql string) *policy.Refusal {
	if refusal := checkText(sql); refusal != nil {
		return refusal
	}
	adjacent := 0
	for token := lex(sql, 0); token.Kind != lexical.End; token = lex(sql, token.End) {
		if adjacent++; token.Kind != lexical.String {
			adjacent = 0
		} else if adjacent > mostAdjacentStrings {
			return policy.Refuse(policy.Unparsable, "more than %d strings stand side by side; join them into one", mostAdjacentStrings)
		}
		if token.Kind != lexical.Unusual {
			continue
		}
		text := sql[token.Start:token.End]
		if problem := ambiguity(text, sql[token.End:]); problem != "" {
			return policy.Refuse(policy.Unparsable, "%.20q %s", text, problem)
		}
	}
	return policy.CheckDepth(sql, lex)
}

// ambiguity says what is wrong with an unusual token and what to write instead. It is empty if all read it alike.
func ambiguity(token, rest string) string {
	switch c := token[0]; {
	case token == "/*+":
		return "opens an optimizer hint, which can change settings and limits; leave the hint out"
	case c == '/':
		return "opens a comment that some servers run as SQL; write its contents plainly, or leave it out"
	case token == ".":
		return "must be followed by a name on the same line"
	case lexical.IsDigit(c), c == '.':
		return numberAmbiguity(token, rest)
	case c == '@':
		return "must be followed by the name of a variable"
	case c == '$':
		return "opens a dollar-quoted string on some servers; use single quotes for a string, or backticks for a name"
	case strings.ContainsAny(token, "'\"`"): // a prefixed string, or a quote left open, which never parses
		return ""
	}
	return "is not SQL outside a string"
}

var (
	wholeNumber = regexp.MustCompile(`^(0x[[:xdigit:]]+|0b[01]+|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)$`)
	numberStart = regexp.MustCompile(`^(0[xX][[:xdigit:]]|0b[01]|\d*\.|\d+[eE][-+]?\d)`)
)

func numberAmbiguity(token, rest string) string {
	switch {
	case token[len(token)-1] == '.' && lexical.IsWordByte(lexical.ByteAt(strings.TrimLeft(rest, " "), 0)):
		return "ends in a dot, which makes the word after it look like a name; put a 0 after the dot"
	case wholeNumber.MatchString(token) && !strings.HasPrefix(rest, "."), !numberStart.MatchString(token) && !wholeNumber.MatchString(token):
		return ""
	}
	return "could be a number or a name; put a space after a number, or backticks around a name"
}
