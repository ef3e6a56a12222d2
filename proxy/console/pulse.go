package console

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/sqlward/sqlward/proxy/proposal"
)

const (
	pulseInterval = 500 * time.Millisecond
	// keepAlive is shorter than the idle limits of proxies.
	keepAlive = 15 * time.Second
)

// A pulse tells an open page which of its parts are out of date: those whose topic's version has changed.
type pulse struct {
	Versions struct {
		Activity  string `json:"activity"`
		Proposals string `json:"proposals"`
		Sharing   string `json:"sharing"`
	} `json:"versions"`
	// Newest is the latest proposal that waits.
	Newest waitingProposal `json:"newest"`

	Waiting             int `json:"-"`
	Shared, Connections int `json:"-"`
}

type waitingProposal struct {
	ID   string `json:"id"`
	Role string `json:"role"`
	// Created is in Unix milliseconds.
	Created int64 `json:"created"`
}

// JSON is how both a page and the event stream carry it.
func (p pulse) JSON() string {
	text, _ := json.Marshal(p) // plain data always encodes
	return string(text)
}

func (c *Console) pulse(ctx context.Context) (p pulse, err error) {
	newest, err := c.server.History().Newest(ctx)
	if err != nil {
		return p, err
	}
	// A call is recorded when it ends, under the time at which it began, so the newest entry alone would miss it.
	p.Versions.Activity = fmt.Sprint(newest, " ", c.server.History().Added())

	state, err := c.server.Sharing(ctx)
	if err != nil {
		return p, err
	}
	now := time.Now()
	for _, connection := range c.server.Config().Connections {
		if p.Connections++; state.Connections[connection.Name].Shared(connection, now) {
			p.Shared++
		}
	}
	p.Versions.Sharing = fmt.Sprint(state.Version, " ", p.Shared)

	version, waiting, err := c.waitingProposals(ctx)
	for _, w := range waiting {
		if now.Sub(time.UnixMilli(w.Created)) >= proposal.Life {
			continue
		}
		if p.Waiting++; w.Created > p.Newest.Created {
			p.Newest = w
		}
	}
	p.Versions.Proposals = fmt.Sprint(version, " ", p.Waiting)
	return p, err
}

// A waitingCache saves reading every proposal twice a second for each open page.
type waitingCache struct {
	mu      sync.Mutex
	known   bool
	version int64
	list    []waitingProposal
}

func (c *Console) waitingProposals(ctx context.Context) (version int64, list []waitingProposal, err error) {
	cache := &c.waiting
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if version, err = c.server.ProposalsVersion(ctx); err != nil || cache.known && cache.version == version {
		return version, cache.list, err
	}
	all, err := c.server.Proposals(ctx)
	for _, p := range all {
		if p.Status == proposal.Waiting {
			list = append(list, waitingProposal{p.ID, p.Role, p.Created.UnixMilli()})
		}
	}
	cache.known, cache.version, cache.list = err == nil, version, list
	return version, list, err
}

// streamPulse sends server-sent events until the page closes or its login ends. The index is fed for as long.
func (c *Console) streamPulse(v *visit) error {
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	ctx, stream := v.Context(), http.NewResponseController(v.w)
	var last string
	var sent time.Time
	for tick := time.Tick(pulseInterval); ; {
		c.catchUp(ctx)
		p, err := c.pulse(ctx)
		if err == nil {
			_, err = c.holder(ctx, sessionToken, v.cookie(sessionCookie))
		}
		if text := p.JSON(); err == nil && (text != last || time.Since(sent) > keepAlive) {
			fmt.Fprintf(v.w, "data: %s\n\n", text)
			last, sent, err = text, time.Now(), stream.Flush()
		}
		if err != nil {
			c.Log.Debug("a console's event stream has ended", "error", err)
			return nil // the page shows that it is not live, and tries again
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

// catchUp fails quietly, since a page with old activity is better than no way to stop sharing.
func (c *Console) catchUp(ctx context.Context) {
	if err := c.server.History().CatchUp(ctx); err != nil && ctx.Err() == nil {
		c.Log.Debug("cannot index the audit log", "error", err)
	}
}
