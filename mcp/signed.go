package mcp

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"strings"
	"sync"
)

const signatureBytes = 12

// A signer makes ids that cannot be invented, need not be stored, and outlive a restart.
type signer struct{ macs sync.Pool }

func newSigner(key string) *signer {
	return &signer{sync.Pool{New: func() any { return hmac.New(sha256.New, []byte(key)) }}}
}

func (s *signer) sign(name string) string {
	mac, _ := s.macs.Get().(hash.Hash)
	defer s.macs.Put(mac)
	mac.Reset()
	id := append(make([]byte, 0, 128), name...)
	mac.Write(id)
	return string(hex.AppendEncode(append(id, '.'), mac.Sum(nil)[:signatureBytes]))
}

func (s *signer) made(id string) bool {
	name, _, _ := strings.Cut(id, ".")
	return hmac.Equal([]byte(id), []byte(s.sign(name)))
}

// rememberedEnds is the least number of ended sessions that are told from live ones.
const rememberedEnds = 10_000

// sessionIDs are those of one role's HTTP sessions.
type sessionIDs struct {
	*signer

	mu sync.RWMutex
	// ended becomes endedEarlier when it is full.
	ended, endedEarlier map[string]bool
}

func (s *sessionIDs) Generate() string { return s.sign(newID()) }

// Validate lets a request without a session through, since no tool depends on one.
func (s *sessionIDs) Validate(id string) (terminated bool, err error) {
	if id != "" && !s.made(id) {
		return false, errors.New("this server did not issue the session id")
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.ended[id] || s.endedEarlier[id], nil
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
	if s.ended == nil || len(s.ended) == rememberedEnds {
		s.ended, s.endedEarlier = map[string]bool{}, s.ended
	}
	s.ended[id] = true
}
