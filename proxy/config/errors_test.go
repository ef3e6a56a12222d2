package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/proxy/config"
)

// withConnectionKey puts the key on line 4.
func withConnectionKey(line string) string {
	return strings.Replace(base, "    sensitive:", "    "+line+"\n    sensitive:", 1)
}

func wantProblem(t *testing.T, text string, line int, message string) {
	t.Helper()
	_, err := config.Parse("sqlward.yaml", []byte(text))
	got := fmt.Sprint(err)
	if !strings.HasPrefix(got, fmt.Sprintf("sqlward.yaml:%d: ", line)) || !strings.Contains(got, message) {
		t.Errorf("got %s\nwant %q on line %d", got, message, line)
	}
	if strings.Contains(got, "hunter2") {
		t.Errorf("the error quotes a secret: %s", got)
	}
}

func TestProblemsInARole(t *testing.T) {
	for _, c := range []struct {
		keys    string
		line    int
		message string
	}{
		{"mode: readonly", 8, `roles.analyst.mode: unknown value "readonly"; did you mean "read_only"?`},
		{"mode:", 8, "the value is missing"},
		{"mode: [write]", 8, "expected a single value"},
		{"Mode: write", 8, `did you mean "mode"?`},
		{"mode: strict\nmode: write", 9, "given twice, first on line 8"},
		{"catalog: maybe", 8, "neither true nor false"},
		{"statements: {other: allow}", 8, "never allow"},
		{"statements: {select: allow}", 8, `unknown key "select"`},
		{"statements: {insert: allow}\nmode: strict", 8, "a strict role only reads"},
		{"limits: {rows: 0}", 8, "above zero"},
		{"limits: {rows: -1}", 8, "above zero"},
		{"limits: {rows: 1.9}", 8, "whole number"},
		{"limits: {rows: 010}", 8, "whole number"},
		{"limits: {rows: 1,000}", 8, `unknown key "000"`},
		{"limits: {rows: 99999999999999999999}", 8, "too large"},
		{"limits: {rows: }", 8, "missing"},
		{"limits: {rows_per_day: 5}", 8, "unknown key"},
		{"limits: {time: 10}", 8, "with its unit"},
		{"limits: {time: 0s}", 8, "from 1ms"},
		{"limits: {time: 500us}", 8, "from 1ms"},
		{"limits: {idle_transaction: -5s}", 8, "from 1ms"},
		{"limits: {bytes: 8M}", 8, "the units are"},
		{"limits: {bytes: 0}", 8, "above zero"},
		{"limits: {bytes: 1.000kB}", 8, "not a size"},
		{"limits: {<<: {rowz: 1}}", 8, `did you mean "rows"?`},
		{"limits: {<<: 5}", 8, "takes the *alias"},
		{"limits: {rows: ${ROWS}}", 8, `around "${NAME}"`},
		{"tables: [orders]", 8, "tables: {shop: [orders]}"},
		{"tables: {shpo: [orders]}", 8, `no connection is named "shpo"; did you mean "shop"?`},
		{"tables: {shop: [a.b.c.d]}", 8, "write it as table"},
		{"tables: {shop: [orders, ~]}", 8, "missing"},
		{`tables: {shop: ["!vault"]}`, 8, "only excludes"},
		{`tables: {shop: ["*", !vault]}`, 8, "put quotes"},
		{`tables: {shop: ["*", !vault, orders]}`, 8, "put quotes"},
		{"tables:\n  shop:\n    - '*'\n    - !vault", 11, "put quotes"},
		{"tables:\n  shop:\n    - '*'\n    - ! vault", 11, "put quotes"},
		{"tables:\n  shop: [*]", 9, "put quotes"},
		{"tables: {shop: ['*', “!vault”]}", 8, "curly quote"},
		{"tables: {shop: ['*', '!vault\u200b']}", 8, "invisible"},
		{"tables: {shop: ['*', '!vault, keys']}", 8, "several names"},
		{"tables:\n  shop:\n    - a\n      - b", 10, "line up their dashes"},
		{"reveal: ['*.*', '!customers.ssn']", 8, "excludes only under tables"},
		{"reveal: [ssn]", 8, "write it as table.column"},
		{"functions: ['with_tax(numeric)']", 8, "no arguments"},
		{"tables: {shop: '*'}\nmatch: [customers.ssn]", 9, "not among the pseudonym columns"},
		{"tables: {shop: '*'}\nmatch: [customers.emial]", 9, `did you mean "customers.email"?`},
		{"match: [customers.email]", 8, "not among the pseudonym columns"},
	} {
		t.Run(c.keys, func(t *testing.T) { wantProblem(t, withRoleKeys(c.keys), c.line, c.message) })
	}
}

func TestMatchTakesPatterns(t *testing.T) {
	cfg := parse(t, withRoleKeys("match: ['*.email', orders.contact_email, public.Customers.email]\ntables: {shop: '*'}"))
	wantEqual(t, len(cfg.Roles[0].On("shop").Match), 3)
}

func TestProblemsInTheFile(t *testing.T) {
	t.Setenv("EMPTY", "")
	secret := func(text string) string { return strings.Replace(base, "secret: hunter2", text, 1) }
	for name, c := range map[string]struct {
		text    string
		line    int
		message string
	}{
		"empty":             {"# nothing\n", 1, "no connections"},
		"no roles":          {strings.Split(base, "roles:")[0], 1, "no roles"},
		"not a mapping":     {"postgres://app:hunter2@localhost", 1, "expected keys"},
		"second document":   {base + "---\nroles: {}\n", 8, "second YAML document"},
		"tab":               {base + "\tmode: write\n", 8, "not tabs"},
		"no-break space":    {strings.Replace(base, "roles:", "roles:\u00a0", 1), 5, "no-break space"},
		"Markdown":          {"```yaml\n" + base + "```", 1, "Markdown fence"},
		"Latin-1":           {base + "# caf\xe9\n", 1, "save it as UTF-8"},
		"mistyped key":      {strings.Replace(base, "sensitive", "sensitve", 1), 4, `did you mean "sensitive"?`},
		"mistyped mask":     {strings.Replace(base, "redact", "redacted", 1), 4, `did you mean "redact"?`},
		"column twice":      {strings.Replace(base, "customers.ssn", "customers.email", 1), 4, "given twice"},
		"unquoted star":     {strings.Replace(base, `"*.contact_*"`, "*.contact", 1), 4, "put quotes"},
		"no upstream":       {strings.Replace(base, "upstream", "password", 1), 2, "needs an upstream"},
		"no secret":         {secret("mode: write"), 6, "needs a secret"},
		"empty secret":      {secret("secret: ${EMPTY}"), 7, "empty"},
		"padded secret":     {secret("secret: 'hunter2 '"), 7, "space at one end"},
		"shared secret":     {base + "  other:\n    secret: hunter2\n", 9, `"analyst" has the same secret`},
		"secret like alias": {secret("secret: *hunter2"), 7, "put quotes"},
		"secret like tag":   {secret("secret: !hunter2"), 7, "put quotes"},
		"no space":          {base + "  other: {secret:hunter2}\n", 8, `a colon and a space after "secret"`},
		"unset variable":    {secret("secret: ${SQLWARD_UNSET}"), 7, "SQLWARD_UNSET is not set"},
		"shell default":     {secret("secret: ${A:-hunter2}"), 7, "write ${NAME}"},
		"unclosed variable": {secret("secret: ${hunter2"), 7, "write ${NAME}"},
		"missing file":      {secret("secret: ${file:nowhere}"), 7, "no such file"},
		"role name":         {strings.Replace(base, "analyst", "an analyst", 1), 6, "may hold only"},
		"bad port":          {withConnectionKey("listen: localhost:99999"), 4, "host:port"},
		"port twice":        {withConnectionKey("listen: 6432") + "mcp: {listen: '127.0.0.1:6432'}", 9, "connections.shop.listen has the same address"},
		"two passwords":     {withConnectionKey("password: hunter2\n    password_command: pwd"), 2, "keep one"},
		"empty command":     {withConnectionKey("password_command: []"), 4, "the list is empty"},
	} {
		t.Run(name, func(t *testing.T) { wantProblem(t, c.text, c.line, c.message) })
	}
}

func TestAllProblemsComeAtOnceInOrder(t *testing.T) {
	_, err := config.Parse("a.yaml", []byte(withRoleKeys("mode: wirte\nlimit: {}")+"state-dir: x\n"))
	wantEqual(t, fmt.Sprint(err), `a.yaml:8: roles.analyst.mode: unknown value "wirte"; did you mean "write"?
a.yaml:9: roles.analyst: unknown key "limit"; did you mean "limits"?
a.yaml:10: unknown key "state-dir"; did you mean "state_dir"?`)
}
