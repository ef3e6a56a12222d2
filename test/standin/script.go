package standin

import (
	"bytes"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
)

// A Vocabulary has each statement under the letter that stands for it in a script.
type Vocabulary map[byte]*Statement

// Find gives nil for an unknown text.
func (v Vocabulary) Find(sql string) *Statement {
	for _, statement := range v {
		if statement.SQL == sql {
			return statement
		}
	}
	return nil
}

// A script is one side's messages, in a form that stays meaningful when a fuzzer changes it. They lack their lengths, and have
// a separator between them. A message that starts with rawMark is sent without framing. # and a letter stand for a statement.
const (
	separator = "|"
	rawMark   = '!'
)

// Script joins messages.
func Script(messages ...string) string { return strings.Join(messages, separator) }

// Messages gives a script's messages as they are sent.
func (v Vocabulary) Messages(script string, frame func(message []byte) []byte) [][]byte {
	var messages [][]byte
	for text := range strings.SplitSeq(script, separator) {
		switch {
		case len(text) > 1 && text[0] == rawMark:
			messages = append(messages, []byte(text[1:]))
		case text != "":
			messages = append(messages, frame(v.expand(text)))
		}
	}
	return messages
}

func (v Vocabulary) expand(text string) (expanded []byte) {
	for i := 0; i < len(text); i++ {
		if text[i] == '#' && i+1 < len(text) && v[text[i+1]] != nil {
			i++
			expanded = append(expanded, v[text[i]].SQL...)
		} else {
			expanded = append(expanded, text[i])
		}
	}
	return expanded
}

// CheckSecret fails the test if the client received the secret, unless it had sent that itself.
func CheckSecret(t testing.TB, script string, received []byte) {
	t.Helper()
	if bytes.Contains(received, []byte(Secret)) && !strings.Contains(script, Secret) {
		t.Errorf("a secret reached the client: %q", received)
	}
}

// CheckMemory fails the test if a session allocates out of proportion to its input, as it would by trusting a length.
func CheckMemory(t testing.TB, input int, session func()) {
	t.Helper()
	const fixed, perByte = 4 << 20, 8 << 10
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	session()
	metrics.Read(sample)
	if used := sample[0].Value.Uint64() - before; used > uint64(fixed+perByte*input) {
		t.Errorf("%d bytes of input made the session allocate %d", input, used)
	}
}

// A Play runs one conversation with each side's stream cut, and gives all that the client received, and the longer stream's length.
type Play func(client, server Cut) (received []byte, length int)

// CheckSplits fails the test unless a conversation goes the same way whole, one byte at a time in either direction or both,
// and with one cut in both streams at every stride'th offset.
func CheckSplits(t testing.TB, stride int, play Play) {
	t.Helper()
	whole, length := play(nil, nil)
	check := func(how string, at int, client, server Cut) {
		if split, _ := play(client, server); !slices.Equal(split, whole) {
			t.Fatalf("with %s cut at %d:\n%q\nwhole:\n%q", how, at, split, whole)
		}
	}
	everywhere := func(int) bool { return true }
	check("the client's bytes", 1, everywhere, nil)
	check("the server's bytes", 1, nil, everywhere)
	check("all bytes", 1, everywhere, everywhere)
	for at := 1; at < length; at += stride {
		once := func(offset int) bool { return offset == at }
		check("each stream", at, once, once)
	}
}
