package mysql

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

func FuzzShortRowsAreMaskedLikeAnyOther(f *testing.F) {
	long := "\xfc\x00\x01" + strings.Repeat("x", 256)
	for _, row := range []string{
		"\x01a\x02bc\x00", "\xfb\xfb\xfb", "\x01a\x00\x01c", "\x01a\x05b", "\x01a\x01b", "\x01a\x01b\x01c\x01d",
		long + "\x01b\x01c", "\x01a" + long + "\x01c", "\x01a\x80" + strings.Repeat("x", 128) + "\x01c",
	} {
		f.Add([]byte(row))
	}
	twice := func(dst, value []byte) ([]byte, bool) {
		return append(append(dst, value...), value...), len(value) == 0
	}
	f.Fuzz(func(t *testing.T, row []byte) {
		text := column{valueType: valueType{code: mysql.MYSQL_TYPE_VAR_STRING}}
		d := description{columns: []column{text, text, text}}
		d.useMasks(wire.Filter{Masks: []wire.Mask{nil, twice, nil}})
		quick, quickOK := d.appendRow([]byte("before"), row)
		d.plainText = false
		general, generalOK := d.appendRow([]byte("before"), row)
		if quickOK != generalOK || !bytes.Equal(quick, general) {
			t.Errorf("%q became %q, %v and not %q, %v", row, quick, quickOK, general, generalOK)
		}
	})
}
