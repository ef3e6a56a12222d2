package engine

import (
	"context"
	"time"

	"github.com/sqlward/sqlward/policy"
)

// Between surveys the server rests for many times as long as the last one took.
const (
	surveyRest = 50
	loadRest   = 10
	// earlyRest follows DDL, which may not have ended, and a catalog that a lock left incomplete.
	earlyRest = 5
)

// quick is the longest that routine work may keep statements waiting. Slower work goes to a second session.
const quick = 100 * time.Millisecond

// A Follower keeps a catalog in step with its server. It reads the catalog at once when the version changes, and
// otherwise surveys it now and then. It is used by one goroutine at a time.
type Follower struct {
	// Aside runs a job on a session of its own, in the background, and hands over the job's error or that of connecting.
	Aside func(job func(context.Context, Surveyor) error) <-chan error

	session Surveyor
	version Version
	reading
	// pending is what the job in the background fills in before it sends on done.
	pending *reading
	done    <-chan error
}

// A reading is a catalog, with what it cost.
type reading struct {
	catalog              *policy.Catalog
	digest               string
	surveyTook, loadTook time.Duration
	due                  time.Time
}

// Current gives a catalog that has all the DDL that the server's version shows. It is the same one while nothing changes.
func (f *Follower) Current(ctx context.Context, session Surveyor) (*policy.Catalog, error) {
	// DDL after this gives a newer catalog under an older version, which only costs another reading.
	version, err := session.Version(ctx)
	switch {
	case err != nil:
	case version != f.version || session != f.session:
		err = f.readAtOnce(ctx, session, version)
	case f.pending != nil:
		err = f.collect(ctx)
	case time.Now().After(f.due):
		err = f.readDue(ctx)
	}
	return f.catalog, err
}

// Doubt makes the next call of Current survey the catalog, unless an exact version shows that nothing has changed.
func (f *Follower) Doubt() {
	if !f.version.Exact {
		f.session = nil
	}
}

func (f *Follower) readAtOnce(ctx context.Context, session Surveyor, version Version) error {
	next := f.reading
	if version.Exact && version != f.version {
		next.catalog = nil
	}
	if err := next.renew(ctx, session); err != nil {
		return err
	}
	if !version.Exact {
		next.due = time.Now().Add(earlyRest * next.surveyTook)
	}
	f.session, f.version, f.reading, f.pending = session, version, next, nil
	return nil
}

func (f *Follower) readDue(ctx context.Context) error {
	if f.surveyTook < quick {
		survey, err := f.survey(ctx, f.session)
		switch {
		case err != nil || f.holds(survey):
			return err
		case f.loadTook < quick:
			return f.load(ctx, survey)
		}
	}
	f.pending = new(f.reading)
	f.done = f.Aside(f.pending.renew)
	return nil
}

// collect adopts the reading of the job in the background, if that has ended.
func (f *Follower) collect(ctx context.Context) error {
	select {
	case err := <-f.done:
		finished := f.pending
		if f.pending = nil; err != nil {
			return f.renew(ctx, f.session) // the server may have no room for a second session
		}
		f.reading = *finished
	default:
	}
	return nil
}

func (r *reading) renew(ctx context.Context, session Surveyor) error {
	survey, err := r.survey(ctx, session)
	if err != nil || r.holds(survey) {
		return err
	}
	return r.load(ctx, survey)
}

func (r *reading) holds(survey Survey) bool {
	return r.catalog != nil && !r.catalog.Incomplete && r.digest == survey.Digest
}

func (r *reading) survey(ctx context.Context, session Surveyor) (Survey, error) {
	began := time.Now()
	survey, err := session.Survey(ctx)
	if err == nil {
		r.surveyTook = time.Since(began)
		r.due = time.Now().Add(surveyRest * r.surveyTook)
	}
	return survey, err
}

func (r *reading) load(ctx context.Context, survey Survey) error {
	began := time.Now()
	catalog, err := survey.Load(ctx)
	if err != nil {
		return err
	}
	r.catalog, r.digest, r.loadTook = catalog, survey.Digest, time.Since(began)
	if r.due = r.due.Add(loadRest * r.loadTook); catalog.Incomplete {
		r.due = time.Now().Add(earlyRest * (r.surveyTook + r.loadTook))
	}
	return nil
}
