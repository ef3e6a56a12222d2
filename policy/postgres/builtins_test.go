package postgres

import (
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/testdb"
)

const inSystemSchemas = `IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)`

// isSupportFunction picks the rows of pg_proc that exist for the server to call.
const isSupportFunction = `(
	oid IN (SELECT unnest(ARRAY[typinput, typoutput, typreceive, typsend, typmodin, typmodout]::oid[]) FROM pg_type)
	OR oid IN (SELECT amproc::oid FROM pg_amproc)
	OR proargtypes::oid[] && ARRAY['internal'::regtype, 'cstring'::regtype]::oid[]
	OR prorettype::regtype::text ~ 'internal|handler|trigger'
	OR coalesce(obj_description(oid, 'pg_proc'), '') ~ '^aggregate (transition|inverse|combine|final)')`

func systemFunctions(t *testing.T, server *testdb.Server, condition string) []string {
	t.Helper()
	rows := server.Shop().Rows(t, `SELECT DISTINCT proname FROM pg_proc WHERE pronamespace `+inSystemSchemas+` AND (`+condition+`)`)
	if len(rows) == 0 {
		t.Fatalf("no function has %s", condition)
	}
	return slices.Concat(rows...)
}

func TestEveryFunctionOfTheServerIsListedOrIsItsOwnSupport(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		for _, name := range systemFunctions(t, server, "NOT "+isSupportFunction) {
			if functionList().About(name) == "" {
				t.Errorf("%s is neither allowed nor denied for a reason", name)
			}
		}
	})
}

func TestAggregatesWindowsOperatorsAndCastsAreAllowed(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		for _, name := range systemFunctions(t, server,
			`prokind IN ('a', 'w') OR oid IN (SELECT oprcode::oid FROM pg_operator UNION SELECT castfunc FROM pg_cast)`) {
			if builtinFunction(name) == policy.Denied {
				t.Errorf("%s is denied: it %s", name, deniedBecause(name))
			}
		}
	})
}

func TestFunctionsThatTheServerGuardsOrThatHaveEffectsAreNotHarmless(t *testing.T) {
	volatileButHarmless := strings.Fields(`array_sample array_shuffle bernoulli clock_timestamp current_query currval
		gen_random_uuid lastval pg_advisory_unlock_all pg_current_wal_flush_lsn pg_current_wal_insert_lsn pg_current_wal_lsn
		pg_is_in_recovery pg_jit_available pg_last_wal_receive_lsn pg_last_wal_replay_lsn pg_last_xact_replay_timestamp pg_sleep
		pg_sleep_for pg_sleep_until pg_xact_status random random_normal setseed system timeofday txid_status uuidv4 uuidv7`)
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		for _, name := range systemFunctions(t, server, `NOT has_function_privilege('public', oid, 'execute')`) {
			if builtinFunction(name) != policy.Denied {
				t.Errorf("%s is allowed, though the server keeps it from ordinary users", name)
			}
		}
		for _, name := range systemFunctions(t, server, `provolatile = 'v'`) {
			if builtinFunction(name) == policy.Harmless && !slices.Contains(volatileButHarmless, name) {
				t.Errorf("%s is volatile and listed as harmless", name)
			}
		}
	})
}

func TestEverySystemRelationIsListed(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		for _, row := range server.Shop().Rows(t, `SELECT relnamespace::regnamespace, relname, has_table_privilege('public', oid, 'select')
			FROM pg_class WHERE relkind IN ('r', 'v') AND relnamespace `+inSystemSchemas) {
			schema, name, public := row[0], row[1], row[2] == "t"
			if relationList().About(qualifyBuiltin(schema, name)) == "" {
				t.Errorf("%s.%s is neither allowed nor denied for a reason", schema, name)
			}
			// These only describe the schema, but the SQL standard gives no grant on them.
			ungranted := schema == "information_schema" && (name == "sql_parts" || name == "transforms")
			if !public && !ungranted && builtinRelation(schema, name) != policy.Denied {
				t.Errorf("%s.%s is allowed, though the server keeps it from ordinary users", schema, name)
			}
		}
	})
}

func TestDeniedFunctionsSayWhy(t *testing.T) {
	for name, want := range map[string]string{
		"query_to_xml_and_xmlschema": "runs SQL", "ts_stat": "runs SQL", "ts_rewrite": "runs SQL",
		"table_to_xml": "given by name", "currtid2": "given by name", "pg_ls_dir": "files", "lo_import": "large objects",
		"pg_terminate_backend": "signals", "pg_try_advisory_lock": "locks", "nextval": "sequence",
		"pg_get_functiondef": "body", "pg_stat_get_activity": "sessions", "domain_in": "internal", "pg_read_*x": "files",
		"added_in_a_later_release": "not known",
	} {
		if builtinFunction(name) != policy.Denied || !strings.Contains(deniedBecause(name), want) {
			t.Errorf("%s: access %d because it %s; want it denied with %q", name, builtinFunction(name), deniedBecause(name), want)
		}
	}
}

func TestRelationsThatShowSecretsAreDenied(t *testing.T) {
	for qualified, want := range map[string]policy.Access{
		"pg_catalog.pg_class":                     policy.CatalogOnly,
		"information_schema.columns":              policy.CatalogOnly,
		"pg_catalog.pg_timezone_names":            policy.Harmless,
		"pg_catalog.pg_stats":                     policy.Denied,
		"pg_catalog.pg_stat_activity":             policy.Denied,
		"pg_catalog.pg_user_mappings":             policy.Denied,
		"pg_catalog.pg_foreign_server":            policy.Denied,
		"information_schema.user_mapping_options": policy.Denied,
		"pg_toast.pg_toast_2619":                  policy.Denied,
		"public.pg_class":                         policy.Denied,
	} {
		schema, name, _ := strings.Cut(qualified, ".")
		if got := builtinRelation(schema, name); got != want {
			t.Errorf("%s: access %d, want %d", qualified, got, want)
		}
	}
}
