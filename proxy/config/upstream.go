package config

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// These messages quote nothing: in a string that does not parse, any part may be a piece of the password.
var (
	errUpstreamForm = errors.New("write the upstream as postgres://user:password@host:port/database, " +
		"mysql://user:password@host:port/database, `host=… user=… dbname=…` or the path of a socket")
	errURL = errors.New("the URL does not parse: check its port, and in a password write @ as %40, / as %2F, " +
		"# as %23, ? as %3F, % as %25 and a space as %20, or give the password as it is under the connection's password key")
	errKeywords = errors.New("the connection string does not parse: write key=value pairs with spaces between them, " +
		"and single quotes around a value that holds a space")
)

var (
	urlScheme      = regexp.MustCompile(`^([\w+:]+)://`)
	keywordString  = regexp.MustCompile(`(^|\s)(host|hostaddr|dbname|service|user)\s*=[^;\s]*(\s|$)`)
	postgresSocket = regexp.MustCompile(`^\.s\.PGSQL\.(\d+)$`)
)

// NewConnection makes a connection from its upstream alone. The error never quotes a password.
func NewConnection(name, upstream string) (*Connection, error) {
	c := &Connection{Name: name}
	if err := c.setUpstream(strings.TrimSpace(upstream)); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Connection) setUpstream(text string) error {
	if filepath.IsAbs(text) {
		text = socketURL(text)
	}
	scheme := urlScheme.FindStringSubmatch(text)
	if scheme == nil {
		if !keywordString.MatchString(text) {
			return errUpstreamForm
		}
		c.Engine, c.Upstream = Postgres, Secret(text)
		return checkPostgres(text, errKeywords)
	}
	rest := text[len(scheme[0]):]
	if hasStrayAt(rest) {
		return errURL
	}
	var err error
	switch name := strings.ToLower(scheme[1]); name {
	case "postgres", "postgresql":
		c.Engine, c.Upstream = Postgres, Secret(name+"://"+rest)
		err = checkPostgres(string(c.Upstream), errURL)
	case "mysql", "mariadb":
		c.Engine, c.Upstream = MySQL, Secret("mysql://"+rest)
		c.MySQL, err = parseMySQL(string(c.Upstream))
	default:
		err = errUpstreamForm
	}
	return err
}

// socketURL takes a MySQL socket, a PostgreSQL socket, or the folder of one.
func socketURL(path string) string {
	escape := func(path string) string { return strings.ReplaceAll(url.QueryEscape(path), "+", "%20") }
	if filepath.Ext(path) == ".sock" {
		return "mysql:///?socket=" + escape(path)
	}
	if port := postgresSocket.FindStringSubmatch(filepath.Base(path)); port != nil {
		return "postgres:///?host=" + escape(filepath.Dir(path)) + "&port=" + port[1]
	}
	return "postgres:///?host=" + escape(path)
}

// hasStrayAt spots a password with an unescaped @ or /. Such a URL may well parse, with part of the
// password as its host or database, which errors would then print.
func hasStrayAt(afterScheme string) bool {
	authority, rest, _ := strings.Cut(afterScheme, "/")
	database, query, _ := strings.Cut(rest, "?")
	if strings.Count(authority, "@") > 1 || strings.Contains(database, "@") {
		return true
	}
	for setting := range strings.SplitSeq(query, "&") {
		if key, _, _ := strings.Cut(setting, "="); strings.Contains(key, "@") {
			return true
		}
	}
	return false
}

func checkPostgres(text string, unparsable error) error {
	_, err := pgconn.ParseConfig(text)
	failure, failed := errors.AsType[*pgconn.ParseConfigError](err)
	if !failed {
		return err
	}
	failure.ConnString = ""
	message := strings.TrimPrefix(failure.Error(), "cannot parse ``: ")
	if strings.HasPrefix(message, "failed to parse") || strings.Contains(message, "invalid port") {
		return unparsable
	}
	return errors.New(message)
}
