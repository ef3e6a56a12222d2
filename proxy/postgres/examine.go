package postgres

import (
	"context"
	"fmt"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

// Whoever gets past the proxy can also SET ROLE, so these queries count every role that the account is a member of.
const (
	examineRoles = `WITH own AS (SELECT * FROM pg_roles WHERE pg_has_role(oid, 'MEMBER')) `

	examineAccountSQL = examineRoles + `SELECT current_user, bool_or(rolsuper) FROM own`

	examineFilesSQL = examineRoles + `
SELECT rolname::text FROM own WHERE rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
UNION SELECT 'EXECUTE on ' || proname FROM pg_proc p, own
WHERE proname IN ('pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'lo_import', 'lo_export') AND p.oid < 16384
  AND has_function_privilege(own.oid, p.oid, 'EXECUTE')
ORDER BY 1`

	examinePowersSQL = examineRoles + `
SELECT DISTINCT power FROM own, LATERAL (VALUES
  (rolcreaterole, 'CREATEROLE'), (rolcreatedb, 'CREATEDB'), (rolreplication, 'REPLICATION'), (rolbypassrls, 'BYPASSRLS'),
  (rolname = 'pg_signal_backend', 'pg_signal_backend')) p (has, power)
WHERE has ORDER BY 1`

	examineRelationsSQL = examineRoles + `
SELECT c.oid, bool_or(has_any_column_privilege(own.oid, c.oid, 'SELECT')), bool_or(has_any_column_privilege(own.oid, c.oid, 'INSERT')),
       bool_or(has_any_column_privilege(own.oid, c.oid, 'UPDATE')), bool_or(has_table_privilege(own.oid, c.oid, 'DELETE')),
       bool_or(has_table_privilege(own.oid, c.oid, 'TRUNCATE')), bool_or(own.oid = c.relowner)
FROM pg_class c JOIN own ON has_schema_privilege(own.oid, c.relnamespace, 'USAGE') OR has_schema_privilege(c.relnamespace, 'USAGE')
WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'f', 'v', 'm') GROUP BY c.oid`

	examineViewsSQL = `
SELECT c.oid, option_name FROM pg_class c, pg_options_to_table(c.reloptions)
WHERE c.relkind = 'v' AND CASE WHEN option_name IN ('security_barrier', 'security_invoker') THEN option_value::bool END`

	examineRoutinesSQL = `
WITH code AS (
  SELECT p.oid, n.nspname, p.proname, p.prosecdef,
         CASE WHEN l.lanname NOT IN ('c', 'internal') THEN coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) END AS body
  FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang WHERE p.oid >= 16384)
SELECT 0::oid, nspname, proname, prosecdef, body FROM code
UNION ALL SELECT t.tgrelid, nspname, t.tgname, prosecdef, body FROM pg_trigger t JOIN code ON code.oid = t.tgfoid
  WHERE NOT t.tgisinternal AND t.tgenabled <> 'D' AND t.tgparentid = 0
UNION ALL SELECT ev_class, '', rulename, true, pg_get_ruledef(oid) FROM pg_rewrite WHERE ev_type <> '1' AND ev_class >= 16384
ORDER BY 2, 3`
)

func (i *inspector) Examine(ctx context.Context, catalog *policy.Catalog) (*engine.Examination, error) {
	byID := map[uint32]*policy.Relation{}
	for _, relation := range catalog.Relations {
		byID[relation.ID] = relation
	}
	e := &engine.Examination{
		Link: engine.LinkOf(i.conn.Conn(), i.tls), HasBarriers: true,
		Holds: map[*policy.Relation]engine.Rights{}, Invoked: map[*policy.Relation]bool{}, Barriers: map[*policy.Relation]bool{},
	}
	err := readAll(ctx, i.conn, []catalogQuery{
		{catalogSettingsSQL, nil},
		{examineAccountSQL, func(r *catalogRow) { e.Account, e.Superuser = r.text(), r.flag() }},
		{examineFilesSQL, func(r *catalogRow) { e.FileAccess = append(e.FileAccess, r.text()) }},
		{examinePowersSQL, func(r *catalogRow) { e.Powers = append(e.Powers, r.text()) }},
		{examineRelationsSQL, func(r *catalogRow) {
			relation := byID[r.oid()]
			for _, right := range []engine.Rights{engine.Read, engine.Insert, engine.Update, engine.Delete, engine.Drop, engine.Alter} {
				if r.flag() {
					e.Holds[relation] |= right
				}
			}
		}},
		{examineViewsSQL, func(r *catalogRow) {
			if view := byID[r.oid()]; r.text() == "security_barrier" {
				e.Barriers[view] = true
			} else {
				e.Invoked[view] = true
			}
		}},
		{examineRoutinesSQL, func(r *catalogRow) {
			e.Routines = append(e.Routines, &engine.Routine{Table: byID[r.oid()], Schema: r.text(), Name: r.text(), Definer: r.flag(), Body: r.text()})
		}},
	})
	if err != nil {
		return nil, fmt.Errorf("examine the account: %w", err)
	}
	return e, nil
}
