package auditing_test

import (
	"crypto/rand"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/proxy/doctor"
	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/testdb"
)

// office makes a database with one of everything that doctor looks for, and gives its policy.
func office(t *testing.T, server *testdb.Server) (db *testdb.Database, config string) {
	t.Helper()
	db = server.Empty(t)
	if isPostgres(db) {
		db.Exec(t, readFile(t, "testdata/postgres.sql"))
	} else {
		db.Exec(t, readFile(t, "testdata/mysql.sql"))
	}
	return db, readFile(t, "testdata/sqlward.yaml")
}

// newAccount gives a database as an account with no privileges sees it.
func newAccount(t *testing.T, db *testdb.Database) (name string, limited *testdb.Database) {
	t.Helper()
	name, password := "least_"+strings.ToLower(rand.Text()[:10]), rand.Text()
	if isPostgres(db) {
		db.Exec(t, "CREATE ROLE "+name+" LOGIN PASSWORD '"+password+"'")
		t.Cleanup(func() { db.Exec(t, "DROP OWNED BY "+name+"; DROP ROLE "+name) })
	} else {
		db.Exec(t, "CREATE USER "+name+" IDENTIFIED BY '"+password+"'")
		t.Cleanup(func() { db.Exec(t, "DROP USER "+name) })
	}
	return name, db.Through(db.Addr(), url.UserPassword(name, password))
}

// findings lists each item as "severity kind: text", with the database's own schema left out.
func findings(t *testing.T, db *testdb.Database, configFile string) (lines []string) {
	t.Helper()
	a := sqlward(t, configFile, "doctor", "--json")
	for _, f := range decode[doctor.Report](t, a).Findings {
		for _, item := range f.Items {
			text := strings.NewReplacer(db.Name+".", "", "public.", "", "back.", "").Replace(item.Text)
			lines = append(lines, string(f.Severity)+" "+f.Kind+": "+text)
		}
	}
	a.want(t, !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "serious") }), "!example.com")
	slices.Sort(lines)
	return lines
}

func wantAmong(t *testing.T, lines []string, want ...string) {
	t.Helper()
	answer{stdout: strings.Join(lines, "\n") + "\n"}.want(t, false, want...)
}

func TestDoctorFindsWhatGetsPastTheMasks(t *testing.T) {
	t.Parallel()
	testdb.Each(t, []testdb.Kind{testdb.Postgres18, testdb.MySQL9}, func(t *testing.T, server *testdb.Server) {
		db, config := office(t, server)
		file := configFor(t, config, db.URL())
		got := findings(t, db, file)
		want := []string{
			"warning function: pay_of() names people.salary",
			"warning function: priced() names rates",
			"warning idle_pattern: tables: scratch_*",
			"warning index_order: people_email_key on people.email",
			"warning trigger: remember on people uses people.email",
			"warning unmasked: people.name: person's name",
			"warning view_barrier: v_mine filters tenants",
			"warning view_by_secret: v_rich goes by people.salary",
		}
		if !strings.HasPrefix(got[0], "serious superuser") || !slices.Equal(got[1:], want) {
			t.Errorf("found:\n%s", strings.Join(got, "\n"))
		}
		sqlward(t, file, "doctor").want(t, false, "Role writer on office", "people.email (pseudonym)", "may        insert, update, delete", "GRANT SELECT", "SERIOUS  office:")

		loose := edited(t, file, "      people.email: pseudonym\n", "", "      tenants.card_number: last4\n", "", "people.salary:", "people.salry:",
			`"v_*"]`, `"v_*", "!v_rick", nothing]`, "[priced,", "[prized,", "listen: 127.0.0.1:1", "listen: 0.0.0.0:1", "-secret", "-secret-that-is-long", "mcp:", "tls: off\nmcp:")
		wantAmong(t, findings(t, db, loose), `serious broken_rule: the sensitive rule people.salry matches no column`, "warning closed_view: v_rich",
			`serious broken_exclusion: tables: !v_rick; did you mean "v_rich"?`, "idle_pattern: tables: nothing", "idle_pattern: functions: prized",
			"serious unmasked: tenants.card_number: card number", "warning listener_tls: 0.0.0.0:1", "!idle_pattern: the sensitive rule")
		sqlward(t, loose, "doctor", "--grants").want(t, false, "people.salry", "!GRANT")
		wantAmong(t, findings(t, db, edited(t, file, "      people.email: pseudonym\n", "")), "warning unmasked: people.email: email")
		wantAmong(t, findings(t, db, edited(t, file, "    functions:", "    reveal: [people.salary]\n    functions:")), "!people.salary")
	})
}

func TestDoctorFailsOnAnUnreachableDatabaseAndGoesOn(t *testing.T) {
	t.Parallel()
	shop := testdb.Get(t, testdb.Postgres18).Shop()
	closedPort, err := child.FreeAddr(t.Context())
	must(t, err)
	config := edited(t, shopConfig(t, shop), "connections:\n", "connections:\n  gone: {upstream: 'mysql://app:hunter2@"+closedPort+"/app'}\n")
	sqlward(t, config, "doctor").want(t, false, "SERIOUS  gone: the database cannot be read", "Role analyst on shop", "!hunter2")
	sqlward(t, config, "doctor", "--grants").want(t, false, "!GRANT")
	sqlward(t, config, "doctor", "--grants", "--connection", "shop").want(t, true, `TO "sqlward";`)
}

func TestDoctorSaysWhatTheAccountCouldDo(t *testing.T) {
	t.Parallel()
	testdb.Each(t, []testdb.Kind{testdb.Postgres15, testdb.MySQL84, testdb.MariaDB}, func(t *testing.T, server *testdb.Server) {
		db, config := office(t, server)
		account, limited := newAccount(t, db)
		grant := func(statements string) { db.Exec(t, strings.ReplaceAll(statements, "ACCOUNT", account)) }
		file := configFor(t, config, limited.URL())
		db.Exec(t, sqlward(t, configFor(t, config, db.URL()), "doctor", "--grants", "--account", account).want(t, true).stdout)
		if !isPostgres(db) { // which hides from the account what its functions read
			sqlward(t, file, "doctor").want(t, true, "Add whatever "+db.Name+".priced needs", "unless a function whose body cannot be read")
			grant("REVOKE SELECT ON rates FROM ACCOUNT")
		}
		wantAmong(t, findings(t, db, file), "!serious", "!ungranted_tables", "!extra_writes", "!missing_grants", "!server_powers", "!closed_view")

		grant("GRANT SELECT (code), DELETE ON safe TO ACCOUNT; REVOKE INSERT ON tasks FROM ACCOUNT")
		if isPostgres(db) {
			grant("GRANT pg_read_server_files TO ACCOUNT; ALTER ROLE ACCOUNT CREATEROLE")
		} else {
			grant("GRANT FILE, CREATE USER ON *.* TO ACCOUNT; GRANT UPDATE ON `" + db.Name[:len(db.Name)-2] + "%`.* TO ACCOUNT")
		}
		wantAmong(t, findings(t, db, file), "serious file_access", "warning server_powers: CREATE", "warning ungranted_tables: safe\n",
			map[bool]string{true: "extra_writes: safe: delete", false: "extra_writes: safe: update, delete"}[isPostgres(db)], "warning missing_grants: tasks: insert", "!superuser")
	})
}
