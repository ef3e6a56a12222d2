package auditing_test

import (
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
