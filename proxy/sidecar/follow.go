package sidecar

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/setup"
)

const lookEvery = 200 * time.Millisecond

// A reloader hands each new config to apply, when its files change and on SIGHUP.
type reloader struct {
	log     hclog.Logger
	hangUps chan os.Signal
	// apply changes nothing if it fails.
	apply func(*config.Config) error
	// tried is told how each reload went.
	tried func(error)

	mu    sync.Mutex
	files *setup.Follower
}

// newReloader catches SIGHUP from here on, so that an early one can't kill the process.
func newReloader(files *setup.Follower, log hclog.Logger) *reloader {
	r := &reloader{files: files, log: log, hangUps: make(chan os.Signal, 1), tried: func(error) {}}
	signal.Notify(r.hangUps, syscall.SIGHUP)
	return r
}

func (r *reloader) run(ctx context.Context) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.hangUps:
			r.reloadIf(func() bool { return true })
		case <-ticker.C:
			r.reloadIf(r.files.Changed)
		}
	}
}

// catchUp waits until a change that is under way has been reloaded.
func (r *reloader) catchUp(ctx context.Context) {
	for r.behind() && ctx.Err() == nil {
		time.Sleep(lookEvery)
	}
}

func (r *reloader) behind() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.files.Differs()
}

func (r *reloader) reloadIf(due func() bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !due() {
		return
	}
	cfg, err := r.files.Load(r.log)
	if errors.Is(err, setup.ErrStillChanging) {
		return
	}
	if err == nil {
		err = r.apply(cfg)
	}
	r.tried(err)
	if err != nil {
		r.log.Error("the config was NOT reloaded, and the old policy is still in force", "error", err)
		return
	}
	r.log.Info("reloaded the config")
}
