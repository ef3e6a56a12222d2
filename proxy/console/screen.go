package console

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/roleserver"
)

// hidden stands for a value while presenting.
const hidden = "•••"

// A screen decides how much of an agent's text a page gets. While presenting, values never reach the browser.
type screen struct {
	config     *config.Config
	presenting bool
}

func (s screen) sql(connection, text string) string {
	if !s.presenting {
		return text
	}
	// Which quotes make a string depends on the engine.
	if c := s.config.Connection(connection); c != nil {
		return roleserver.HideLiterals(roleapi.Engine(c.Engine), text)
	}
	return s.value(text)
}

func (s screen) value(text string) string {
	if s.presenting && text != "" {
		return hidden
	}
	return text
}

// prose is for reasons and messages, any of which may quote a value.
func (s screen) prose(text string) string {
	if s.presenting && text != "" {
		return "hidden while presenting"
	}
	return text
}

// toolArguments are those of a tool call that say what it is about.
type toolArguments struct {
	SQL        string            `json:"sql,omitempty"`
	Params     []json.RawMessage `json:"params,omitempty"`
	Table      string            `json:"table,omitempty"`
	Text       string            `json:"text,omitempty"`
	ID         string            `json:"id,omitempty"`
	Connection string            `json:"connection,omitempty"`
	Database   string            `json:"database,omitempty"`
}

// arguments gives a call's JSON text, and what could be read of it.
func (s screen) arguments(connection, text string) (string, toolArguments) {
	var read toolArguments
	if json.Unmarshal([]byte(text), &read) != nil {
		return s.value(text), toolArguments{Text: s.value(text)}
	}
	if !s.presenting {
		return text, read
	}
	read.SQL, read.Text = s.sql(connection, read.SQL), s.value(read.Text)
	for i := range read.Params {
		read.Params[i] = json.RawMessage(`"` + hidden + `"`)
	}
	var shown strings.Builder
	encoder := json.NewEncoder(&shown)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(read) // it was just decoded
	return strings.TrimSpace(shown.String()), read
}

// A span is a piece of a statement, with the style that it is drawn in.
type span struct{ Class, Text string }

// Strings and comments get no style: a wrong guess at where one ends could make live SQL look harmless.
var styled = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<U\+[0-9A-F]{4,6}>|<0x[0-9A-F]{2}>|(?i:\b(?:select|from|where|and|or|not|in|is|null|as|on|join|left|right|inner|full|cross|` +
		`group|order|by|having|limit|offset|union|distinct|with|case|when|then|else|end|between|like|ilike|exists|asc|desc|insert|into|values|` +
		`update|set|delete|returning|merge|create|alter|drop|truncate|table|index|view|explain|begin|commit|rollback|grant|call)\b)`)
})

// mostStyled keywords are drawn as such, so that a huge statement makes no huge page.
const mostStyled = 2000

// highlight makes hidden characters visible, and picks them and the keywords out.
func highlight(sql string) []span {
	sql = proposal.Visible(sql)
	var spans []span
	end := 0
	for _, at := range styled().FindAllStringIndex(sql, mostStyled) {
		class := "keyword"
		if sql[at[0]] == '<' {
			class = "unseen"
		}
		spans, end = append(spans, span{"", sql[end:at[0]]}, span{class, sql[at[0]:at[1]]}), at[1]
	}
	return append(spans, span{"", sql[end:]})
}

const (
	briefLength = 240
	// briefSource is as much of a text as is looked at for its brief, however much of that is space.
	briefSource = 16 * briefLength
)

func (s screen) briefSQL(connection, text string) string {
	if len(text) > briefSource {
		text = text[:briefSource-len("…")] + "…"
	}
	return brief(s.sql(connection, text))
}

// brief gives the start of a text, on one line.
func brief(text string) string {
	start := strings.Join(strings.Fields(text[:min(len(text), briefSource)]), " ")
	if len(start) <= briefLength && len(text) <= briefSource {
		return start
	}
	return strings.ToValidUTF8(start[:min(len(start), briefLength)], "") + "…"
}
