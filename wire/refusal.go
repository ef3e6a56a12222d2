package wire

import "fmt"

// A Code names the kind of a refusal.
type Code string

// The codes that a protocol raises itself, or gives an error number of their own.
const (
	Unparsable      Code = "unparsable"
	MultiStatement  Code = "multi_statement"
	StatementDenied Code = "statement_denied"
	WriteDenied     Code = "write_denied"
	TableDenied     Code = "table_denied"
	SettingDenied   Code = "setting_denied"
	SensitiveUse    Code = "sensitive_use"
	FunctionDenied  Code = "function_denied"
	UnknownName     Code = "unknown_name"
	NotShared       Code = "not_shared"
	FullScan        Code = "full_scan"
	RowLimit        Code = "row_limit"
	ByteLimit       Code = "byte_limit"
	TimeLimit       Code = "time_limit"
	ChangeLimit     Code = "change_limit"
	RateLimit       Code = "rate_limit"
)

// An Object is the kind of thing that an unknown name stood for.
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

// A Refusal reaches the client as an ordinary database error.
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

// Withheld replaces the text of a server's error or notice that could quote a secret.
const Withheld = "the database's message is withheld, because it could quote a value that this role may not see"

// What a client is told when a panic or the loss of the server ends its session.
const (
	Faulted        = "sqlward met a fault of its own, so it closed this session, and anything uncommitted was rolled back; its log has the details"
	ServerLost     = "sqlward lost the database, and anything uncommitted was rolled back; connect again"
	OutcomeUnknown = "sqlward lost the database during the commit, so the outcome is unknown; inspect the data before you try again"
)
