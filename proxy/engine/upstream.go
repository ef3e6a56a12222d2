package engine

import (
	"math"
	"time"
)

// ConnectTimeout bounds a connection to an upstream whose address sets no bound of its own.
const ConnectTimeout = 5 * time.Second

// A Failure is an error with a reason that a client may be told: it names no address or account.
type Failure struct { //nolint:errname // it reads well as engine.Failure
	Reason string
	Cause  error
}

func (f Failure) Error() string {
	if f.Cause == nil {
		return f.Reason
	}
	return f.Reason + ": " + f.Cause.Error()
}

func (f Failure) Unwrap() error { return f.Cause }

// The reasons for a Failure that any server can give.
const (
	NoPassword      = "its password_command failed"
	LoginRefused    = "it refused the upstream account's login"
	Full            = "it has too many connections"
	SettingsRefused = "it does not take sqlward's session settings; " + poolerAdvice
	SettingsDropped = "it dropped the settings that keep a session read-only and time-limited; " + poolerAdvice

	poolerAdvice = "if the upstream is a connection pooler, point sqlward at the database's direct port"
)

// Milliseconds gives a time limit as the servers take one. To them zero means none.
func Milliseconds(limit time.Duration) int64 { return min(max(limit.Milliseconds(), 1), math.MaxInt32) }
