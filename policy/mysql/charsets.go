package mysql

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/charset"
)

// The parser rejects the character sets that TiDB cannot store. They have no bearing on a verdict,
// so it is told of the servers' own.
func init() {
	for name := range strings.FieldsSeq(`armscii8 big5 cp1250 cp1251 cp1256 cp1257 cp850 cp852 cp866 cp932 dec8 eucjpms euckr
		gb2312 geostd8 greek hebrew hp8 keybcs2 koi8r koi8u latin2 latin5 latin7 macce macroman sjis swe7 tis620 ucs2 ujis
		utf16 utf16le utf32`) {
		// It gives what it knows of the set along with the error.
		if known, _ := charset.GetCharsetInfo(name); known != nil {
			charset.AddCharset(known)
		}
	}
}
