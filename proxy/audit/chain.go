package audit

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strconv"
)

// Every line ends with its number in the chain and its MAC: …,"n":7,"mac":"32 hex digits"}.
// The MAC covers that of the line before, or the chain's id for the first, and then the line up to the end of the number.
const (
	numberKey = `,"n":`
	macKey    = `,"mac":"`
	lineEnd   = "\"}\n"
	macDigits = 32
)

// A link is a place in a chain: just after record N, which has that MAC.
type link struct {
	N   int64
	MAC string
}

func firstLink(chain string) link { return link{MAC: chain} }

// A signer computes MACs under one key. One goroutine uses it at a time.
type signer struct {
	hmac hash.Hash
	sum  [sha256.Size]byte
	text [macDigits]byte
}

func newSigner(key []byte) *signer { return &signer{hmac: hmac.New(sha256.New, key)} }

// sign gives a MAC that is valid until the next call.
func (s *signer) sign(previous, text []byte) []byte {
	s.hmac.Reset()
	s.hmac.Write(previous)
	s.hmac.Write(text)
	hex.Encode(s.text[:], s.hmac.Sum(s.sum[:0])[:macDigits/2])
	return s.text[:]
}

// A sealer adds lines to the end of a chain.
type sealer struct {
	*signer
	n        int64
	previous []byte
}

// appendSealed appends a record's line to out, with its number and MAC.
func (s *sealer) appendSealed(out []byte, record *Record) []byte {
	s.n++
	start := len(out)
	out = appendNumber(record.appendFields(out), numberKey, s.n)
	s.previous = append(s.previous[:0], s.sign(s.previous, out[start:])...)
	return append(append(append(out, macKey...), s.previous...), lineEnd...)
}

// A sealedLine is a line taken apart.
type sealedLine struct {
	signed, mac []byte
	n           int64
}

func (l sealedLine) link() link { return link{l.n, string(l.mac)} }

// splitLine reads the last line of a text.
func splitLine(text []byte) (line sealedLine, ok bool) {
	text, ok = bytes.CutSuffix(text, []byte(lineEnd))
	if !ok || len(text) < macDigits {
		return line, false
	}
	line.mac = text[len(text)-macDigits:]
	line.signed, ok = bytes.CutSuffix(text[:len(text)-macDigits], []byte(macKey))
	before := bytes.TrimRight(line.signed, "0123456789")
	n, err := strconv.ParseInt(string(line.signed[len(before):]), 10, 64)
	line.n = n
	return line, ok && err == nil && bytes.HasSuffix(before, []byte(numberKey))
}
