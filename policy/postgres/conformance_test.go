package postgres_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestVerdictsOfTheConformanceCases(t *testing.T) {
	w, roles := shop(t), catalogs.ShopRoles(t)
	for _, c := range conformance.PostgresCases(t) {
		t.Run(c.ID, func(t *testing.T) {
			judge := w.schema.For(roles[c.Role])
			v := judge.Judge(catalogs.WithParams(c.SQL, c.Args...))
			if len(v.Steps) == 1 && v.Steps[0].Op == policy.OpFetch {
				v = judge.Judge(catalogs.WithParams(lastDeclare(judge, c.Before)))
			}
			if !catalogs.Meets(v, c) {
				t.Errorf("got %s (%v), want %s %v %v", catalogs.Outcome(v), v.Refusal, c.Expect, c.Masked, c.Codes)
			}
		})
	}
}

func lastDeclare(judge *policy.Judge, statements []string) string {
	for _, sql := range slices.Backward(statements) {
		if steps := judge.Judge(catalogs.WithParams(sql)).Steps; len(steps) == 1 && steps[0].Op == policy.OpDeclare {
			return sql
		}
	}
	return ""
}

// The server's own views are a large body of SQL that was not written with sqlward in mind.
func TestTheServersOwnViewsAreTraced(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		db := server.Shop()
		catalog := newWorld(t, db).schema.For(&policy.Role{}).Catalog()
		definitions := map[string]string{}
		for _, row := range db.Rows(t, `SET search_path = ''; SELECT schemaname || '.' || viewname, definition FROM pg_views`) {
			definitions[row[0]] = row[1]
		}
		if len(definitions) < 130 {
			t.Fatalf("found only %d views", len(definitions))
		}
		for _, relation := range catalog.Relations {
			if relation.Kind == policy.View {
				relation.System, relation.Definition = false, definitions[relation.QualifiedName()]
			}
		}
		for _, problem := range policy.NewSchema(postgres.Dialect{}, catalog, nil).Problems() {
			t.Error(problem)
		}
	})
}

// echoedQuery is how psql -E prints each query of its own.
var echoedQuery = regexp.MustCompile(`(?s)\*+ QUERY \*+/?\n(.*?)\n/?\*{20}`)

func TestPsqlsDescribeCommandsAreAllowed(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		psql, err := server.Kind.Client(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		args := []string{"-XE", "-o", os.DevNull, server.Shop().URL()}
		for command := range strings.SplitSeq(`d,d+ customers,d+ payments,d+ payments_old,d+ directory,d+ pay_snapshot,d+ orders_pkey,d ticket,`+
			`dt+,di+,dv+,dm+,ds+,dP+,dn+,df,da,do+,dT+,dD+,dC+,dO,dF+,dL+,dA+,db+,dd,ddp,dp,du+,dx+,dX,dy+,dRp+,l+,sv directory`, ",") {
			args = append(args, "-c", `\`+command)
		}
		out, err := psql.Command(t.Context(), args...).Output()
		queries := echoedQuery.FindAllSubmatch(out, -1)
		if err != nil || len(queries) < 80 {
			t.Fatalf("psql sent %d queries: %v", len(queries), err)
		}
		w := newWorld(t, server.Shop(), catalogs.ShopRules...)
		judge := w.schema.For(catalogs.ShopRoles(t)["analyst"])
		for _, query := range queries {
			sql := string(query[1])
			if v := judge.Judge(catalogs.WithParams(sql)); v.Decision != policy.Allow {
				t.Errorf("%s\n%v", sql, v.Refusal)
			} else {
				w.checkWithServer(t, judge, sql, v)
			}
		}
	})
}

// Whatever is allowed and means something to the server must have the columns that the verdict says.
func FuzzVerdictsAgreeWithTheServer(f *testing.F) {
	for _, c := range conformance.PostgresCases(f) {
		f.Add(c.SQL)
	}
	w := shop(f)
	judge := w.schema.For(catalogs.ShopRoles(f)["writer"])
	f.Fuzz(func(t *testing.T, sql string) {
		v := judge.Judge(policy.Request{SQL: sql})
		if v.Decision != policy.Allow || v.Kind == policy.KindHousekeeping || v.Inner != "" {
			return
		}
		if _, _, err := w.describe(t.Context(), sql); err == nil {
			w.checkWithServer(t, judge, sql, v)
		}
	})
}
