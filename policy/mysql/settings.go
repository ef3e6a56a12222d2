package mysql

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

const (
	readOnlySetting   = "transaction_read_only"
	foreignKeySetting = "foreign_key_checks"
)

// freeSettings take any value: they change how values are computed and printed, or only slow or stop the session itself.
var freeSettings = strings.Fields(`
	block_encryption_mode cte_max_recursion_depth default_week_format div_precision_increment group_concat_max_len
	information_schema_stats_expiry innodb_lock_wait_timeout interactive_timeout lc_time_names lock_wait_timeout
	max_join_size max_recursive_iterations net_read_timeout net_write_timeout session_track_schema
	session_track_system_variables sql_auto_is_null sql_big_selects sql_notes sql_safe_updates sql_warnings time_zone
	transaction_isolation tx_isolation wait_timeout`)

// shownSettings may be read as well as those that may be set, and include some of SHOW STATUS.
// Paths, addresses, keys and the settings of replication and plug-ins are left out, but for socket, which Rust's drivers read to log in.
var shownSettings = strings.Fields(`
	binlog_format connect_timeout default_storage_engine error_count explain_format explicit_defaults_for_timestamp
	general_log gtid_mode have_query_cache have_ssl identity in_transaction init_connect
	innodb_buffer_pool_size innodb_default_row_format innodb_file_per_table innodb_flush_log_at_trx_commit
	innodb_page_size innodb_strict_mode innodb_version join_buffer_size last_insert_id lc_messages license log_bin
	long_query_time lower_case_file_system lower_case_table_names net_buffer_length optimizer_switch performance_schema
	port protocol_version query_cache_size query_cache_type read_only server_id slow_query_log socket sort_buffer_size
	sql_quote_show_create super_read_only sync_binlog system_time_zone table_open_cache tmp_table_size tx_read_only
	unique_checks version warning_count
	connections queries questions slow_queries ssl_cipher ssl_version uptime`)

var shownPrefixes = strings.Fields(`auto_increment_ character_set_ collation_ ft_m innodb_ft_m max_ threads_ version_`)

// safeModes change what values are accepted or computed, but not how text is read.
var safeModes = strings.Fields(`
	STRICT_ALL_TABLES STRICT_TRANS_TABLES ALLOW_INVALID_DATES ERROR_FOR_DIVISION_BY_ZERO IGNORE_BAD_TABLE_OPTIONS
	IGNORE_SPACE NO_AUTO_CREATE_USER NO_AUTO_VALUE_ON_ZERO NO_DIR_IN_CREATE NO_ENGINE_SUBSTITUTION NO_FIELD_OPTIONS
	NO_KEY_OPTIONS NO_TABLE_OPTIONS NO_UNSIGNED_SUBTRACTION NO_ZERO_DATE NO_ZERO_IN_DATE ONLY_FULL_GROUP_BY
	PAD_CHAR_TO_FULL_LENGTH REAL_AS_FLOAT SIMULTANEOUS_ASSIGNMENT TIME_ROUND_FRACTIONAL TIME_TRUNCATE_FRACTIONAL TRADITIONAL`)

// SafeSQLMode keeps those of a server's modes under which it reads text as the dialect does.
func SafeSQLMode(serverMode string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(serverMode, ","), func(mode string) bool { return !isSafeMode(mode) }), ",")
}

func isSafeMode(mode string) bool {
	return slices.ContainsFunc(safeModes, func(safe string) bool { return lexical.Same(safe, mode) })
}

func allModesSafe(modes string) bool {
	return !slices.ContainsFunc(strings.Split(modes, ","), func(mode string) bool { return mode != "" && !isSafeMode(mode) })
}

// A settingRule judges a value, in lower case, of a setting that is not free.
type settingRule struct {
	// accept gives the value as a protocol would follow it.
	accept func(role *policy.Role, value string) (normal string, ok bool)
	// followed is its name for a protocol that must follow it.
	followed string
	instead  string
}

const (
	useUTF8        = "use utf8mb4"
	shortenTimeout = "it may only shorten the role's time limit, and 0 would lift it"
)

var settingRules = map[string]settingRule{
	"autocommit":               {acceptSwitch, policy.SettingAutocommit, "give 0 or 1"},
	"character_set_client":     {acceptCharset, policy.SettingClientCharset, useUTF8},
	"character_set_results":    {acceptResultCharset, policy.SettingResultCharset, useUTF8 + " or NULL"},
	"character_set_connection": {acceptCharset, "", useUTF8},
	"collation_connection":     {acceptCollation, "", "use a collation of utf8mb4"},
	"max_execution_time":       {acceptTimeout(time.Millisecond), policy.SettingTimeout, shortenTimeout},
	"max_statement_time":       {acceptTimeout(time.Second), policy.SettingTimeout, shortenTimeout},
	foreignKeySetting:          {acceptKeyChecks, "", "give 1; only a role that may run DDL can turn it off"},
	"sql_select_limit":         {acceptRowCount, "", "give at least 1, or DEFAULT"},
	"sql_mode":                 {acceptModes, "", "name each mode, and none that changes how SQL is read, such as ANSI_QUOTES or NO_BACKSLASH_ESCAPES"},
	readOnlySetting:            {acceptAccess, "", "the role may not write without approval, so its transactions are READ ONLY"},
}

func parseBool(text string) (value, valid bool) {
	text = lexical.Lower(text)
	value = text == "1" || text == "on" || text == "true"
	return value, value || text == "0" || text == "off" || text == "false"
}

func acceptSwitch(_ *policy.Role, value string) (string, bool) {
	on, valid := parseBool(value)
	if on {
		return "1", true
	}
	return "0", valid
}

func acceptKeyChecks(role *policy.Role, value string) (string, bool) {
	on, valid := parseBool(value)
	return value, on || valid && role.Decide(policy.DDL) == policy.Allow
}

func acceptAccess(role *policy.Role, value string) (string, bool) {
	readOnly, valid := parseBool(value)
	return value, readOnly || valid && role.MayWrite()
}

func acceptCharset(_ *policy.Role, value string) (string, bool) {
	if value == "utf8" {
		value = "utf8mb3"
	}
	return value, value == "utf8mb4" || value == "utf8mb3"
}

func acceptResultCharset(role *policy.Role, value string) (string, bool) {
	if value == "" {
		return "", true
	}
	return acceptCharset(role, value)
}

func acceptCollation(role *policy.Role, value string) (string, bool) {
	charset, _, _ := strings.Cut(value, "_")
	return acceptCharset(role, charset)
}

func acceptModes(_ *policy.Role, value string) (string, bool) { return value, allModesSafe(value) }

// acceptRowCount refuses 0, which would empty the proxy's own queries too.
func acceptRowCount(_ *policy.Role, value string) (string, bool) {
	count, err := strconv.ParseUint(value, 10, 64)
	return value, err == nil && count > 0
}

var plainNumber = regexp.MustCompile(`^\d{1,9}(\.\d+)?$`)

func acceptTimeout(unit time.Duration) func(*policy.Role, string) (string, bool) {
	return func(role *policy.Role, value string) (string, bool) {
		count, _ := strconv.ParseFloat(value, 64)
		ms := int64(math.Round(count * float64(unit.Milliseconds())))
		limit := role.Limits.Time.Milliseconds()
		return strconv.FormatInt(ms, 10), plainNumber.MatchString(value) && (limit <= 0 || ms >= 1 && ms <= limit)
	}
}

// longestDriverTimeout bounds a statement's own timeout where that is above the role's. The proxy stops the statement
// at the role's limit all the same, so this matters only if the proxy dies meanwhile.
const longestDriverTimeout = time.Hour

func withinRole(role *policy.Role, a policy.Assignment) string {
	seconds, err := strconv.ParseFloat(a.Value, 64)
	if limit := role.Limits.Time.Seconds(); a.Local && err == nil && limit > 0 && seconds > limit && seconds <= longestDriverTimeout.Seconds() {
		return strconv.FormatFloat(limit, 'f', -1, 64)
	}
	return a.Value
}

// Setting judges an assignment. DEFAULT is the server's global value, so it could undo the proxy's own.
func (*resolver) Setting(role *policy.Role, a policy.Assignment) policy.SettingChange {
	name := lexical.Lower(a.Name)
	if slices.Contains(freeSettings, name) || a.Reset && name == "sql_select_limit" {
		return policy.SettingChange{}
	}
	rule, guarded := settingRules[name]
	if !guarded {
		return policy.SettingChange{Refusal: policy.Refuse(policy.SettingDenied,
			"%.64s cannot be set; only such variables as time_zone, autocommit, the isolation level and a shorter timeout can be", a.Name)}
	}
	normal, ok := rule.accept(role, lexical.Lower(withinRole(role, a)))
	if !ok || a.Reset {
		return policy.SettingChange{Refusal: policy.Refuse(policy.SettingDenied, "%s cannot be set to that: %s", name, rule.instead)}
	}
	if rule.followed == "" {
		on, _ := parseBool(normal)
		return policy.SettingChange{IgnoresKeys: name == foreignKeySetting && !on}
	}
	return policy.SettingChange{Followed: []policy.Setting{{Name: rule.followed, Value: normal}}}
}

func (*resolver) MayShow(setting string) bool {
	name := lexical.Lower(setting)
	_, settable := settingRules[name]
	return settable || slices.Contains(freeSettings, name) || slices.Contains(shownSettings, name) ||
		!strings.Contains(name, ".") && slices.ContainsFunc(shownPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
