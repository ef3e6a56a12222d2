package console

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	presentingCookie = "presenting"
	themeCookie      = "theme"
	noticeCookie     = "notice"

	preferenceLife = 365 * 24 * time.Hour
	// maxNotice keeps a notice within what a cookie holds, with every byte escaped.
	maxNotice = 1000
)

// A visit is one request of a person's browser.
type visit struct {
	*http.Request
	screen
	w      http.ResponseWriter
	person string
}

func (c *Console) newVisit(w http.ResponseWriter, r *http.Request) *visit {
	v := &visit{Request: r, w: w}
	v.screen = screen{config: c.server.Config(), presenting: v.cookie(presentingCookie) == "on"}
	return v
}

// cookieName has the port in it, since browsers share cookies between the consoles of one host.
func (v *visit) cookieName(name string) string {
	return "sqlward" + (&url.URL{Host: v.Host}).Port() + "_" + name
}

func (v *visit) cookie(name string) string {
	cookie, err := v.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value) // empty if it is not ours
	return value
}

// setCookie makes it Lax, not Strict, so that a link in a chat opens a proposal. Only a POST changes anything.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(name), Value: url.QueryEscape(value), Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.TLS != nil || strings.EqualFold(v.config.Admin.URL, "https://"+v.Host),
	})
}

func (v *visit) clearCookie(name string) { v.setCookie(name, "", -time.Second) }

func (v *visit) redirect(path string) { http.Redirect(v.w, v.Request, path, http.StatusSeeOther) }

// link gives this page's address with some of its query changed: a name, its value, and so on. An empty value removes one.
func (v *visit) link(pairs ...string) string {
	query := v.URL.Query()
	for pair := range slices.Chunk(pairs, 2) {
		if query.Set(pair[0], pair[1]); pair[1] == "" {
			query.Del(pair[0])
		}
	}
	return (&url.URL{Path: v.URL.Path, RawQuery: query.Encode()}).String()
}

// An action does what a form asks, and says what it did.
type action func(*visit) (done string, err error)

// A notice is what the last action had to say.
type notice struct{ Tone, Text string }

// andReturn sends the browser back to the page that has the form, so that a reload repeats nothing.
func (do action) andReturn(v *visit) error {
	text, err := do(v)
	tone := "good"
	if err != nil {
		tone, text = "bad", err.Error()
	}
	if text != "" {
		v.setCookie(noticeCookie, tone+" "+text[:min(len(text), maxNotice)], time.Minute)
	}
	back := &url.URL{Path: "/"}
	if from, err := url.Parse(v.Referer()); err == nil && from.Path != loginPath {
		back.Path, back.RawQuery = "/"+strings.TrimLeft(from.Path, `/\`), from.RawQuery
	}
	v.redirect(back.String())
	return nil
}

func (v *visit) takeNotice() (n notice) {
	if n.Tone, n.Text, _ = strings.Cut(v.cookie(noticeCookie), " "); n.Text != "" {
		v.clearCookie(noticeCookie)
	}
	return n
}

var themes = []string{"auto", "light", "dark"}

func (v *visit) theme() string { return themes[max(0, slices.Index(themes, v.cookie(themeCookie)))] }

func setPreferences(v *visit) (string, error) {
	for _, name := range []string{presentingCookie, themeCookie} {
		if v.PostForm.Has(name) {
			v.setCookie(name, v.PostForm.Get(name), preferenceLife)
		}
	}
	return "", nil
}
