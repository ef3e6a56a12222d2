package mysql

import (
	"context"
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/standin"
	"github.com/sqlward/sqlward/wire"
)

// redactsThird is a statement with one masked column.
type redactsThird struct{ wire.Statement }

func (redactsThird) Filter(_ context.Context, fields []wire.Field) (wire.Filter, error) {
	masks := make([]wire.Mask, len(fields))
	masks[2] = func(dst, _ []byte) ([]byte, bool) { return append(dst, "[redacted]"...), false }
	return wire.Filter{Masks: masks}, nil
}

// A drain takes whatever is written to it.
type drain struct{ standin.Conn }

func (*drain) Write(data []byte) (int, error) { return len(data), nil }

func BenchmarkRelayingMaskedRows(b *testing.B) {
	const count = 10_000
	for name, binary := range map[string]bool{"text": false, "binary": true} {
		b.Run(name, func(b *testing.B) {
			s := &session{terms: wire.Terms{Limits: &wire.Limits{Rows: count, Bytes: 1 << 30}}}
			s.rows.reset(binary)
			for _, code := range []byte{mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_VAR_STRING, mysql.MYSQL_TYPE_VAR_STRING, mysql.MYSQL_TYPE_NEWDECIMAL} {
				s.rows.add((&mysql.Field{Type: code, Charset: collationMySQL}).Dump(), textCode{}, false)
			}
			var answer []byte
			for i := range count {
				row := s.rows.encode(nil, []string{fmt.Sprint(i), fmt.Sprint("Customer ", i), fmt.Sprintf("user%d@example.com", i), fmt.Sprint(i%997, ".50")})
				answer = append(appendHeader(answer, len(row), 0), row...)
			}
			answer = ending{afterRows: true}.encode(appendHeader(answer, 5, 0), 0)
			s.client, s.server = wire.NewStream(&drain{}), wire.NewStream(&standin.Conn{Peer: func([]byte) []byte { return answer }})
			for b.Loop() {
				r := run{statement: redactsThird{}, order: &wire.Order{}}
				if _, err := s.relayRows(b.Context(), &r, 0); err != nil || r.meter.Rows != count {
					b.Fatalf("%d rows, and %v", r.meter.Rows, err)
				}
			}
		})
	}
}
