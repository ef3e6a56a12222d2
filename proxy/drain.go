package proxy

import (
	"context"
	"time"
)

// drainPoll is how often Drain looks whether the last session has gone.
const drainPoll = 5 * time.Millisecond

// StopAccepting closes the wire ports and turns the server unready. Each session that came through a port
// is told why and closed, as soon as it is outside a transaction. Attached sessions go on.
func (s *Server) StopAccepting() {
	s.closePorts()
	s.lobby.Clear()
}

// Drain does to attached sessions what StopAccepting does to the others, and waits until all have left or ctx ends.
// It gives the number that are left for Close to end.
func (s *Server) Drain(ctx context.Context) (left int64) {
	s.closeDoors()
	for s.clients.Load() > 0 && ctx.Err() == nil {
		time.Sleep(drainPoll)
	}
	return s.clients.Load()
}
