package postgres

import "context"

// searchPath follows the session's search_path. Servers before 18 do not report it, and a change is
// undone by SET LOCAL's end or a rollback, so it is read back whenever it may have moved.
type searchPath struct {
	current, initial string
	// stale says that current may be out of date.
	stale bool
	// unsettled says that it was set in the transaction that is still open.
	unsettled bool
}

func (p *searchPath) mayChange() { p.stale, p.unsettled = true, true }

func (p *searchPath) mayRevert() { p.stale = p.stale || p.unsettled }

func (s *session) readSearchPath(ctx context.Context) error {
	// In an aborted transaction it can't be read, and no name is looked up either.
	if !s.path.stale || s.status == statusAborted {
		return nil
	}
	var value []byte
	s.ownValue("SHOW search_path", &value)
	if err := s.await(ctx); err != nil {
		return err
	}
	s.path.current, s.path.stale = string(value), false
	if s.path.current == "" {
		s.path.current = `""` // an empty one would stand for the default
	}
	s.epoch++
	return nil
}
