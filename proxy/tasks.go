package proxy

import (
	"runtime/debug"
	"time"
)

// spawn starts a task, unless the server has closed.
func (s *Server) spawn(task func()) bool {
	if !s.beginTask() {
		return false
	}
	go func() {
		defer s.endTask()
		task()
	}()
	return true
}

func (s *Server) beginTask() bool {
	s.tasksMu.Lock()
	defer s.tasksMu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.tasks.Add(1)
	return true
}

// endTask is deferred, and keeps a fault in one task from ending the others.
func (s *Server) endTask() {
	if fault := recover(); fault != nil {
		s.log.Error("panic: a session was closed by a fault in sqlward", "fault", fault, "stack", string(debug.Stack()))
	}
	s.tasks.Done()
}

// repeat does a job at an interval until the server closes. It warns once each time that the job starts to fail.
func (s *Server) repeat(interval time.Duration, job func() error, warning string) {
	for tick, failing := time.Tick(interval), false; ; {
		select {
		case <-s.life.Done():
			return
		case <-tick:
		}
		err := job()
		if err != nil && !failing && s.life.Err() == nil {
			s.log.Warn(warning, "error", err)
		}
		failing = err != nil
	}
}
