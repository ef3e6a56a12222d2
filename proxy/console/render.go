package console

import (
	"bytes"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/activity"
	"github.com/sqlward/sqlward/proxy/proposal"
)

// templates are parsed on first use, so that commands with no console start no slower.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text":     proposal.Visible,
		"line":     proposal.VisibleLine,
		"spans":    highlight,
		"join":     strings.Join,
		"sentence": sentence,
		"count":    count,
		"duration": duration,
		"comma":    humanize.Comma,
		"ago":      humanize.Time,
		"iso":      func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"masks":    func() []policy.Mask { return policy.Masks },
		"themes":   func() []string { return themes },
	}).ParseFS(files, "templates/*.html"))
})

// A frame is what every page has around its own content, which is Page.
type frame struct {
	Title, Section string
	Person         string
	Theme          string
	Presenting     bool
	// Entering has the sign-in page ask again for what was wanted, with the login's key.
	Entering bool
	Notice   notice
	Pulse    pulse
	Page     any
}

// show renders a page inside the frame. The pulse is taken before the page is gathered, so that no change can fall between them unseen.
func (c *Console) show(v *visit, name, section, title string, gather func() (any, error)) error {
	f, err := c.frame(v, section, title)
	if err == nil {
		f.Page, err = gather()
	}
	if err != nil {
		return err
	}
	return v.write(http.StatusOK, name, f)
}

func (c *Console) frame(v *visit, section, title string) (f frame, err error) {
	f = frame{Title: title, Section: section, Person: v.person, Theme: v.theme(), Presenting: v.presenting, Notice: v.takeNotice()}
	f.Pulse, err = c.pulse(v.Context())
	return f, err
}

func (v *visit) write(status int, name string, f frame) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name+".html", f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // the browser has left
	return nil
}

// A failure is a request that can't be served, through no fault of the console's.
type failure struct {
	status int
	text   string
}

func (f failure) Error() string { return f.text }

func notFound(*visit) error { return failure{http.StatusNotFound, "There is no such page."} }

func (c *Console) showFailure(v *visit, err error) {
	what := failure{http.StatusInternalServerError, sentence(err.Error())}
	if errors.Is(err, activity.ErrNotFound) || errors.Is(err, proposal.ErrNotFound) {
		what.status = http.StatusNotFound
	} else if !errors.As(err, &what) {
		c.Log.Error("cannot show a page of the console", "path", v.URL.Path, "error", err)
	}
	f, _ := c.frame(v, "", http.StatusText(what.status)) // without a pulse, the frame shows no counts
	if f.Page = what.text; v.write(what.status, "failure", f) != nil {
		http.Error(v.w, what.text, what.status)
	}
}

// sentence dresses an error or a reason, which are written to follow a colon.
func sentence(text string) string {
	first, width := utf8.DecodeRuneInString(text)
	if text != "" && !strings.HasPrefix(text, "sqlward") {
		text = string(unicode.ToUpper(first)) + text[width:]
	}
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".?!") {
		return text
	}
	return text + "."
}

// count writes "1 row" and "1,200 rows". Templates have both ints and int64s to give it.
func count(n any, noun string) string {
	number := reflect.ValueOf(n).Int()
	return humanize.Comma(number) + " " + english.PluralWord(int(number), noun, "")
}

func duration(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}
