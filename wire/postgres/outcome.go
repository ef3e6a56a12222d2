package postgres

import (
	"errors"
	"time"

	"github.com/sqlward/sqlward/wire"
)

// A page is what has been seen of the statement at the head of the queue.
type page struct {
	// waitStart is when the queue was sent, and start when the statement before this one ended.
	waitStart, start time.Time
	rows             int64
	copyStarted      bool
}

// finish records how a statement that was sent to run has ended.
func (s *session) finish(reply *expected, outcome wire.Outcome) {
	if reply.runs() {
		s.record(reply, outcome)
	}
}

// record gives the guard the outcome of the client's statement behind a reply, once.
func (s *session) record(reply *expected, outcome wire.Outcome) {
	switch {
	case reply.recorded:
	case reply.portal != nil:
		reply.portal.source().statement.Finish(s.measure(reply.portal, outcome))
	case reply.statement != nil:
		outcome.Text = reply.statement.text
		reply.statement.judged.Finish(outcome)
	}
	reply.recorded = true
}

// measure closes the page: it fills in an outcome's figures, and charges its time to the portal.
func (s *session) measure(p *portal, outcome wire.Outcome) wire.Outcome {
	outcome.Text, outcome.Rows, outcome.Duration = p.text, s.page.rows, time.Since(s.page.start)
	p.source().meter.Time += outcome.Duration
	s.page = page{waitStart: s.page.waitStart, start: s.page.start.Add(outcome.Duration)}
	return outcome
}

// stop ends a statement for the client at once, and upstream as soon as it can be.
func (s *session) stop(reply *expected, err error) {
	send(s.client, responseFor(err, "ERROR"))
	s.failed = true
	s.record(reply, outcomeOf(reply.portal, err))
	for i := s.head + 1; i < len(s.queue); i++ {
		s.queue[i].recorded = true // for the client they never ran
	}
	s.watch.Stop()
}

// refuse records that a judged statement did not get to run, and returns why.
func (s *session) refuse(p *portal, err error) error {
	p.source().statement.Finish(outcomeOf(p, err))
	return err
}

func outcomeOf(p *portal, err error) wire.Outcome {
	outcome := wire.Outcome{Text: p.text}
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		outcome.Refusal = refusal
	} else if own, ok := errors.AsType[*serverError](err); ok {
		outcome.ServerError = own.state
	} else if errors.Is(err, errFailed) {
		outcome.ServerError = stateInFailedBlock
	} else {
		outcome.ServerError = stateConnectionFailure
	}
	return outcome
}

func (s *session) refuseUnjudged(text string, refusal *wire.Refusal) error {
	s.guard.Refused(text, refusal)
	return refusal
}
