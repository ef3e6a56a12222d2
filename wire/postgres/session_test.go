package postgres_test

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/sqlward/sqlward/test/standin"
	"github.com/sqlward/sqlward/wire"
)

// replyKinds plays a script to the model, and gives the type of each reply.
func replyKinds(t *testing.T, messages ...string) (kinds []byte) {
	t.Helper()
	gate := &standin.Gate{Statements: vocabulary, MayWrite: true}
	received, _ := newRig().play(t, gate, standin.Script(messages...), nil, &standin.Conn{Peer: standin.Expecting(t, newModel(t).hear)})
	for _, reply := range unframe(t, received) {
		kinds = append(kinds, reply[0])
	}
	return kinds
}

func TestStatementsAndPortalsEachHaveTheirLimit(t *testing.T) {
	script := []string{query("#b"), parse("", "#p"), bind("", "")}
	for i := range wire.MaxPrepared {
		script = append(script, parse(strconv.Itoa(i), "#p"), bind(strconv.Itoa(i), ""))
	}
	script = append(script, parse("", "#p"), bind("", ""), sync)
	for _, oneMore := range []string{parse("more", "#p"), bind("more", "")} {
		kinds := replyKinds(t, append(script, oneMore, sync)...)
		if bytes.Count(kinds, []byte("E")) != 1 || !bytes.HasSuffix(kinds, []byte("12ZEZ")) {
			t.Errorf("%q: the replies end in %s", oneMore, kinds[max(0, len(kinds)-9):])
		}
	}
}

func TestTerminateLosesNoReply(t *testing.T) {
	if kinds := replyKinds(t, query("#w"), "X"); string(kinds) != "CZ" {
		t.Errorf("got %q", kinds)
	}
}
