package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
)

// base is a config whose last role is open for more keys, which start on line 8.
const base = `connections:
  shop:
    upstream: postgres://app:hunter2@localhost/shop
    sensitive: {customers.email: pseudonym, customers.ssn: redact, "*.contact_*": pseudonym}
roles:
  analyst:
    secret: hunter2
`

func withRoleKeys(lines string) string {
	return base + "    " + strings.ReplaceAll(lines, "\n", "\n    ") + "\n"
}

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("sqlward.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestExampleFile(t *testing.T) {
	for _, name := range []string{"SHOP_PASSWORD", "AGENT_SECRET", "SUPPORT_SECRET", "IMPORTER_SECRET"} {
		t.Setenv(name, "value of "+name)
	}
	cfg, err := config.Load("../../configs/sqlward.yaml")
	if err != nil {
		t.Fatal(err)
	}
	stateDir, _ := filepath.Abs("../../configs/state")
	wantEqual(t, cfg.StateDir, stateDir)
	wantEqual(t, cfg.MCP.Listen, "127.0.0.1:6480")
	wantEqual(t, cfg.Connection("crm").Engine, config.MySQL)
	wantEqual(t, cfg.Connections[0].Sensitive[4], policy.SensitiveRule{Column: policy.ColumnPattern{Table: "*", Column: "password_hash"}, Mask: policy.Redact})
	wantEqual(t, cfg.Role("agent").On("shop"), &policy.Role{
		Name: "agent", Mode: policy.Confirm, Statements: map[policy.Action]policy.Decision{policy.DDL: policy.Deny},
		Tables:    []policy.TablePattern{{Schema: "*", Table: "*"}, {Table: "vault", Exclude: true}, {Schema: "internal", Table: "*", Exclude: true}},
		Functions: []string{"with_tax"},
		Match:     []policy.ColumnPattern{{Table: "customers", Column: "email"}, {Table: "orders", Column: "contact_email"}},
		Limits:    cfg.Role("support").Limits, // the example spells out the defaults
	})
	if importer := cfg.Role("importer"); importer.On("crm") != nil || importer.On("shop").Decide(policy.Insert) != policy.Allow {
		t.Error("the importer should insert on shop and have nothing on crm")
	}
}

func TestDefaults(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "/state")
	cfg := parse(t, withRoleKeys("tables: {shop: orders}"))
	wantEqual(t, cfg.StateDir, "/state/sqlward")
	wantEqual(t, cfg.Role("analyst").On("shop"), &policy.Role{
		Name: "analyst", Mode: policy.ReadOnly, Tables: []policy.TablePattern{{Table: "orders"}},
		Limits: policy.Limits{Rows: 1000, Bytes: 8 << 20, Time: 10 * time.Second, ScanRows: 1e6, ChangedRows: 1000, Connections: 20, IdleTransaction: time.Minute},
	})
	if cfg.Role("nobody") != nil || cfg.Connection("nowhere") != nil {
		t.Error("an unknown name should give nil")
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	cfg := parse(t, `
connections:
  shop: {upstream: "postgres://localhost/shop"}
roles:
  a: &a
    secret: a
    mode: write
    tables: {shop: &tables [orders]}
    limits: &limits {rows: 5, time: 1s}
  b: &b
    mode: strict
    <<: *a
    secret: b
    limits: {<<: *limits, rows: 7}
  c: {<<: [*b, *a], secret: c, tables: {shop: *tables}}
`)
	for _, name := range []string{"b", "c"} {
		role := cfg.Role(name).On("shop")
		wantEqual(t, []any{role.Mode, role.Limits.Rows, role.Limits.Time, role.Tables[0].Table}, []any{policy.Strict, int64(7), time.Second, "orders"})
	}
}

func TestValuesKeepTheirSpelling(t *testing.T) {
	for _, secret := range []string{"010", "1.90", "0x1F", "true", "2024-01-01", "1e3", "a$b", "$HOME"} {
		wantEqual(t, string(parse(t, strings.Replace(base, "secret: hunter2", "secret: "+secret, 1)).Roles[0].Secret), secret)
	}
	for text, bytes := range map[string]int64{"1024": 1024, "2kB": 2000, "1.5 MiB": 3 << 19, "1gib": 1 << 30, "1_000B": 1000} {
		wantEqual(t, parse(t, withRoleKeys("limits: {bytes: "+text+"}")).Roles[0].Limits.Bytes, bytes)
	}
	for text, address := range map[string]string{"6432": "127.0.0.1:6432", `":6432"`: "127.0.0.1:6432", `"[::1]:1"`: "[::1]:1", "0.0.0.0:80": "0.0.0.0:80"} {
		wantEqual(t, parse(t, strings.Replace(base, "secret: hunter2", "secret: sixteen-letters-", 1)+"tls: off\nmcp:\n  listen: "+text).MCP.Listen, address)
	}
}

func TestExpansion(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "secret"), []byte("\uFEFFfrom a file\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TRICKY", "x: [y] # ${OTHER}")
	t.Setenv("ROWS", "12")
	text := strings.Replace(withRoleKeys(`limits: {rows: "${ROWS}"}`), "secret: hunter2", "secret: ${file:secret}/${TRICKY}/$${PLAIN} # ${UNSET}", 1)
	file := config.File{Name: filepath.Join(dir, "sqlward.yaml"), Data: []byte(text)}
	cfg, err := config.Combine(file)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, string(cfg.Roles[0].Secret), "from a file/x: [y] # ${OTHER}/${PLAIN}")
	wantEqual(t, cfg.Roles[0].Limits.Rows, int64(12))
	wantEqual(t, file.Includes(), []string{filepath.Join(dir, "secret")})
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	text := withRoleKeys(`tables: {shop: [café, "!vault"]}`)
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, variant := range map[string]string{
		"byte order mark": "\uFEFF" + text,
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":          string(wide),
		"document marks":  "---\n" + text + "---\n",
	} {
		t.Run(name, func(t *testing.T) { wantEqual(t, parse(t, variant).Roles, parse(t, text).Roles) })
	}
}

func TestCombine(t *testing.T) {
	user := config.File{Name: "user.yaml", Data: []byte(withRoleKeys("tables: {shop: [orders]}"))}
	const workspace = "connections: {crm: {upstream: 'mysql://app@localhost/crm'}}\nroles: {analyst: {mode: write, tables: {crm: [deals]}}}"
	cfg, err := config.Combine(user, config.File{Name: "workspace.yaml", Data: []byte(workspace)})
	if err != nil {
		t.Fatal(err)
	}
	analyst := cfg.Role("analyst")
	wantEqual(t, []any{analyst.On("shop").Mode, analyst.On("crm").Mode, string(analyst.Secret)}, []any{policy.ReadOnly, policy.Write, "hunter2"})

	_, err = config.Combine(user, config.File{Name: "workspace.yaml", Data: []byte(strings.ReplaceAll(workspace, "crm", "shop"))})
	for _, want := range []string{`workspace.yaml:1: connections: another file already has a connection named "shop"`, "workspace.yaml:2:"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSecretsDoNotPrint(t *testing.T) {
	cfg := parse(t, strings.Replace(base, "postgres:", "mysql:", 1))
	encoded, err := json.Marshal([]any{cfg.Roles, cfg.Connections[0].Upstream, cfg.Connections[0].MySQL.Password})
	if err != nil {
		t.Fatal(err)
	}
	printed := string(encoded) + fmt.Sprintf("%s %[1]q %[1]d", cfg.Roles[0].Secret)
	values := []any{cfg.Roles[0], cfg.Connections[0], cfg.Connections[0].MySQL, parse(t, withConnectionKey("password: hunter2")).Connections[0]}
	printed += fmt.Sprintf(strings.Repeat("%+v", len(values)), values...) + fmt.Sprintf(strings.Repeat("%#v", len(values)), values...)
	if strings.Contains(printed, "hunter2") {
		t.Errorf("a secret shows in %s", printed)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(withRoleKeys("tables: &t {shop: ['*', '!vault']}\nlimits: {<<: {rows: 1}, time: 1s}\nmatch: customers.email"))
	f.Add("roles: &a {<<: *a, b: *a}\n--- ! x")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file:") {
			return // would read arbitrary files
		}
		cfg, err := config.Parse("fuzz.yaml", []byte(text))
		if problems, _ := errors.AsType[config.Errors](err); cfg == nil && (len(problems) == 0 || problems[0].Line < 1) {
			t.Errorf("the error has no line: %v", err)
		}
	})
}
