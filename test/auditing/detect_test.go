package auditing_test

import (
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

func TestDetectionMasksWhatNobodyHasDecidedOn(t *testing.T) {
	t.Parallel()
	const config = `
state_dir: ${STATE_DIR}
connections:
  shop:
    upstream: ${UPSTREAM_URL}
    detect_sensitive: true
    sensitive: {stores.email: none, stores.phone: last4}
roles:
  agent: {secret: agent-secret, tables: {shop: ["*"]}}
`
	testdb.Each(t, bothEngines, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, `CREATE TABLE stores (email text, phone text, city text, manager text); INSERT INTO stores VALUES ('', '', 'Oslo', 'ann@example.com');
			CREATE TABLE staff (email text, login text); INSERT INTO staff VALUES ('', 'bo@example.com')`)
		file := configFor(t, config, db.URL())
		for query, mask := range map[string]string{
			"SELECT phone FROM stores": "last4", "SELECT manager FROM stores": "pseudonym",
			"SELECT email FROM staff": "pseudonym", "SELECT login FROM staff": "pseudonym",
		} {
			sqlward(t, file, "check", query).want(t, true, mask, "!redact")
		}
		sqlward(t, file, "check", "SELECT upper(email), upper(city) FROM stores").want(t, true)
		wantAmong(t, findings(t, db, file), "note detected: stores.manager: email", "note detected: staff.email: email", "!stores.email", "!unmasked")

		sqlward(t, edited(t, file, "stores.phone", `"*.email"`), "check", "SELECT 1").want(t, false, "stores.email would still be masked")
	})
}

// detecting has one role, whose further keys stand in for KEYS.
const detecting = `
state_dir: ${STATE_DIR}
connections:
  shop:
    upstream: ${UPSTREAM_URL}
    detect_sensitive: true
    sensitive: {members.email: pseudonym, members.token: redact}
roles:
  agent: {secret: agent-secret, tables: {shop: ["*"]}, KEYS}
`

func startMembers(t *testing.T, server *testdb.Server) (configWith func(keys string) string) {
	t.Helper()
	db := server.Empty(t)
	db.Exec(t, `CREATE TABLE members (email varchar(40) PRIMARY KEY, token varchar(40) UNIQUE, password varchar(40));
		CREATE TABLE visits (who varchar(40), pass varchar(40), FOREIGN KEY (who) REFERENCES members (email), FOREIGN KEY (pass) REFERENCES members (token));
		CREATE TABLE leads (email text, remark text); INSERT INTO leads VALUES ('', 'ann@example.com')`)
	return func(keys string) string { return configFor(t, strings.Replace(detecting, "KEYS", keys, 1), db.URL()) }
}

// The pseudonym of a value that a role chose would tell it which member has that address.
func TestAGuessGivesNoPseudonymToValuesThatARoleCouldChoose(t *testing.T) {
	t.Parallel()
	testdb.Each(t, bothEngines, func(t *testing.T, server *testdb.Server) {
		configWith := startMembers(t, server)
		for keys, masks := range map[string]struct{ byName, byValues string }{
			"mode: confirm":            {"pseudonym", "pseudonym"},
			"mode: write":              {"pseudonym", "redact"},
			"statements: {ddl: allow}": {"redact", "redact"},
		} {
			file := configWith(keys)
			sqlward(t, file, "check", "SELECT email FROM leads").want(t, true, masks.byName)
			sqlward(t, file, "check", "SELECT remark FROM leads").want(t, true, masks.byValues)
			sqlward(t, file, "check", "SELECT who FROM visits").want(t, true, "pseudonym")
		}
	})
}

func TestNeitherAGuessNorAMarkWeakensAMask(t *testing.T) {
	t.Parallel()
	testdb.Each(t, bothEngines, func(t *testing.T, server *testdb.Server) {
		file := startMembers(t, server)("match: members.email")
		sqlward(t, file, "check", "SELECT pass FROM visits").want(t, true, "redact")
		sqlward(t, file, "check", "SELECT count(*) FROM visits JOIN members ON who = email").want(t, true)
		for column, query := range map[string]string{"visits.pass": "SELECT pass FROM visits", "members.password": "SELECT password FROM members"} {
			sqlward(t, file, "share", "mark", "shop", column, "--mask", "last4").want(t, true)
			sqlward(t, file, "check", query).want(t, true, "redact")
		}
	})
}
