package postgres

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/sqlward/sqlward/wire"
)

// maxNameSize is as much of a name as the server looks at.
const maxNameSize = 63

// names mirrors the server's prepared statements and portals, which SQL and the protocol share.
// An entry that the server has dropped does no harm, since using it fails there. What must never
// happen is that the server has something other than the entry, so every change is undone if it fails.
type names struct {
	statements map[string]*prepared
	portals    map[string]*portal
	// keptBytes is the sum of their sizes.
	keptBytes int
	// converted says that the server has another encoding, in which it could tell names apart differently.
	converted bool
	// epoch moves on whenever a name in SQL could come to mean something else.
	epoch int
}

type prepared struct {
	text       string
	paramTypes []uint32
	size       int
	// untyped says that it was made by PREPARE, and only the server knows its parameters' types so far.
	untyped bool
	// judged is a recent verdict on it, if there is one.
	judged wire.Statement
}

// A portal is a statement that is ready to run, or a cursor.
type portal struct {
	text      string
	size      int
	statement wire.Statement
	// cursor is the portal that a FETCH or MOVE reads.
	cursor *portal
	epoch  int
	meter  wire.Meter
	rows   rowFilter

	described, started, held bool
}

// source is the portal whose verdict and limits govern the rows.
func (p *portal) source() *portal {
	if p.cursor != nil {
		return p.cursor
	}
	return p
}

func newNames(serverEncoding string) names {
	converted := serverEncoding != "UTF8" && serverEncoding != "SQL_ASCII"
	return names{statements: map[string]*prepared{}, portals: map[string]*portal{}, converted: converted}
}

func keyOf(name []byte) string { return string(name[:min(len(name), maxNameSize)]) }

func (n *names) textOf(name string) (string, bool) {
	if statement := n.statements[name]; statement != nil {
		return statement.text, true
	}
	return "", false
}

func (n *names) statementNamed(name string) (*prepared, error) {
	if statement := n.statements[name]; statement != nil {
		return statement, nil
	}
	if name == "" {
		return nil, &serverError{stateNoSuchStatement, "unnamed prepared statement does not exist"}
	}
	return nil, &serverError{stateNoSuchStatement, fmt.Sprintf(`prepared statement "%s" does not exist`, name)}
}

func (n *names) portalNamed(noun, name string) (*portal, error) {
	if p := n.portals[name]; p != nil {
		return p, nil
	}
	return nil, &serverError{stateNoSuchPortal, fmt.Sprintf(`%s "%s" does not exist`, noun, name)}
}

// checkNew refuses one more statement or portal, of this name and size, if it can't be kept.
func (n *names) checkNew(target byte, name string, size int) *wire.Refusal {
	if name == "" {
		return nil
	}
	count := countNamed(n.statements)
	if target == targetPortal {
		count = countNamed(n.portals)
	}
	switch {
	case count >= wire.MaxPrepared || n.keptBytes+size > wire.MaxPreparedBytes:
		return wire.TooManyPrepared()
	case n.converted && strings.ContainsFunc(name, func(c rune) bool { return c > unicode.MaxASCII }):
		return wire.Refuse(wire.StatementDenied, "this database is not in UTF8, so the name of a statement or cursor must be in ASCII")
	}
	return nil
}

func countNamed[Entry any](entries map[string]*Entry) int {
	if entries[""] != nil {
		return len(entries) - 1
	}
	return len(entries)
}

// setStatement replaces an entry, or removes it for nil, and returns the old one.
func (n *names) setStatement(name string, statement *prepared) *prepared {
	old := n.statements[name]
	if old != nil {
		n.keptBytes -= old.size
		delete(n.statements, name)
	}
	if statement != nil {
		n.keptBytes += statement.size
		n.statements[name] = statement
	}
	if name != "" {
		n.epoch++
	}
	return old
}

// setPortal replaces an entry, or removes it for nil, and returns the old one.
func (n *names) setPortal(name string, p *portal) *portal {
	old := n.portals[name]
	if old != nil {
		n.keptBytes -= old.size
		delete(n.portals, name)
	}
	if p != nil {
		n.keptBytes += p.size
		n.portals[name] = p
	}
	return old
}

// deallocateAll spares the unnamed statement, as the server does.
func (n *names) deallocateAll() {
	for name := range n.statements {
		if name != "" {
			n.setStatement(name, nil)
		}
	}
}

// closePortals closes them all, apart from cursors WITH HOLD if those are to be kept.
func (n *names) closePortals(keepHeld bool) {
	if len(n.portals) == 0 {
		return
	}
	for name, p := range n.portals {
		if !keepHeld || !p.held {
			n.setPortal(name, nil)
		}
	}
}
