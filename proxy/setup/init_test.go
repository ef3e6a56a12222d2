package setup_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/setup"
	"github.com/sqlward/sqlward/test/testdb"
)

var engines = []testdb.Kind{testdb.Postgres18, testdb.MySQL84, testdb.MariaDB}

func newClinic(t *testing.T, server *testdb.Server) *testdb.Database {
	t.Helper()
	db := server.Empty(t)
	for _, statement := range []string{
		`CREATE TABLE patients (id int PRIMARY KEY, email varchar(80), email_verified boolean, login varchar(80), city text, password_hash text)`,
		`CREATE TABLE staff (id int PRIMARY KEY, last_name text, password_hash text, password_changed_at timestamp NULL)`,
		`CREATE TABLE admins (id int PRIMARY KEY, password_hash text)`,
		`CREATE TABLE bills (id int PRIMARY KEY, patient_id int, paid_with varchar(20), FOREIGN KEY (patient_id) REFERENCES patients (id))`,
		`CREATE VIEW contacts AS SELECT id, email FROM patients`,
		`INSERT INTO patients VALUES (1, 'ann@example.com', true, 'ann@example.org', 'Oslo', 'x'), (2, NULL, false, NULL, NULL, NULL)`,
		`INSERT INTO bills VALUES (1, 1, '4111 1111 1111 1111')`,
	} {
		db.Exec(t, statement)
	}
	return db
}

var clinicRules = []string{"*.password_hash redact", "bills.paid_with last4", "patients.email pseudonym", "patients.login pseudonym"}

func wantRules(t *testing.T, connection *config.Connection, want []string) {
	t.Helper()
	var got []string
	for _, rule := range connection.Sensitive {
		got = append(got, fmt.Sprintf("%s %s", rule.Column, rule.Mask))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the rules %q, want %q", got, want)
	}
}

// filesUnder gives the text of each file by its path.
func filesUnder(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = read(t, path)
		}
		return err
	}))
	return files
}

func TestInit(t *testing.T) {
	testdb.Each(t, engines, func(t *testing.T, server *testdb.Server) {
		db := newClinic(t, server)
		home, _ := newUser(t)
		var out strings.Builder
		check(t, setup.Init{URL: db.URL(), Name: "clinic"}.Run(t.Context(), &out))

		cfg, err := setup.Source{}.Load(quiet)
		check(t, err)
		wantRules(t, cfg.Connection("clinic"), clinicRules)
		agent, people := cfg.Role("agent").On("clinic"), cfg.Role("people").On("clinic")
		if agent.Mode != policy.Confirm || agent.Catalog || people.Mode != policy.ReadOnly || !people.Catalog || len(agent.Match)+len(people.Match) > 0 {
			t.Errorf("got the roles %+v and %+v", agent, people)
		}
		if !cfg.Connection("clinic").DetectSensitive {
			t.Error("a column that is added later would be shown")
		}
		_, password := db.Login()
		for _, secret := range []string{password, string(cfg.Roles[0].Secret), string(cfg.Roles[1].Secret), "ann@", "4111 1111"} {
			if strings.Contains(out.String()+read(t, userFile(home)), secret) {
				t.Errorf("%q shows in the output or the config", secret)
			}
		}
		written := filesUnder(t, home)
		for path := range written {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("%s is not for its owner only", path)
			}
		}

		wantText(t, setup.Init{URL: db.URL()}.Run(t.Context(), io.Discard), "overwrites nothing")
		check(t, os.Remove(userFile(home)))
		delete(written, userFile(home))
		wantText(t, setup.Init{URL: db.URL()}.Run(t.Context(), io.Discard), "overwrites nothing")
		if fmt.Sprint(filesUnder(t, home)) != fmt.Sprint(written) {
			t.Error("a refused init changed files")
		}
	})
}

func TestInitInAWorkspace(t *testing.T) {
	db := newClinic(t, testdb.Get(t, testdb.Postgres18))
	home, workspace := newUser(t)
	write(t, userFile(home), userConfig)
	here := setup.Source{Workspace: "."}

	wantText(t, setup.Init{URL: db.URL(), Name: "shop", Target: here}.Run(t.Context(), io.Discard), `already has a connection named "shop": choose another with --name`)
	check(t, setup.Init{URL: db.URL(), Name: "clinic", Target: here}.Run(t.Context(), io.Discard))
	wantText(t, connectionsOf(setup.Source{}), "[shop clinic]")
	if files := filesUnder(t, workspace); len(files) != 1 {
		t.Errorf("secrets belong outside the workspace, which has %d files", len(files))
	}
}

func TestInitQuotesOddNames(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Empty(t)
	db.Exec(t, `CREATE SCHEMA "a.b"; CREATE TABLE "x: #${HOME}" (id int); CREATE TABLE "a.b"."x: #${HOME}" ("E-Mail" text); CREATE TABLE "q""`+"\n"+`, !" (phone text)`)
	newUser(t)
	check(t, setup.Init{URL: db.URL(), Target: setup.Source{Config: "odd.yaml"}}.Run(t.Context(), io.Discard))
	cfg, err := config.Load("odd.yaml")
	check(t, err)
	want := []policy.SensitiveRule{
		{Column: policy.ColumnPattern{Schema: "a.b", Table: "x: #${HOME}", Column: "E-Mail"}, Mask: policy.Pseudonym},
		{Column: policy.ColumnPattern{Table: "q*** *", Column: "phone"}, Mask: policy.Redact},
	}
	if got := cfg.Connections[0].Sensitive; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestInitWithAWrongPasswordWritesNothing(t *testing.T) {
	testdb.Each(t, engines, func(t *testing.T, server *testdb.Server) {
		db := server.Shop()
		home, _ := newUser(t)
		_, password := db.Login()
		err := setup.Init{URL: strings.Replace(db.URL(), ":"+password+"@", ":hunter2@", 1)}.Run(t.Context(), io.Discard)
		wantText(t, err, "cannot read the database")
		if _, statErr := os.Stat(home); statErr == nil || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("it left files, or printed the password: %v", err)
		}
	})
}

func TestABareURL(t *testing.T) {
	testdb.Each(t, engines, func(t *testing.T, server *testdb.Server) {
		db := newClinic(t, server)
		newUser(t)
		for access, want := range map[setup.Access]string{
			{}:                                  "confirm deny",
			{ReadOnly: true}:                    "read_only deny",
			{SafeMode: true}:                    "strict deny",
			{AllowDrop: true}:                   "confirm ask",
			{AllowWrite: true, AllowDrop: true}: "write ask",
		} {
			cfg, role, err := setup.ForAgent(t.Context(), setup.Agent{URL: db.URL(), Access: access}, quiet)
			check(t, err)
			grant := role.On(db.Name)
			wantText(t, fmt.Sprintf("%s %s", grant.Mode, grant.Decide(policy.Destructive)), want)
			if cfg.MCP.Listen != "" || cfg.Connections[0].Listen != "" {
				t.Error("a bare URL should open no port")
			}
		}
	})
}
