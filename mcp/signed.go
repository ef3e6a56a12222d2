package mcp

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"sync"
)

const signatureBytes = 12

// A signer makes ids that cannot be invented, need not be stored, and outlive a restart.
type signer struct{ key []byte }

func (s signer) sign(name string) string {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(name))
	return name + "." + hex.EncodeToString(mac.Sum(nil)[:signatureBytes])
}

func (s signer) made(id string) bool {
	name, _, _ := strings.Cut(id, ".")
	return hmac.Equal([]byte(id), []byte(s.sign(name)))
}

// rememberedSessions is the least number of sessions whose standing is kept.
const rememberedSessions = 10_000

// sessionIDs are those of one role's HTTP sessions.
type sessionIDs struct {
	signer

	mu sync.Mutex
	// ended says of each recent session whether its client has ended it. When full, it becomes endedEarlier.
	ended, endedEarlier map[string]bool
}

func (s *sessionIDs) Generate() string { return s.sign(newID()) }

// Validate lets a request without a session through, since no tool depends on one.
func (s *sessionIDs) Validate(id string) (terminated bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ended, recent := s.ended[id]; recent || id == "" {
		return ended, nil
	}
	if !s.made(id) {
		return false, errors.New("this server did not issue the session id")
	}
	s.note(id, s.endedEarlier[id])
	return s.ended[id], nil
}

// Terminate does nothing, since mcp-go also calls it for a session that is merely idle.
func (*sessionIDs) Terminate(string) (notAllowed bool, err error) { return false, nil }

func (s *sessionIDs) live(id string) bool {
	terminated, err := s.Validate(id)
	return !terminated && err == nil
}

func (s *sessionIDs) end(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(id, true)
}

func (s *sessionIDs) note(id string, ended bool) {
	if s.ended == nil || len(s.ended) == rememberedSessions {
		s.ended, s.endedEarlier = map[string]bool{}, s.ended
	}
	s.ended[id] = ended
}
