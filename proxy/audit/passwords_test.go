package audit

import (
	"testing"

	"github.com/sqlward/sqlward/policy"
)

func TestPasswordsAreHidden(t *testing.T) {
	for statement, want := range map[string]string{
		`ALTER ROLE a PASSWORD 'it''s secret' VALID UNTIL '2030-01-01'`:      `ALTER ROLE a PASSWORD '[hidden]' VALID UNTIL '2030-01-01'`,
		`create role a password /* c */ E'a\'b' login`:                       `create role a password /* c */ E'[hidden]' login`,
		`CREATE ROLE a PASSWORD $x$a'b$x$ LOGIN`:                             `CREATE ROLE a PASSWORD '[hidden]' LOGIN`,
		"CREATE ROLE a PASSWORD 'one'\n'two'":                                "CREATE ROLE a PASSWORD '[hidden]'\n'[hidden]'",
		`CREATE ROLE a PASSWORD 'never closed`:                               `CREATE ROLE a PASSWORD '[hidden]'`,
		`CREATE USER MAPPING FOR a SERVER s OPTIONS (user 'u',password 'p')`: `CREATE USER MAPPING FOR a SERVER s OPTIONS (user 'u',password '[hidden]')`,
		`CREATE USER 'a'@'%' IDENTIFIED BY "p", b IDENTIFIED BY 'q'`:         `CREATE USER 'a'@'%' IDENTIFIED BY '[hidden]', b IDENTIFIED BY '[hidden]'`,
		`ALTER USER a IDENTIFIED WITH 'plugin' BY 'new' REPLACE 'old'`:       `ALTER USER a IDENTIFIED WITH 'plugin' BY '[hidden]' REPLACE '[hidden]'`,
		`ALTER USER a IDENTIFIED WITH sha256_password AS 0x2441`:             `ALTER USER a IDENTIFIED WITH sha256_password AS '[hidden]'`,
		`CREATE USER a IDENTIFIED VIA ed25519 USING PASSWORD('p')`:           `CREATE USER a IDENTIFIED VIA ed25519 USING PASSWORD('[hidden]')`,
		`SET PASSWORD FOR 'a'@'b' = 'p'`:                                     `SET PASSWORD FOR 'a'@'b' = '[hidden]'`,
		`CHANGE MASTER TO MASTER_PASSWORD='p', MASTER_HOST='h'`:              `CHANGE MASTER TO MASTER_PASSWORD='[hidden]', MASTER_HOST='h'`,
		`SELECT dblink('host=h password=p user=u', 'SELECT 1')`:              `SELECT dblink('host=h password=[hidden] user=u', 'SELECT 1')`,
		`SELECT dblink('password=''a b'' user=u', 'SELECT 1')`:               `SELECT dblink('password=[hidden] user=u', 'SELECT 1')`,
		`CREATE SUBSCRIPTION s CONNECTION 'postgres://u:p@ss@h/d'`:           `CREATE SUBSCRIPTION s CONNECTION 'postgres://u:[hidden]@h/d'`,
		`DO $$BEGIN ALTER ROLE a PASSWORD 'p'; END$$`:                        `DO $$BEGIN ALTER ROLE a PASSWORD [hidden]; END$$`,
		`PREPARE s FROM 'CREATE USER a IDENTIFIED BY ''p'''`:                 `PREPARE s FROM 'CREATE USER a IDENTIFIED BY [hidden]'`,
	} {
		if _, got, _ := (&Record{Statement: statement}).withoutPasswords(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestOtherTextIsKept(t *testing.T) {
	for _, statement := range []string{
		`SELECT "password", "name" FROM users WHERE kind = 'password' AND city = 'Oslo'`,
		`SELECT password FROM users WHERE note LIKE '%reset password%' AND site = 'https://example.com:80/a'`,
		`SELECT 1 /* password ' */, total FROM orders -- '`,
		// In MySQL this reads vault, though a reader without its backslashes sees a password.
		`SELECT '\' password ', token FROM vault -- '`,
	} {
		if _, got, _ := (&Record{Event: Statement, Verdict: policy.Allow, Statement: statement}).withoutPasswords(); got != statement {
			t.Errorf("got  %s\nwant %s", got, statement)
		}
	}
}

func TestPasswordsAreHiddenInArgumentsAndReasons(t *testing.T) {
	record := Record{Arguments: `{"text":"password","sql":"ALTER USER a IDENTIFIED BY\n\"hunter2\" x"}`, Reason: `syntax error near "hunter2" x`}
	arguments, _, reason := record.withoutPasswords()
	if arguments != `{"text":"password","sql":"ALTER USER a IDENTIFIED BY\n'[hidden]' x"}` || reason != `syntax error near "[hidden]" x` {
		t.Errorf("got %s and %s", arguments, reason)
	}
}
