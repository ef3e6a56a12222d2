package mysql

import (
	"bytes"
	"net"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

func TestPacketsSurviveFraming(t *testing.T) {
	const limit = maxFrame + 10
	sizes := []int{0, 1, maxFrame - 1, maxFrame, maxFrame + 1, limit + 1, 2 * maxFrame, 7}
	content := bytes.Repeat([]byte("0123456"), 2*maxFrame/7+1)
	near, far := net.Pipe()
	defer near.Close()
	go func() {
		defer far.Close()
		to := wire.NewStream(far)
		to.WriteTimeout = time.Minute
		for _, size := range sizes {
			if writePacket(to, 255, content[:size]); to.Flush() != nil {
				return
			}
		}
	}()
	from := wire.NewStream(near)
	for _, size := range sizes {
		want := content[:size]
		if size > limit {
			want = content[:headSize]
		}
		p, err := readPacket(from, limit)
		if err != nil || p.size != size || !bytes.Equal(p.payload, want) || int(p.reply) != size/maxFrame {
			t.Fatalf("a packet of %d bytes: got %d, kept %d, reply %d, %v", size, p.size, len(p.payload), p.reply, err)
		}
	}
}

// The server must get the values that the guard was shown, whatever a client sends.
func FuzzBindings(f *testing.F) {
	f.Add(uint8(2), []byte{0, 1, mysql.MYSQL_TYPE_TINY, unsignedParam, mysql.MYSQL_TYPE_STRING, 0, 200, 2, 'h', 'i'})
	f.Add(uint8(2), []byte{1, 1, mysql.MYSQL_TYPE_DOUBLE, 0, mysql.MYSQL_TYPE_DATE, 0, 4, 0xea, 7, 1, 1})
	f.Add(uint8(1), []byte{0, 1, mysql.MYSQL_TYPE_BLOB, 0, 0xfe, 255, 255, 255, 255, 255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, count uint8, body []byte) {
		judged, sent := bindings{count: int(count)}, bindings{count: int(count)}
		if !judged.bind(&reader{rest: body}, textCode{}) {
			return
		}
		fields := reader{rest: judged.appendTo(nil)}
		if !sent.bind(&fields, textCode{}) || !fields.whole() {
			t.Fatal("the encoded values can't be read back")
		}
		shown := judged.params()
		for i, param := range sent.params() {
			if param.Null != shown[i].Null || !bytes.Equal(param.Value, shown[i].Value) {
				t.Errorf("parameter %d: judged %v, sent %v", i, shown[i], param)
			}
		}
	})
}
