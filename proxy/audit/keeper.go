package audit

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	// anchorInterval is the least time between two moves of a chain's head.
	anchorInterval = time.Second
	pruneInterval  = time.Hour
	storeTimeout   = 5 * time.Second
)

// A keeper does the work on the state store, apart from the writer so that a slow store holds up no statement.
type keeper struct {
	ledger *Ledger
	log    hclog.Logger
	dir    string
	// retention is zero to keep everything.
	retention time.Duration

	latest atomic.Pointer[anchor]
	moved  chan struct{}
	stop   context.CancelFunc
	tasks  sync.WaitGroup
}

// begin enters a chain before its first line is written, so that lines with no anchor are never innocent.
func (k *keeper) begin(chain string) error {
	first := anchor{chain: chain, side: head, link: firstLink(chain)}
	if err := k.save(context.Background(), first); err != nil {
		return err
	}
	k.latest.Store(&first)
	k.moved = make(chan struct{}, 1)
	ctx, stop := context.WithCancel(context.Background())
	k.stop = stop
	k.tasks.Go(func() { k.followHead(ctx) })
	if k.retention > 0 {
		k.tasks.Go(func() { k.pruneRegularly(ctx) })
	}
	return nil
}

func (k *keeper) begun() bool { return k.stop != nil }

// advance is told of a record that has been synced. An anchor ahead of the disk would make a power cut look like tampering.
func (k *keeper) advance(to link, file int) {
	if next := *k.latest.Load(); next.link != to {
		next.link, next.file = to, file
		k.latest.Store(&next)
		nudge(k.moved)
	}
}

// close marks the chain as ended, if it is whole. A store that is away by then leaves it as a killed process would.
func (k *keeper) close(whole bool) {
	if !k.begun() {
		return
	}
	k.stop()
	k.tasks.Wait()
	last := *k.latest.Load()
	last.closed = whole
	if err := k.save(context.Background(), last); err != nil {
		k.log.Warn("the end of the audit log is not anchored", "error", err)
	}
}

func (k *keeper) save(ctx context.Context, a anchor) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return k.ledger.save(ctx, a)
}

func (k *keeper) followHead(ctx context.Context) {
	for failing := false; ; {
		select {
		case <-k.moved:
		case <-ctx.Done():
			return
		}
		// A save that was abandoned could still land after the closing one.
		err := k.save(context.WithoutCancel(ctx), *k.latest.Load())
		if err != nil {
			nudge(k.moved)
		}
		if err != nil && !failing {
			k.log.Warn("the audit log's newest records are not anchored yet", "error", err)
		}
		failing = err != nil
		if !pause(ctx, anchorInterval) {
			return
		}
	}
}

func (k *keeper) pruneRegularly(ctx context.Context) {
	for {
		if err := k.ledger.prune(ctx, k.dir, time.Now().Add(-k.retention)); err != nil && ctx.Err() == nil {
			k.log.Warn("cannot remove the audit log's expired files", "error", err)
		}
		if !pause(ctx, pruneInterval) {
			return
		}
	}
}

func pause(ctx context.Context, d time.Duration) (goOn bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
