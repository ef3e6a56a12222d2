package postgres

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/testdb"
)

func wantTheLibrarysTree(t *testing.T, sql string) {
	t.Helper()
	want, wantErr := pg.Parse(sql)
	if got, err := parse(sql); (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, want) {
		t.Errorf("%.300q\n got %.900v (%v)\nwant %.900v (%v)", sql, got, err, want, wantErr)
	}
}

func FuzzTreesAreTheLibrarysOwn(f *testing.F) {
	for _, c := range conformance.PostgresCases(f) {
		f.Add(c.SQL)
	}
	f.Add("")
	f.Add("SELECT DISTINCT 0, -1, -2147483648, '', 1e9, b'', true, false, NULL, E'\\\\\"\\b\\n\\001</é😀', \"a\"\"\\\"; ; SET a = 0")
	f.Add("ALTER TABLE t ALTER 0 SET STATISTICS -1, ADD a int[] GENERATED ALWAYS AS IDENTITY (START -5 NO CYCLE); FETCH BACKWARD ALL c")
	f.Fuzz(func(t *testing.T, sql string) {
		if checkBounds(sql) == nil {
			wantTheLibrarysTree(t, sql)
		}
	})
}

func TestTheTreesOfTheServersViewsAreTheLibrarysOwn(t *testing.T) {
	for _, row := range testdb.Get(t, testdb.Postgres18).Shop().Rows(t, "SELECT definition FROM pg_views") {
		wantTheLibrarysTree(t, row[0])
	}
}

func TestAFieldThatTheTreeLacksIsAnError(t *testing.T) {
	for _, text := range []string{
		`{"stmts":[{"stmt":{"SelectStmt":{"qualifyClause":{}}}}]}`, `{"stmts":[{"stmt":{"SelectStmt":{"op":"SETOP_NEW"}}}]}`,
		`{"stmts":[{"stmt":{"NewStmt":{}}}]}`, `{"stmts":[{"stmt":`, `{"version":"17"}`,
	} {
		if _, err := readTree(text); err == nil {
			t.Errorf("%s was read", text)
		}
	}
}

// unreadFields are passed over, each for one of these reasons.
var unreadFields = slices.Concat(
	// Only the server's later analysis fills them.
	strings.Fields(`IntoClause.view_query GroupingFunc.refs XmlExpr.arg_names JsonValueExpr.formatted_expr JsonOutput.returning
		ColumnDef.cooked_default ColumnDef.identity_sequence Constraint.old_conpfeqop IndexStmt.exclude_op_names
		CommonTableExpr.ctecolnames CommonTableExpr.ctecoltypes CommonTableExpr.ctecoltypmods CommonTableExpr.ctecolcollations`),
	// They name a collation or operator class, or repeat a name that is judged elsewhere in the statement.
	strings.Fields(`CollateClause.collname ColumnDef.coll_clause IndexElem.collation IndexElem.opclass IndexElem.opclassopts
		PartitionElem.collation PartitionElem.opclass LockingClause.locked_rels Constraint.fk_del_set_cols`),
	// A statement that has them is unanalysed.
	strings.Fields(`AlterTableCmd.newowner Constraint.exclusions DropRoleStmt.roles DropOwnedStmt.roles`),
)

// The translator refuses a node that it does not know, but a field that it passes over could hide an expression or a table.
// So if its source names a node, it must name each field of it that holds nodes, or the field must be listed above.
func TestTheTranslatorReadsEveryFieldThatHoldsNodes(t *testing.T) {
	var source strings.Builder
	files, _ := filepath.Glob("*.go") // the pattern is valid
	for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		source.Write(text)
	}
	named := map[string]bool{}
	for _, match := range regexp.MustCompile(`\.(?:Get|Node_)?(\w+)`).FindAllStringSubmatch(source.String(), -1) {
		named[plainName(match[1])] = true
	}
	named["xpr"] = true // it only tags a node
	messages := pg.File_pg_query_proto.Messages()
	for i := range messages.Len() {
		node := messages.Get(i)
		for j := 0; j < node.Fields().Len() && named[plainName(string(node.Name()))] && node.Name() != "Node" && node.Name() != "Query"; j++ {
			field := node.Fields().Get(j)
			name := string(node.Name()) + "." + string(field.Name())
			if field.Kind() == protoreflect.MessageKind && !named[plainName(string(field.Name()))] && !slices.Contains(unreadFields, name) {
				t.Errorf("nothing reads %s", name)
			}
		}
	}
}

func plainName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
