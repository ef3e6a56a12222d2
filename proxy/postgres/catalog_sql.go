package postgres

// The queries that load a catalog. They work on PostgreSQL 14 to 18, for any account.
// An object whose number is below 16384 came with the server.
const (
	catalogSessionSQL = `SELECT pg_catalog.current_database(), current_user, pg_catalog.getdatabaseencoding()`
	catalogPathSQL    = `SELECT * FROM pg_catalog.unnest(pg_catalog.current_schemas(false))`

	// With no search path, no user's function can stand in for a built-in one, and definitions are printed fully qualified.
	catalogSettingsSQL = `
SET LOCAL search_path = ''; SET LOCAL standard_conforming_strings = on; SET LOCAL client_encoding = 'UTF8';
SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL lock_timeout = '2s'`

	catalogLasting = `n.nspname !~ '^pg_(toast_)?temp_'`

	catalogSchemasSQL = `SELECT nspname FROM pg_namespace n WHERE has_schema_privilege(oid, 'USAGE') AND ` + catalogLasting

	// An extension's function is trusted if it is immutable, or is compiled code behind an operator or cast and has
	// no effects. The functions of the extensions named here read only their own dictionaries and random numbers.
	catalogFunctionsSQL = `
SELECT p.oid, n.nspname, p.proname,
       CASE WHEN p.oid < 16384 THEN 'built in'
            WHEN e.oid IS NULL THEN 'user'
            WHEN p.provolatile = 'i' OR e.extname IN ('unaccent', 'uuid-ossp')
              OR p.provolatile = 's' AND l.lanname = 'c'
                 AND p.oid IN (SELECT oprcode::oid FROM pg_operator UNION ALL SELECT castfunc FROM pg_cast) THEN 'extension' END,
       p.pronargdefaults, p.provariadic <> 0, p.prorettype, p.proargtypes
FROM pg_proc p
JOIN pg_namespace n ON n.oid = p.pronamespace
JOIN pg_language l ON l.oid = p.prolang
LEFT JOIN pg_depend d ON d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'
LEFT JOIN pg_extension e ON e.oid = d.refobjid
WHERE p.prokind <> 'p' AND ` + catalogLasting

	// A lone output parameter names the column only if it has a name, and is sure to be one column.
	catalogOutputsSQL = `
SELECT p.oid, a.name, a.type
FROM pg_proc p
JOIN pg_type t ON t.oid = p.prorettype,
     unnest(p.proallargtypes, p.proargmodes, p.proargnames) WITH ORDINALITY AS a (type, mode, name, place)
WHERE p.proargmodes IS NOT NULL AND a.mode IN ('o', 'b', 't')
  AND (p.prorettype = 'record'::regtype AND a.type <> 'record'::regtype OR t.typtype <> 'p' AND a.name <> '')
ORDER BY p.oid, a.place`

	catalogOperatorsSQL = `
SELECT n.nspname, o.oprname, o.oprleft, o.oprright, p.oid, o.oid < 16384, p.provolatile = 'i'
FROM pg_operator o JOIN pg_namespace n ON n.oid = o.oprnamespace JOIN pg_proc p ON p.oid = o.oprcode
WHERE ` + catalogLasting

	catalogCastsSQL = `
SELECT c.castsource, c.casttarget, c.castcontext = 'i', c.castcontext = 'a', c.castfunc, c.oid < 16384, p.provolatile = 'i'
FROM pg_cast c LEFT JOIN pg_proc p ON p.oid = c.castfunc`

	catalogTypesSQL = `
SELECT t.oid, n.nspname, t.typname,
       CASE WHEN t.oid < 16384 THEN 'built in'
            WHEN t.oid IN (SELECT objid FROM pg_depend WHERE classid = 'pg_type'::regclass AND deptype = 'e') THEN 'extension' END,
       t.typbasetype, coalesce(r.rngsubtype, m.rngtypid, CASE WHEN t.typlen = -1 THEN t.typelem END), t.typarray, t.typtype
FROM pg_type t
JOIN pg_namespace n ON n.oid = t.typnamespace
LEFT JOIN pg_range r ON r.rngtypid = t.oid
LEFT JOIN pg_range m ON m.rngmultitypid = t.oid
WHERE ` + catalogLasting

	catalogEnumsSQL = `SELECT enumtypid, enumlabel FROM pg_enum ORDER BY enumtypid, enumsortorder`

	// A domain's constraint can call a function, use an operator, or cast to another domain.
	catalogTypeChecksSQL = `
WITH RECURSIVE uses (type, class, object) AS (
  SELECT oid, 'pg_type'::regclass::oid, oid FROM pg_type WHERE typtype = 'd' AND oid >= 16384
  UNION
  SELECT u.type, d.refclassid, d.refobjid
  FROM uses u
  JOIN pg_constraint c ON u.class = 'pg_type'::regclass AND c.contypid = u.object
  JOIN pg_depend d ON d.classid = 'pg_constraint'::regclass AND d.objid = c.oid
)
SELECT type, object FROM uses WHERE class = 'pg_proc'::regclass
UNION SELECT u.type, o.oprcode FROM uses u JOIN pg_operator o ON u.class = 'pg_operator'::regclass AND o.oid = u.object
UNION SELECT rngtypid, unnest(ARRAY[rngcanonical, rngsubdiff]::oid[]) FROM pg_range`

	// The server waits for these relations before it prints a view, generated column or computed index of theirs.
	catalogLocked = `
SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL AND pid IS DISTINCT FROM pg_backend_pid()
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

	catalogLockedViews = `
SELECT w.ev_class FROM pg_rewrite w JOIN pg_depend u ON u.classid = 'pg_rewrite'::regclass AND u.objid = w.oid
WHERE u.refclassid = 'pg_class'::regclass AND u.refobjid IN (` + catalogLocked + `)`

	// A table that neither ANALYZE nor the statistics have seen yet is sized by its file, unless that would wait for a lock.
	catalogRowEstimate = `
       CASE WHEN c.relkind NOT IN ('r', 'm', 'f') THEN 0
            WHEN c.reltuples > 0 OR pg_stat_get_live_tuples(c.oid) > 0 THEN greatest(c.reltuples, pg_stat_get_live_tuples(c.oid))::int8
            WHEN c.oid IN (` + catalogLocked + `) THEN 0
            ELSE coalesce(pg_relation_size(c.oid), 0) / (28 + 4 * c.relnatts) END`

	// An extension's pg_ views, such as pg_stat_statements, show the server's insides as the system catalogs do.
	catalogRelationsSQL = `
SELECT c.oid, n.nspname, c.relname, c.relkind,
       c.oid < 16384 OR n.nspname IN ('pg_catalog', 'information_schema')
         OR c.relname ~ '^pg_' AND c.oid IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e'),` +
		catalogRowEstimate + `,
       c.reltype,
       c.oid IN (SELECT tgrelid FROM pg_trigger WHERE NOT tgisinternal UNION ALL SELECT ev_class FROM pg_rewrite WHERE ev_type <> '1'),
       d.description,
       CASE WHEN c.relkind IN ('v', 'm') AND c.oid >= 16384 AND c.oid NOT IN (` + catalogLockedViews + `) THEN pg_get_viewdef(c.oid) END,
       c.relnatts
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_description d ON d.classoid = 'pg_class'::regclass AND d.objoid = c.oid AND d.objsubid = 0
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm', 'S', 'c') AND ` + catalogLasting

	catalogColumnsSQL = `
SELECT a.attrelid, a.attnum, a.attname, a.atttypid, format_type(a.atttypid, a.atttypmod), NOT a.attnotnull,
       CASE WHEN a.attidentity = 'a' THEN 'generated always as identity' WHEN a.attidentity = 'd' THEN 'generated by default as identity'
            WHEN a.attgenerated = '' THEN pg_get_expr(e.adbin, 0)
            WHEN a.attrelid NOT IN (` + catalogLocked + `) THEN pg_get_expr(e.adbin, a.attrelid) END,
       d.description
FROM pg_attribute a
LEFT JOIN pg_attrdef e ON e.adrelid = a.attrelid AND e.adnum = a.attnum
LEFT JOIN pg_description d ON d.classoid = 'pg_class'::regclass AND d.objoid = a.attrelid AND d.objsubid = a.attnum
WHERE a.attnum > 0 AND NOT a.attisdropped AND a.attrelid NOT IN (` + catalogTemporary + `)
ORDER BY a.attrelid, a.attnum`

	catalogTemporary = `SELECT oid FROM pg_class WHERE relpersistence = 't'`

	catalogGeneratedSQL = `
SELECT e.adrelid, e.adnum, e.adbin
FROM pg_attrdef e JOIN pg_attribute a ON a.attrelid = e.adrelid AND a.attnum = e.adnum
WHERE a.attgenerated <> '' AND NOT a.attisdropped`

	catalogParentsSQL       = `SELECT inhrelid, inhparent FROM pg_inherits ORDER BY inhrelid, inhseqno`
	catalogPartitionKeysSQL = `SELECT partrelid, partattrs, partexprs FROM pg_partitioned_table`
	catalogChecksSQL        = `SELECT conrelid, conbin FROM pg_constraint WHERE contype = 'c'`

	// The copies that the server makes of a key for each partition are left out.
	catalogForeignKeysSQL = `
SELECT conrelid, confrelid, conname, conkey, confkey, confdeltype, confupdtype
FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 ORDER BY conname`

	catalogIndexesSQL = `
SELECT i.indrelid, c.relname, m.amname, i.indisunique, i.indpred IS NOT NULL, i.indisprimary, i.indimmediate, i.indisvalid, i.indisexclusion,
       array_to_string((i.indkey::int2[])[0:i.indnkeyatts - 1], ' '), i.indexprs, i.indpred,
       CASE WHEN i.indexprs IS NOT NULL AND i.indrelid NOT IN (` + catalogLocked + `) THEN
         (SELECT json_agg(pg_get_indexdef(i.indexrelid, k, true) ORDER BY k) FROM generate_series(1, i.indnkeyatts) k) END
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam
WHERE c.relpersistence <> 't'
ORDER BY c.relname`

	catalogOwnersSQL = `
SELECT objid, refobjid, refobjsubid FROM pg_depend
WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i') AND refobjsubid > 0
  AND objid IN (SELECT seqrelid FROM pg_sequence)`

	// A relation takes its types, sequences and indexes with it, and so whatever depends on those.
	catalogDependentsSQL = `
WITH parts (relation, class, object) AS (
  SELECT oid, tableoid, oid FROM pg_class WHERE oid >= 16384
  UNION ALL SELECT typrelid, tableoid, unnest(ARRAY[oid, typarray]) FROM pg_type WHERE typrelid >= 16384
  UNION ALL SELECT refobjid, classid, objid FROM pg_depend
            WHERE refclassid = 'pg_class'::regclass AND refobjid >= 16384 AND deptype IN ('a', 'i') AND objid >= 16384
)
SELECT DISTINCT p.relation
FROM parts p
JOIN pg_depend d ON d.refclassid = p.class AND d.refobjid = p.object AND d.deptype = 'n'
LEFT JOIN pg_constraint c ON d.classid = 'pg_constraint'::regclass AND c.oid = d.objid AND (c.contype = 'f' OR c.conrelid = p.relation)
LEFT JOIN pg_attrdef a ON d.classid = 'pg_attrdef'::regclass AND a.oid = d.objid AND a.adrelid = p.relation
LEFT JOIN pg_rewrite w ON d.classid = 'pg_rewrite'::regclass AND w.oid = d.objid AND w.ev_class = p.relation AND w.ev_type = '1'
WHERE num_nonnulls(c.oid, a.oid, w.oid) = 0`
)
