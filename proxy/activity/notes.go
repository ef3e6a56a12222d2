package activity

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/sqlward/sqlward/proxy/state"
)

const (
	// ResponseRetention is how long the start of a response is kept.
	ResponseRetention = 24 * time.Hour
	// mostPendingBytes of responses wait for one flush. More are dropped, since no call may wait for the store.
	mostPendingBytes = 1 << 20
	// termsRenewal is how often terms that still hold are written again, so that old ones can be pruned by their age alone.
	termsRenewal = 24 * time.Hour
)

// Terms are what one role could reach on one connection, for people to read.
type Terms struct {
	Shared bool      `json:"shared"`
	Until  time.Time `json:"until,omitzero"`
	Mode   string    `json:"mode"`
	// Granted are the config's patterns. If Narrowed, only what lies in Places as well was shared.
	Granted  []string `json:"granted"`
	Narrowed bool     `json:"narrowed,omitempty"`
	Places   []string `json:"places,omitempty"`
	// Masked are the sensitive columns, each with its mask, and Revealed those that the role saw all the same.
	Masked   []string `json:"masked,omitempty"`
	Revealed []string `json:"revealed,omitempty"`
}

type grantee struct{ role, connection string }

type datedTerms struct {
	grantee
	Terms
	since time.Time
}

// Notes gathers one process's terms and responses in memory, until Flush writes them. It is safe for concurrent use.
type Notes struct {
	store  *state.Store
	series string

	mu           sync.Mutex
	current      map[grantee]datedTerms
	pendingTerms []datedTerms
	// responses has the calls that got each text. Without their rows, most responses repeat.
	responses    map[string][]string
	pendingBytes int

	// nextExpiry belongs to the one goroutine that flushes.
	nextExpiry time.Time
}

// NewNotes returns the notes of the process whose audit files are of a series.
func NewNotes(store *state.Store, series string) *Notes {
	return &Notes{store: store, series: series, current: map[grantee]datedTerms{}, responses: map[string][]string{}}
}

// SetTerms notes what holds for a role from now on.
func (n *Notes) SetTerms(role, connection string, terms Terms) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if key := (grantee{role, connection}); !reflect.DeepEqual(n.current[key].Terms, terms) {
		n.queueTerms(key, terms)
	}
}

func (n *Notes) queueTerms(key grantee, terms Terms) {
	n.current[key] = datedTerms{key, terms, time.Now()}
	n.pendingTerms = append(n.pendingTerms, n.current[key])
}

// AddResponse notes the start of the answer to a tool call, which must hold no rows.
func (n *Notes) AddResponse(role, call, response string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	calls, key := n.responses[response], callKey(role, call)
	size := len(key)
	if calls == nil {
		size += len(response)
	}
	if response != "" && n.pendingBytes+size <= mostPendingBytes {
		n.responses[response], n.pendingBytes = append(calls, key), n.pendingBytes+size
	}
}

// callKey has the role in it, since a role chooses the ids of its own calls.
func callKey(role, call string) string { return role + " " + call }

// Flush writes what has gathered, and removes the responses that have expired. If it fails, the terms wait for the next.
func (n *Notes) Flush(ctx context.Context) error {
	terms, responses := n.take()
	if len(terms)+len(responses) > 0 {
		if err := n.store.Update(ctx, func(tx *sql.Tx) error { return n.write(ctx, tx, terms, responses) }); err != nil {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.pendingTerms = append(terms, n.pendingTerms...)
			return err
		}
	}
	now := time.Now()
	if now.Before(n.nextExpiry) {
		return nil
	}
	n.nextExpiry = now.Add(time.Minute)
	_, err := n.store.ExecContext(ctx, "DELETE FROM sqlward_activity_responses WHERE at < $1", now.Add(-ResponseRetention).UnixNano())
	return err
}

func (n *Notes) take() (terms []datedTerms, responses map[string][]string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for key, held := range n.current {
		if time.Since(held.since) > termsRenewal {
			n.queueTerms(key, held.Terms)
		}
	}
	terms, responses = n.pendingTerms, n.responses
	n.pendingTerms, n.responses, n.pendingBytes = nil, map[string][]string{}, 0
	return terms, responses
}

func (n *Notes) write(ctx context.Context, tx *sql.Tx, terms []datedTerms, responses map[string][]string) error {
	for _, t := range terms {
		text, _ := json.Marshal(t.Terms) // plain data always encodes
		_, err := tx.ExecContext(ctx, "INSERT INTO sqlward_activity_terms VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
			n.series, t.role, t.connection, t.since.UnixNano(), string(text))
		if err != nil {
			return err
		}
	}
	if len(responses) == 0 {
		return nil
	}
	text, _ := json.Marshal(responses)
	_, err := tx.ExecContext(ctx, "INSERT INTO sqlward_activity_responses VALUES ($1, $2, $3)", time.Now().UnixNano(), n.series, string(text))
	return err
}

// Terms gives those that an entry ran under, or nil if they are not known.
func (x *Index) Terms(ctx context.Context, e *Entry) (*Terms, error) {
	// A process notes its first terms during its first call, so with none from before, the earliest are right.
	var text []byte
	err := x.store.QueryRowContext(ctx, `SELECT terms FROM sqlward_activity_terms WHERE series = $1 AND role_name = $2 AND connection_name = $3
		ORDER BY at > $4, abs(at - $4) LIMIT 1`, e.series, asKey(e.Role), asKey(e.Connection), e.ID.at).Scan(&text)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	terms := &Terms{}
	return terms, json.Unmarshal(text, terms)
}

// Response gives the start of the answer to a tool call. It is empty if that has expired or was not kept.
func (x *Index) Response(ctx context.Context, e *Entry) (response string, err error) {
	ended := e.Time.Add(e.Duration)
	if time.Since(ended) > ResponseRetention {
		return "", nil
	}
	// It is in the first batch after the call, unless that one was being written as the call ended.
	var text []byte
	err = x.store.EachRow(ctx, "SELECT batch FROM sqlward_activity_responses WHERE at >= $1 AND series = $2 ORDER BY at LIMIT 2", []any{&text}, func() {
		var responses map[string][]string
		_ = json.Unmarshal(text, &responses) // a damaged batch has no responses
		for candidate, calls := range responses {
			if slices.Contains(calls, callKey(e.Role, e.Call)) {
				response = candidate
			}
		}
	}, ended.UnixNano(), e.series)
	return response, err
}
