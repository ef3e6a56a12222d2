package postgres

import (
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/wire"
)

const defaultReadOnly = "default_transaction_read_only"

// defaultAccess is default_transaction_read_only as the client has it. The server's own stays on, unless the client turns it off.
type defaultAccess struct {
	// barred says that the role or the server allows no writes, whatever the client prefers.
	barred bool
	// readOnly is the client's preference. It was initial at the login, and committed when the last transaction ended.
	readOnly, initial, committed bool
	// reported is the value that the client was last told.
	reported string
	// savepoints are the client's, oldest first.
	savepoints []savepoint
}

// A savepoint has the client's preference from when it was set.
type savepoint struct {
	name     string
	readOnly bool
}

func newDefaultAccess(terms wire.Terms, standby bool) defaultAccess {
	asked := lastValue(terms.Settings, defaultReadOnly)
	readOnly := asked != "" && !isOff(asked)
	return defaultAccess{barred: !terms.MayWrite || standby, readOnly: readOnly, initial: readOnly, committed: readOnly}
}

func (a *defaultAccess) mayWrite() bool { return !a.barred && !a.readOnly }

// endTransaction takes a change back unless it was committed, as the server does with any setting.
func (a *defaultAccess) endTransaction(committed bool) {
	if committed {
		a.committed = a.readOnly
	}
	a.readOnly, a.savepoints = a.committed, nil
}

// followSavepoint keeps up with SAVEPOINT, RELEASE and ROLLBACK TO. A name means the latest savepoint that has it.
func (a *defaultAccess) followSavepoint(step wire.Step) {
	if step.Op == wire.OpSavepoint && !a.barred {
		a.savepoints = append(a.savepoints, savepoint{step.Name, a.readOnly})
		return
	}
	for i, named := range slices.Backward(a.savepoints) {
		switch {
		case named.name != step.Name:
			continue
		case step.Op == wire.OpRelease:
			a.savepoints = a.savepoints[:i]
		default:
			a.readOnly, a.savepoints = named.readOnly, a.savepoints[:i+1]
		}
		return
	}
}

// report tells the client of a change. One that looks for a writable server goes by this.
func (a *defaultAccess) report(client *wire.Stream) {
	value := "on"
	if a.mayWrite() {
		value = "off"
	}
	if value != a.reported {
		a.reported = value
		send(client, &pgproto3.ParameterStatus{Name: defaultReadOnly, Value: value})
	}
}
