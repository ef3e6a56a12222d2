package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/state"
)

const (
	// LinkLife is how long a login link works, if nobody uses it.
	LinkLife    = 10 * time.Minute
	sessionLife = 12 * time.Hour

	signInTitle   = "Sign in from your terminal"
	loginPath     = "/login"
	sessionCookie = "session"
	keyHeader     = "Sqlward-Key"
	// maxFormBytes leaves room for the longest statement, with every byte escaped.
	maxFormBytes = 4 * policy.MaxSQLBytes
)

// A tokenKind keeps a link from passing as a session, and the reverse.
type tokenKind string

const (
	linkToken    tokenKind = "link"
	sessionToken tokenKind = "session"
)

// NewLink returns a link that logs one browser in as a person, at any console of the store.
func NewLink(ctx context.Context, store *state.Store, consoleURL, person string) (string, error) {
	token := rand.Text()
	return consoleURL + loginPath + "?token=" + token, saveToken(ctx, store, token, linkToken, person, LinkLife)
}

func saveToken(ctx context.Context, store *state.Store, token string, kind tokenKind, person string, life time.Duration) error {
	now := time.Now()
	return store.Update(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM sqlward_console_tokens WHERE expires <= $1", now.UnixMilli()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO sqlward_console_tokens VALUES ($1, $2, $3, $4)", hash(token), kind, person, now.Add(life).UnixMilli())
		return err
	})
}

const liveToken = " FROM sqlward_console_tokens WHERE hash = $1 AND kind = $2 AND expires > $3"

// holder gives the person whose token it is, or sql.ErrNoRows.
func (c *Console) holder(ctx context.Context, kind tokenKind, token string) (person string, err error) {
	err = c.server.State().QueryRowContext(ctx, "SELECT person"+liveToken, hash(token), kind, time.Now().UnixMilli()).Scan(&person)
	return person, err
}

// spend is holder, but succeeds only once. It looks first, so that wrong guesses never take the store's write lock.
func (c *Console) spend(ctx context.Context, kind tokenKind, token string) (person string, err error) {
	if _, err = c.holder(ctx, kind, token); err == nil {
		err = c.server.State().QueryRowContext(ctx, "DELETE"+liveToken+" RETURNING person", hash(token), kind, time.Now().UnixMilli()).Scan(&person)
	}
	return person, err
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (c *Console) login(w http.ResponseWriter, r *http.Request) {
	v := c.newVisit(w, r)
	if r.Method == http.MethodHead {
		return // a link checker must not use the link up
	}
	person, err := c.spend(r.Context(), linkToken, r.FormValue("token"))
	if errors.Is(err, sql.ErrNoRows) {
		// Someone who opens their link twice is still logged in.
		if _, err = c.holder(r.Context(), sessionToken, v.cookie(sessionCookie)); err == nil {
			v.redirect("/")
			return
		}
	}
	if err == nil {
		err = c.startSession(v, person)
	}
	if err != nil {
		c.turnAway(v, "This link has been used, or has expired", err)
	}
}

func (c *Console) startSession(v *visit, person string) error {
	err := c.server.Audit().Commit(&audit.Record{Event: audit.Login, Person: person, Client: v.RemoteAddr, Application: "console", Verdict: policy.Allow})
	if err != nil {
		return err
	}
	key := rand.Text()
	if err = saveToken(v.Context(), c.server.State(), sessionOf(key), sessionToken, person, sessionLife); err == nil {
		v.setCookie(sessionCookie, sessionOf(key), sessionLife)
		v.redirect("/#key=" + key)
	}
	return err
}

// sessionOf gives the cookie that goes with a login's key. Browsers send a cookie to every port of its host, where an agent
// may have a server. So a request must carry the key too, which is in no page: the script keeps it where only this port can read it.
func sessionOf(key string) string { return hash("session " + key) }

func (c *Console) logout(v *visit) (string, error) {
	_, err := c.spend(v.Context(), sessionToken, v.cookie(sessionCookie))
	v.clearCookie(sessionCookie)
	return "", err
}

// signedIn lets a request through only from a person's session, and with that session's key.
func (c *Console) signedIn(serve func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := c.newVisit(w, r)
		var err error
		if v.person, err = c.holder(r.Context(), sessionToken, v.cookie(sessionCookie)); err != nil {
			c.turnAway(v, signInTitle, err)
			return
		}
		if r.Method != http.MethodPost && !v.isKey(r.Header.Get(keyHeader)) {
			c.showLogin(v, http.StatusOK, frame{Title: signInTitle, Entering: true})
		} else if refusal := v.checkForm(); refusal != nil {
			c.refuseForm(v, *refusal)
		} else if err = serve(v); err != nil && r.Context().Err() == nil {
			c.showFailure(v, err)
		}
	}
}

// refuseForm shows the frame, with its counts and names, only to a request that has the key.
func (c *Console) refuseForm(v *visit, refusal failure) {
	if v.isKey(v.Header.Get(keyHeader)) {
		c.showFailure(v, refusal)
	} else {
		c.showLogin(v, refusal.status, frame{Title: refusal.text})
	}
}

func (v *visit) isKey(key string) bool {
	return subtle.ConstantTimeCompare([]byte(sessionOf(key)), []byte(v.cookie(sessionCookie))) == 1
}

func (v *visit) checkForm() *failure {
	if v.Method != http.MethodPost {
		return nil
	}
	v.Body = http.MaxBytesReader(v.w, v.Body, maxFormBytes)
	if err := v.ParseForm(); err != nil {
		return &failure{http.StatusBadRequest, "The form could not be read: " + err.Error()}
	}
	if !v.isKey(v.PostForm.Get("key")) {
		return &failure{http.StatusForbidden, "Nothing was changed, because the form did not come from this login"}
	}
	return nil
}

func (c *Console) turnAway(v *visit, title string, err error) {
	status := http.StatusUnauthorized
	if !errors.Is(err, sql.ErrNoRows) {
		c.Log.Error("cannot log a person in to the console", "error", err)
		status, title = http.StatusServiceUnavailable, "sqlward can't use its state or audit log just now"
	}
	c.showLogin(v, status, frame{Title: title})
}

func (c *Console) showLogin(v *visit, status int, f frame) {
	f.Theme = v.theme()
	if err := v.write(status, "login", f); err != nil {
		c.Log.Error("cannot show the console's login page", "error", err)
	}
}
