package mysql

import (
	"strings"
	"testing"
)

func TestRunningDDLIsFoundBehindAnyComment(t *testing.T) {
	long := strings.Repeat("note ", 1000)
	for text, want := range map[string]bool{
		"ALTER TABLE t ADD c int":                                     true,
		"/* " + long + " */ ALTER TABLE t ADD c int":                  true,
		"-- " + long + "\n# " + long + "\n/**/ drop table t /* a */":  true,
		strings.Repeat(" ", 500) + "RENAME TABLE a TO b":              true,
		"/*" + long + "*/ /*!50001 CREATE VIEW v AS SELECT 1 */":      true,
		"/*M! CREATE VIEW v AS SELECT 1 */ /* a */":                   true,
		"SET STATEMENT lock_wait_timeout = 1 FOR ALTER TABLE t FORCE": true,
		"/* cut off " + long:                                          true,
		"SELECT created_at FROM t":                                    false,
		"/* action=create " + long + " */ SELECT 1":                   false,
	} {
		if mayDefine(text) != want {
			t.Errorf("%.60q: want %v", text, want)
		}
	}
}
