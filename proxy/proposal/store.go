package proposal

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sqlward/sqlward/proxy/state"
)

const (
	// kept is how long a proposal is remembered. The audit log has it for longer.
	kept = 30 * 24 * time.Hour
	// mostListed is how many proposals that no longer wait are listed.
	mostListed = 200
)

// A Store has the proposals of a state store. Several processes may use it at once.
type Store struct{ state *state.Store }

// NewStore returns the proposals in a state store.
func NewStore(s *state.Store) Store { return Store{s} }

// Version is cheap, and grows whenever a proposal is added, tried or decided.
func (s Store) Version(ctx context.Context) (version int64, err error) {
	err = s.state.QueryRowContext(ctx, "SELECT version FROM sqlward_proposals_version").Scan(&version)
	return version, err
}

// update runs change while no other can, and tells it the new version.
func (s Store) update(ctx context.Context, change func(tx *sql.Tx, version int64) error) error {
	return s.state.Update(ctx, func(tx *sql.Tx) error {
		var version int64
		if err := tx.QueryRowContext(ctx, "UPDATE sqlward_proposals_version SET version = version + 1 RETURNING version").Scan(&version); err != nil {
			return err
		}
		return change(tx, version)
	})
}

// Add stores a proposal and gives it an id. A repeat of one that is still open gets that one's id instead.
func (s Store) Add(ctx context.Context, p *Proposal) (isNew bool, err error) {
	const open = " FROM sqlward_proposals WHERE role_name = $1 AND status IN ('waiting', 'running') AND deadline > $2"
	fingerprint := p.fingerprint()
	err = s.update(ctx, func(tx *sql.Tx, _ int64) error {
		now := time.Now()
		err := tx.QueryRowContext(ctx, "SELECT id"+open+" AND fingerprint = $3", p.Role, now.UnixMilli(), fingerprint).Scan(&p.ID)
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		var waiting int
		if err := tx.QueryRowContext(ctx, "SELECT count(*)"+open, p.Role, now.UnixMilli()).Scan(&waiting); err != nil {
			return err
		}
		if waiting >= MostWaiting {
			return ErrTooMany
		}
		p.ID, p.Status, p.Created, isNew = newID(), Waiting, now, true
		return errors.Join(forgetBefore(ctx, tx, now.Add(-kept)), insert(ctx, tx, *p, fingerprint))
	})
	return isNew && err == nil, err
}

func insert(ctx context.Context, tx *sql.Tx, p Proposal, fingerprint string) error {
	params := encode(p.Params)
	p.Params = nil
	_, err := tx.ExecContext(ctx, `INSERT INTO sqlward_proposals (id, role_name, upstream, fingerprint, created, status, deadline, body, params)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		p.ID, p.Role, p.Upstream, fingerprint, p.Created.UnixMilli(), Waiting, p.Expires().UnixMilli(), encode(p), params)
	return err
}

func forgetBefore(ctx context.Context, tx *sql.Tx, moment time.Time) error {
	_, err := tx.ExecContext(ctx, "DELETE FROM sqlward_dry_runs WHERE proposal_id IN (SELECT id FROM sqlward_proposals WHERE created < $1)", moment.UnixMilli())
	if err == nil {
		_, err = tx.ExecContext(ctx, "DELETE FROM sqlward_proposals WHERE created < $1", moment.UnixMilli())
	}
	return err
}

func encode[T any](value T) string {
	text, _ := json.Marshal(value) // plain data always encodes
	return string(text)
}

// Get finds a proposal by its id.
func (s Store) Get(ctx context.Context, id string) (*Proposal, error) {
	found, err := s.read(ctx, "params", "id = $1", storable(id))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, ErrNotFound
	}
	return found[0], nil
}

// List gives the proposals for some upstreams, without their parameters: the open ones, then the latest others. Each group has the newest first.
func (s Store) List(ctx context.Context, upstreams []string) ([]*Proposal, error) {
	args, marks := []any{time.Now().UnixMilli()}, []string{"NULL"}
	for _, upstream := range upstreams {
		args = append(args, upstream)
		marks = append(marks, "$"+strconv.Itoa(len(args)))
	}
	const open = "(status IN ('waiting', 'running') AND deadline > $1)"
	ours := "upstream IN (" + strings.Join(marks, ", ") + ")"
	return s.read(ctx, "'null'", fmt.Sprintf(`%[1]s AND %[2]s
		OR id IN (SELECT id FROM sqlward_proposals WHERE %[1]s AND NOT %[2]s ORDER BY created DESC LIMIT %[3]d)
		ORDER BY %[2]s DESC, created DESC, id`, ours, open, mostListed), args...)
}

func (s Store) read(ctx context.Context, paramsColumn, condition string, args ...any) (found []*Proposal, err error) {
	var status Status
	var deadline, decided int64
	var person, outcome string
	var body, params []byte
	var unreadable error
	err = s.state.EachRow(ctx, "SELECT status, deadline, person, decided, outcome, body, "+paramsColumn+" FROM sqlward_proposals WHERE "+condition,
		[]any{&status, &deadline, &person, &decided, &outcome, &body, &params}, func() {
			p := &Proposal{}
			unreadable = errors.Join(unreadable, json.Unmarshal(body, p), json.Unmarshal(params, &p.Params))
			p.Status, p.Person, p.Outcome = status, person, outcome
			if decided != 0 {
				p.Decided = time.UnixMilli(decided)
			}
			if time.Now().UnixMilli() >= deadline {
				p.lapse()
			}
			found = append(found, p)
		}, args...)
	return found, errors.Join(err, unreadable)
}

// lapse gives a proposal the status that follows its deadline.
func (p *Proposal) lapse() {
	switch p.Status {
	case Waiting:
		p.Status, p.Outcome = Expired, "nobody decided it within a day"
	case Running:
		p.Status, p.Outcome = Unknown, UnknownAdvice
	}
}
