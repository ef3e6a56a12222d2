package policy

import "fmt"

// A Code names the kind of a refusal. Clients and tests match on it.
type Code string

// The codes that a client can see.
const (
	Unparsable       Code = "unparsable"
	MultiStatement   Code = "multi_statement"
	StatementDenied  Code = "statement_denied"
	WriteDenied      Code = "write_denied"
	ApprovalRequired Code = "approval_required"
	TableDenied      Code = "table_denied"
	FunctionDenied   Code = "function_denied"
	SettingDenied    Code = "setting_denied"
	SensitiveUse     Code = "sensitive_use"
	FullScan         Code = "full_scan"
	NotShared        Code = "not_shared"
	UnknownName      Code = "unknown_name"
)

// An Object is the kind of thing that an unknown name stood for. Drivers expect a different error number for each.
type Object string

// The objects that a statement can name.
const (
	ObjectTable    Object = "table"
	ObjectColumn   Object = "column"
	ObjectFunction Object = "function"
	ObjectDatabase Object = "database"
	ObjectType     Object = "type"
	ObjectPrepared Object = "prepared statement"
)

// A Refusal says why a statement will not run. Its reason names the object and what would work instead.
type Refusal struct { //nolint:errname // a refusal is the product's word for it
	Code   Code
	Reason string
	// Missing is set with UnknownName.
	Missing Object
}

// Refuse builds a refusal with a formatted reason.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Reason: fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return "sqlward: " + string(r.Code) + ": " + r.Reason }
