package audit

import (
	"strconv"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// AppendJSON appends the record as the log has it, without its place in the chain.
func (r *Record) AppendJSON(b []byte) []byte { return append(r.appendFields(b), '}') }

// appendFields leaves the object open. It encodes by hand, because this runs for every statement and encoding/json allocates.
func (r *Record) appendFields(b []byte) []byte {
	b = append(b, `{"time":"`...)
	b = r.Time.UTC().AppendFormat(b, time.RFC3339Nano)
	b = append(b, '"')
	b = appendText(b, `,"event":`, string(r.Event))
	b = appendText(b, `,"session":`, r.Session)
	if r.Seq != 0 {
		b = appendNumber(b, `,"seq":`, r.Seq)
	}
	b = appendText(b, `,"agent":`, r.Agent)
	b = appendText(b, `,"call":`, r.Call)
	b = appendText(b, `,"tool":`, r.Tool)
	b = appendText(b, `,"arguments":`, r.Arguments)
	b = appendText(b, `,"person":`, r.Person)
	b = appendText(b, `,"proposal":`, r.Proposal)
	b = appendText(b, `,"role":`, r.Role)
	b = appendText(b, `,"client":`, r.Client)
	b = appendText(b, `,"application":`, r.Application)
	b = appendText(b, `,"connection":`, r.Connection)
	b = appendText(b, `,"database":`, r.Database)
	b = appendText(b, `,"statement":`, r.Statement)
	b = appendText(b, `,"search_path":`, r.SearchPath)
	if r.QueryOnly {
		b = append(b, `,"query_only":true`...)
	}
	if r.Proposes {
		b = append(b, `,"proposes":true`...)
	}
	b = appendText(b, `,"verdict":`, string(r.Verdict))
	b = appendText(b, `,"code":`, r.Code)
	b = appendText(b, `,"reason":`, r.Reason)
	b = appendText(b, `,"stage":`, string(r.Stage))
	b = appendList(b, `,"tables":`, r.Tables)
	b = appendList(b, `,"masked":`, r.Masked)
	if r.Event != Login && r.Event != Sharing && r.Event != Proposal {
		b = appendNumber(b, `,"rows":`, r.Rows)
		b = appendNumber(b, `,"duration_us":`, r.Duration.Microseconds())
	}
	b = appendText(b, `,"outcome":`, string(r.Outcome))
	return appendText(b, `,"error":`, r.Error)
}

func appendNumber(b []byte, key string, n int64) []byte {
	return strconv.AppendInt(append(b, key...), n, 10)
}

func appendText(b []byte, key, text string) []byte {
	if text == "" {
		return b
	}
	return appendQuoted(append(b, key...), text)
}

func appendList(b []byte, key string, items []string) []byte {
	if len(items) == 0 {
		return b
	}
	b = append(b, key...)
	separator := byte('[')
	for _, item := range items {
		b = appendQuoted(append(b, separator), item)
		separator = ','
	}
	return append(b, ']')
}

// plainBytes stand for themselves inside a JSON string.
var plainBytes = func() (plain [256]bool) {
	for c := ' '; c <= '~'; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// appendQuoted writes a JSON string. It also escapes what would act on a terminal that shows the log.
func appendQuoted(b []byte, text string) []byte {
	b = append(b, '"')
	start := 0
	for i := 0; i < len(text); {
		if plainBytes[text[i]] {
			i++
			continue
		}
		c, width := utf8.DecodeRuneInString(text[i:])
		b = appendEscaped(append(b, text[start:i]...), c)
		i += width
		start = i
	}
	return append(append(b, text[start:]...), '"')
}

// EscapeUnseen makes encoded JSON as safe for a terminal as the log is. Its meaning stays the same.
func EscapeUnseen(encoded []byte) []byte {
	b := make([]byte, 0, len(encoded))
	for _, c := range string(encoded) {
		if c <= '~' {
			b = append(b, byte(c))
		} else {
			b = appendEscaped(b, c)
		}
	}
	return b
}

func appendEscaped(b []byte, c rune) []byte {
	const hex = "0123456789abcdef"
	switch {
	case c == '"' || c == '\\':
		return append(b, '\\', byte(c))
	case c == '\n':
		return append(b, '\\', 'n')
	case c == '\t':
		return append(b, '\\', 't')
	case unicode.IsPrint(c):
		return utf8.AppendRune(b, c)
	}
	for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), c) {
		b = append(b, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
	}
	return b
}
