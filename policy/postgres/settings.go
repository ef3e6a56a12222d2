package postgres

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

// freeSettings take any value: they change how values are printed, or only slow or stop the session itself.
var freeSettings = strings.Fields(`
	application_name bytea_output datestyle default_text_search_config default_transaction_deferrable
	default_transaction_isolation escape_string_warning extra_float_digits intervalstyle jit lc_monetary lc_numeric
	lc_time lock_timeout plan_cache_mode timezone timezone_abbreviations transaction_deferrable transaction_isolation
	transaction_timeout xmlbinary xmloption`)

// shownSettings may be read as well as those that may be set. Paths, commands, connection strings
// and the settings of applications and extensions are left out.
var shownSettings = strings.Fields(`
	array_nulls backslash_quote block_size checkpoint_completion_target checkpoint_timeout constraint_exclusion
	cursor_tuple_fraction data_checksums deadlock_timeout default_statistics_target default_table_access_method
	default_tablespace default_toast_compression effective_cache_size effective_io_concurrency from_collapse_limit fsync
	full_page_writes hash_mem_multiplier hot_standby huge_pages idle_session_timeout in_hot_standby integer_datetimes
	is_superuser join_collapse_limit lc_collate lc_ctype lc_messages log_min_duration_statement log_statement
	maintenance_work_mem password_encryption port quote_all_identifiers random_page_cost role row_security segment_size
	seq_page_cost server_encoding server_version server_version_num session_authorization session_replication_role
	shared_buffers ssl superuser_reserved_connections synchronous_commit temp_buffers temp_file_limit
	transform_null_equals wal_buffers wal_level work_mem`)

var shownPrefixes = strings.Fields(`autovacuum cpu_ enable_ geqo jit_ max_ min_ parallel_ track_ vacuum_`)

// A settingRule judges a value of a setting that is not free. It gives what would be allowed instead, or nothing.
type settingRule func(role *policy.Role, value string) (instead string)

var settingRules = map[string]settingRule{
	"client_encoding": func(_ *policy.Role, value string) string {
		name := notAlphanumeric.ReplaceAllString(strings.ToLower(value), "")
		return unless(name == "utf8" || name == "unicode" || name == "sqlascii", "use UTF8")
	},
	"client_min_messages": func(_ *policy.Role, value string) string {
		// The levels below these can print plans and rows.
		return unless(slices.Contains([]string{"notice", "warning", "error", "fatal", "panic"}, strings.ToLower(value)), "use notice, warning or error")
	},
	"standard_conforming_strings": func(_ *policy.Role, value string) string {
		on, _ := parseBool(value)
		return unless(on, "it must stay on; write E'…' for a string with escapes")
	},
	"statement_timeout": func(role *policy.Role, value string) string { return shortens(value, role.Limits.Time) },
	"idle_in_transaction_session_timeout": func(role *policy.Role, value string) string {
		return shortens(value, role.Limits.IdleTransaction)
	},
	"transaction_read_only":         accessMode,
	"default_transaction_read_only": accessMode,
	"search_path": func(_ *policy.Role, value string) string {
		_, ok := splitIdentifiers(value)
		return unless(ok, "give a list of schemas")
	},
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]`)

func unless(allowed bool, instead string) string {
	if allowed {
		return ""
	}
	return instead
}

func accessMode(role *policy.Role, value string) string {
	readOnly, valid := parseBool(value)
	return unless(readOnly || valid && role.MayWrite(), "role "+role.Name+" may not write without approval, so its transactions are READ ONLY")
}

// duration takes no leading zero, which the server would read as octal or round down to no limit at all.
var duration = regexp.MustCompile(`^([1-9][0-9]{0,9}(?:\.[0-9]+)?) *(|ms|s|min|h|d)$`)

var units = map[string]time.Duration{"": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour}

func shortens(value string, limit time.Duration) string {
	if limit <= 0 {
		return ""
	}
	parts := duration.FindStringSubmatch(value)
	allowed := false
	if parts != nil {
		count, _ := strconv.ParseFloat(parts[1], 64)
		allowed = count*float64(units[parts[2]]) <= float64(limit)
	}
	return unless(allowed, "it may only shorten the role's limit; give from 1 to "+strconv.FormatInt(limit.Milliseconds(), 10)+" milliseconds")
}

// Setting judges an assignment. A reset restores the proxy's own start-up value.
func (r *resolver) Setting(role *policy.Role, a policy.Assignment) policy.SettingChange {
	name := strings.ToLower(a.Name)
	rule, guarded := settingRules[name]
	instead := ""
	switch {
	case !guarded:
		instead = unless(slices.Contains(freeSettings, name),
			"only such settings as TimeZone, DateStyle, application_name, search_path and a shorter statement_timeout can be")
	case !a.Reset:
		instead = rule(role, a.Value)
	case name == "transaction_read_only":
		// Some servers reset it to off.
		instead = rule(role, "off")
	}
	if instead != "" {
		return policy.SettingChange{Refusal: policy.Refuse(policy.SettingDenied, "%.63s cannot be set to that: %s", a.Name, instead)}
	}
	switch name {
	case "search_path":
		return policy.SettingChange{Op: policy.OpSearchPath, Schemas: r.searched(a.Value)}
	case "default_transaction_read_only":
		return policy.SettingChange{Op: defaultAccess(role, a)}
	}
	return policy.SettingChange{}
}

func defaultAccess(role *policy.Role, a policy.Assignment) policy.Op {
	if a.Local {
		return policy.OpNone
	}
	if a.Reset {
		return policy.OpDefaultReset
	}
	if readOnly, _ := parseBool(a.Value); readOnly || !role.MayWrite() {
		return policy.OpDefaultReadOnly
	}
	return policy.OpDefaultReadWrite
}

// searched lists the schemas of a search path that need a grant. Those of the server's own default need none if they do not exist.
func (r *resolver) searched(setting string) []string {
	listed, _ := splitIdentifiers(setting)
	var schemas []string
	for _, schema := range listed {
		standard := schema == "$user" || schema == "public"
		if schema == "$user" {
			schema = r.catalog.User
		}
		if schema != "" && (!standard || r.schemas[schema]) {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

func (*resolver) MayShow(setting string) bool {
	name := strings.ToLower(setting)
	_, settable := settingRules[name]
	return settable || slices.Contains(freeSettings, name) || slices.Contains(shownSettings, name) ||
		!strings.Contains(name, ".") && slices.ContainsFunc(shownPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// parseBool reads a boolean as the server does: any start of one of its words that is no other's.
func parseBool(text string) (value, valid bool) {
	text = strings.ToLower(text)
	starts := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, text) })
	}
	on, off := starts("true", "yes", "on", "1"), starts("false", "no", "off", "0")
	return on && !off, on != off
}

// listEntry is one name in a list such as search_path: quoted, or up to a comma or space.
var listEntry = regexp.MustCompile(`^[\s\v]*(?:"((?:[^"]|"")*)"|([^",\s\v][^,\s\v]*))[\s\v]*(,|$)`)

func splitIdentifiers(list string) (names []string, ok bool) {
	for strings.TrimSpace(list) != "" {
		entry := listEntry.FindStringSubmatch(list)
		if entry == nil {
			return nil, false
		}
		name := strings.ReplaceAll(entry[1], `""`, `"`) + lexical.Lower(entry[2])
		names = append(names, strings.ToValidUTF8(name[:min(len(name), longestName)], ""))
		list = list[len(entry[0]):]
	}
	return names, true
}
