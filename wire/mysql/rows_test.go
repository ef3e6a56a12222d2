package mysql

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// Masking a row in place must give what decoding it, masking the value and encoding it again would.
func FuzzMaskedRows(f *testing.F) {
	long := "\xfc\x00\x01" + strings.Repeat("x", 256)
	for _, row := range []string{
		"\x01a\x02bc\x00", "\xfb\xfb\xfb", "\x01a\x00\x01c", "\x01a\x05b", "\x01a\x01b", "\x01a\x01b\x01c\x01d", "\x01a\xfc\x01",
		long + "\x01b\x01c", "\x01a" + long + "\x01c", "\x01a\x80" + strings.Repeat("x", 128) + "\x01c",
	} {
		f.Add(false, []byte(row))
		f.Add(true, []byte("\x00\x00\x07"+row))
		f.Add(true, []byte("\x00\x0c"+row))
	}
	twice := func(dst, value []byte) ([]byte, bool) {
		return append(append(dst, value...), value...), len(value) == 0
	}
	f.Fuzz(func(t *testing.T, binary bool, row []byte) {
		d := description{binary: binary}
		for _, code := range []byte{mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_VAR_STRING, mysql.MYSQL_TYPE_VAR_STRING} {
			d.add((&mysql.Field{Type: code, Charset: collationMySQL}).Dump(), textCode{}, false)
		}
		d.useMasks(wire.Filter{Masks: []wire.Mask{nil, twice, nil}})
		want, wellFormed := d.decode(row)
		masked, ok := d.appendRow([]byte("before"), row)
		if ok != wellFormed {
			t.Fatalf("%q was taken: %t", row, ok)
		}
		if ok {
			want[1] += want[1]
			if got, whole := d.decode(bytes.TrimPrefix(masked, []byte("before"))); !whole || !slices.Equal(got, want) {
				t.Errorf("%q became %q", row, masked)
			}
		}
	})
}
