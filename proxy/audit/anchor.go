package audit

import (
	"context"
	"crypto/hmac"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/state"
)

// Dir is the folder of a config's log.
func Dir(cfg *config.Config) string { return filepath.Join(cfg.StateDir, "audit") }

// A side is one end of a chain.
type side string

const (
	// head is the last record known to be on disk. The chain's own process moves it.
	head side = "head"
	// start is the last record that retention has removed. Any process may move it.
	start side = "start"
)

// An anchor holds one end of a chain outside the files, so that a cut shows.
type anchor struct {
	link
	chain string
	side  side
	// file is the number of the one that holds the record.
	file int
	// closed says that the process stopped cleanly, and wrote nothing more.
	closed bool
	place  string
	// forged says that its own MAC is not the key's.
	forged bool
}

// A Ledger holds the key of a log and the anchors of its chains.
type Ledger struct {
	store *state.Store
	key   []byte
	// place tells this folder from those of a fleet's other replicas.
	place string
}

// OpenLedger takes the key from the config, or else from the store.
func OpenLedger(ctx context.Context, cfg *config.Config, store *state.Store) (_ *Ledger, err error) {
	l := &Ledger{store: store, key: []byte(cfg.Audit.Key)}
	if len(l.key) == 0 {
		if l.key, err = store.Secret(ctx, "audit"); err != nil {
			return nil, err
		}
	}
	if store.Fleet {
		host, err := os.Hostname()
		if err != nil {
			return nil, err
		}
		l.place = host + ":" + Dir(cfg)
	}
	return l, nil
}

// seal cannot be taken for a line's MAC, whose text starts with a chain's id or another MAC.
func (l *Ledger) seal(a anchor) []byte {
	return newSigner(l.key).sign([]byte("#anchor"), fmt.Appendf(nil, " %q %q %d %q %d %t %q", a.chain, a.side, a.N, a.MAC, a.file, a.closed, a.place))
}

// save never moves an anchor back.
func (l *Ledger) save(ctx context.Context, a anchor) error {
	a.place = l.place
	_, err := l.store.ExecContext(ctx, `INSERT INTO sqlward_audit_anchors VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (chain, side) DO UPDATE SET record = excluded.record, mac = excluded.mac, file = excluded.file,
			closed = excluded.closed, place = excluded.place, seal = excluded.seal
		WHERE excluded.record >= sqlward_audit_anchors.record`,
		a.chain, a.side, a.N, a.MAC, a.file, a.closed, a.place, string(l.seal(a)))
	if err != nil {
		return fmt.Errorf("cannot anchor it in the state store: %w", err)
	}
	return nil
}

// ends are the anchors of one chain. One that is not in the store is the zero value.
type ends struct{ start, head anchor }

func (l *Ledger) load(ctx context.Context) (map[string]ends, error) {
	chains := map[string]ends{}
	var a anchor
	var seal string
	err := l.store.EachRow(ctx, "SELECT chain, side, record, mac, file, closed, place, seal FROM sqlward_audit_anchors",
		[]any{&a.chain, &a.side, &a.N, &a.MAC, &a.file, &a.closed, &a.place, &seal}, func() {
			a.forged = !hmac.Equal(l.seal(a), []byte(seal))
			e := chains[a.chain]
			if a.side == head {
				e.head = a
			} else {
				e.start = a
			}
			chains[a.chain] = e
		})
	if err != nil {
		return nil, fmt.Errorf("cannot read the audit log's anchors: %w", err)
	}
	return chains, nil
}

func (l *Ledger) forget(ctx context.Context, chain string) error {
	_, err := l.store.ExecContext(ctx, "DELETE FROM sqlward_audit_anchors WHERE chain = $1", chain)
	return err
}
