// Package policy judges a statement against a role and a catalog snapshot.
// It opens no socket, reads no clock and holds no engine's types.
package policy

// A Request is one statement, with the session state that its meaning depends on.
type Request struct {
	SQL string
	// SearchPath is the session's own setting, as the server shows it: PostgreSQL's search_path or
	// MySQL's current database. Empty means the catalog's default.
	SearchPath string
	// Bound says that Params holds the values that the statement will run with. Before that,
	// whatever depends on a value is let through, and the verdict has NeedsParams set.
	Bound  bool
	Params []Param
	// ParamTypes are those that a PostgreSQL client declared. Zero declares none.
	ParamTypes []uint32
	// Prepared gives the text of the session's prepared statement of that name. It may be nil.
	Prepared func(name string) (sql string, ok bool)
	// QueryOnly refuses everything but a single read that leaves no state behind in the session.
	QueryOnly bool
	// Lineage asks for each output's Inputs. Such a request must not go through a Cache.
	Lineage bool
}

// A Param is a bound value. Binary values are in the protocol's own encoding, which for a string is its text.
type Param struct {
	Value  []byte
	Null   bool
	Binary bool
}

// A Verdict is the outcome of judging a request. It is shared between sessions and never changed.
type Verdict struct {
	Decision Decision
	// Refusal is set unless the decision is Allow. With Ask, its code is ApprovalRequired.
	Refusal *Refusal
	// ByParamType says that the text would pass, and only a type in Request.ParamTypes was refused.
	ByParamType bool
	Kind        Kind
	// Steps are the effects on the session: one for each statement of the text, or none if no statement has any.
	Steps []Step
	// Actions are the changes that the statement can make.
	Actions []Action
	// Tables are the qualified names of the tables and views that it names.
	Tables []string
	// Names are the unqualified names, in lower case, of those and of any that it creates or alters along with them.
	Names []string
	// Outputs are the columns of its rows. For PREPARE, DECLARE and COPY they are those of the query inside.
	Outputs []Output
	// Masked lists, in order, the base columns behind the masked outputs.
	Masked []string
	// Unchecked says that the server decides the columns and that none can hold a secret, as with SHOW and EXPLAIN.
	Unchecked bool

	// Inner is the text of the query inside PREPARE, DECLARE, COPY or EXPLAIN ANALYZE; for COPY of a table, the equal SELECT.
	Inner string
	// Copy is set for COPY … TO STDOUT.
	Copy *CopyFormat
	// Plan is set when the rows are a plan that must be rebuilt from its safe fields.
	Plan PlanFormat
	// Keep is set for a listing, and reports whether to send the row whose first column has this value.
	Keep func(name string) bool

	// NeedsPlan says that the statement may scan more rows than the role allows, and only its plan can tell.
	NeedsPlan bool
	// NeedsParams says that the verdict holds only for the values given, or must be made again once they are.
	NeedsParams bool
	// NeedsSession says that the verdict read Request.Prepared.
	NeedsSession bool
	// RunsUserCode says that a function which is not built in can run, named or beneath a view, and so could write.
	RunsUserCode bool
	// ChangesIndirectly says that the command tag may undercount the changed rows: a modifying CTE, rule, trigger, cascade or function.
	ChangesIndirectly bool
	// PlansWrite says that it is the EXPLAIN of a write, which MySQL gives only where the write could run.
	PlansWrite bool
	// Secretive says that the server's errors and notices could quote a value that the role may not see.
	Secretive bool
	// TestsSecrets says that what the write does, or how it fails, could tell whether a value agrees with a secret.
	TestsSecrets bool

	// Inert gives, in order, the byte offsets of the literals whose values had no bearing on the verdict.
	Inert []int
	// Ranges lists the pairs of literals that bore on it only by how far apart they are.
	Ranges []KeyRange
}

// A Kind says what a statement does with data.
type Kind string

// The kinds of statement.
const (
	// KindHousekeeping reads and changes no data: settings, transaction control, PREPARE, FETCH, an empty statement.
	KindHousekeeping Kind = "housekeeping"
	KindRead         Kind = "read"
	// KindWrite includes locking reads and DDL.
	KindWrite Kind = "write"
)

// An Output is one column of a statement's rows.
type Output struct {
	Name string
	// Mask is empty for a column that is sent as it is.
	Mask Mask
	// Class is the catalog's, so that citext and a domain over text count as text. It is set with Mask.
	Class Class
	// Sources are the qualified base columns that it comes from.
	Sources []string
	// Inputs are the base columns that it is computed from, if Request.Lineage asked for them and it is computed.
	Inputs []string

	origin origin
	// direct says that origin is a table in the outermost FROM.
	direct bool
}

// A Step is one statement's effect on the session.
type Step struct {
	Op Op
	// Name is the prepared statement, cursor, database or session. With OpDeallocate and OpClose, empty means all of them.
	Name string
	// Text is this statement alone, for a protocol that sends the statements of a request one by one.
	Text string
	// Settings are those of its assignments that a protocol must follow.
	Settings []Setting
}

// A Setting is a session variable with its new value, both spelt in one way whatever the statement wrote.
type Setting struct{ Name, Value string }

// The names of the settings that a protocol must follow.
const (
	// SettingAutocommit is "0" or "1".
	SettingAutocommit = "autocommit"
	// SettingClientCharset is "utf8mb4" or "utf8mb3".
	SettingClientCharset = "client_charset"
	// SettingResultCharset is "utf8mb4", "utf8mb3", or empty to send each column in its own.
	SettingResultCharset = "result_charset"
	// SettingTimeout is in milliseconds, and never above the role's limit. With a read or a write, it holds for that statement only.
	SettingTimeout = "timeout"
)

// An Op is a kind of effect on the session.
type Op string

// The effects that a protocol must follow.
const (
	OpNone        Op = ""
	OpBegin       Op = "begin"
	OpCommit      Op = "commit"
	OpRollback    Op = "rollback"
	OpSavepoint   Op = "savepoint"
	OpRelease     Op = "release"
	OpRunDeferred Op = "run_deferred" // SET CONSTRAINTS … IMMEDIATE
	OpRollbackTo  Op = "rollback_to"
	// OpCommitChain and OpRollbackChain end a transaction and open the next like it.
	OpCommitChain   Op = "commit_chain"
	OpRollbackChain Op = "rollback_chain"
	// OpBeginReadOnly is OpBegin with READ ONLY written out.
	OpBeginReadOnly Op = "begin_read_only"
	// OpDefaultReadOnly and OpDefaultReadWrite set the access mode of the session's later transactions, and OpDefaultReset puts back that of its login.
	OpDefaultReadOnly  Op = "default_read_only"
	OpDefaultReadWrite Op = "default_read_write"
	OpDefaultReset     Op = "default_reset"
	OpPrepare          Op = "prepare"
	OpDeallocate       Op = "deallocate"
	OpDeclare          Op = "declare"
	OpDeclareHold      Op = "declare_hold"
	OpFetch            Op = "fetch" // FETCH and MOVE
	OpClose            Op = "close"
	// OpSearchPath may change how names resolve: SET, RESET or set_config of search_path, or USE.
	OpSearchPath Op = "search_path"
	OpResetAll   Op = "reset_all"
	OpDiscardAll Op = "discard_all"
	// OpSchemaChange is DDL.
	OpSchemaChange Op = "schema_change"
	// OpNextReadOnly and OpNextReadWrite set the access mode of the next transaction only.
	OpNextReadOnly  Op = "next_read_only"
	OpNextReadWrite Op = "next_read_write"
	// OpSet is any other SET on MySQL.
	OpSet Op = "set"
	// OpKillQuery stops the statement of the session whose number is Name. Only the protocol knows whose that is.
	OpKillQuery Op = "kill_query"
	// OpWarnings lists the messages of the statement before, which could quote a secret.
	OpWarnings Op = "warnings"
)

// A CopyFormat is how COPY writes rows, with every default filled in.
type CopyFormat struct {
	CSV, Binary              bool
	Header                   bool
	Delimiter, Quote, Escape byte
	Null                     string
}

// A PlanFormat is the form in which the server prints a plan.
type PlanFormat string

// The forms of plan that can be rebuilt.
const (
	PlanText PlanFormat = "text"
	PlanJSON PlanFormat = "json"
	// PlanTable is MySQL's, with a row for each table.
	PlanTable PlanFormat = "table"
)

// A Field is one column as the server describes it. PostgreSQL gives its origin by number and MySQL by name;
// a computed column has none.
type Field struct {
	TableID               uint32
	Position              int
	Schema, Table, Column string
}

// A Scan is the plan's estimate of the rows that one step reads from one table.
type Scan struct {
	Schema, Table string
	Rows          float64
}
