package wire

import "slices"

// An Order says what a protocol must do around an allowed statement.
type Order struct {
	// Read and Write are both false for housekeeping, which touches no data.
	Read, Write bool
	// Steps are the effects on the session: one for each statement of the text, or none.
	Steps []Step
	// Inner is the query inside PREPARE, DECLARE, COPY or EXPLAIN ANALYZE.
	Inner string
	// Copy is set for COPY … TO STDOUT.
	Copy *CopyFormat
	// NeedsPlan says that its plan must pass Statement.CheckPlan before it runs.
	NeedsPlan bool
	// NeedsSession says that it names one of the session's prepared statements.
	NeedsSession bool
	// RunsUserCode says that only the server can stop it from writing.
	RunsUserCode bool
	// ChangesIndirectly says that the server's count of changed rows may be too low.
	ChangesIndirectly bool
	// PlansWrite says that it is the EXPLAIN of a write.
	PlansWrite bool
	// Lists says that its rows are names, of which the guard keeps only some.
	Lists bool
	// Secretive says that the server's errors and notices could quote a secret.
	Secretive bool
	// StandIn is set for a statement that can be described but will not run.
	StandIn StandIn
}

// A StandIn is what the server prepares in place of a statement. With no SQL, it prepares the statement itself.
type StandIn struct {
	SQL string
	// Params is how many parameters to declare for it, where the protocol can.
	Params int
}

// Does reports whether any step is one of the ops.
func (o *Order) Does(ops ...Op) bool {
	for _, step := range o.Steps {
		if slices.Contains(ops, step.Op) {
			return true
		}
	}
	return false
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

// The settings that a protocol follows. A client may only change them to UTF-8, or its results to each column's own.
const (
	SettingClientCharset = "client_charset"
	SettingResultCharset = "result_charset"
)

// An Op is a kind of effect on the session.
type Op string

// The effects that a protocol follows.
const (
	OpBegin            Op = "begin"
	OpBeginReadOnly    Op = "begin_read_only"
	OpCommit           Op = "commit"
	OpRollback         Op = "rollback"
	OpCommitChain      Op = "commit_chain"
	OpRollbackChain    Op = "rollback_chain"
	OpSavepoint        Op = "savepoint"
	OpRelease          Op = "release"
	OpRollbackTo       Op = "rollback_to"
	OpRunDeferred      Op = "run_deferred"
	OpDefaultReadOnly  Op = "default_read_only"
	OpDefaultReadWrite Op = "default_read_write"
	OpDefaultReset     Op = "default_reset"
	OpPrepare          Op = "prepare"
	OpDeallocate       Op = "deallocate"
	OpDeclare          Op = "declare"
	OpDeclareHold      Op = "declare_hold"
	OpFetch            Op = "fetch"
	OpClose            Op = "close"
	OpSearchPath       Op = "search_path"
	OpResetAll         Op = "reset_all"
	OpDiscardAll       Op = "discard_all"
	OpSchemaChange     Op = "schema_change"
	OpNextReadOnly     Op = "next_read_only"
	OpNextReadWrite    Op = "next_read_write"
	OpSet              Op = "set"
	OpKillQuery        Op = "kill_query"
	OpWarnings         Op = "warnings"
)

// A CopyFormat is how COPY writes rows, with every default filled in.
type CopyFormat struct {
	CSV, Binary              bool
	Header                   bool
	Delimiter, Quote, Escape byte
	Null                     string
}
