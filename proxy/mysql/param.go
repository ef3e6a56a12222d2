package mysql

import (
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/proxy/proposal"
	protocol "github.com/sqlward/sqlward/wire/mysql"
)

// The names of the types that are not sent as their bytes. The protocol gives their values as text.
const (
	typeInteger = "integer"
	typeFloat   = "float"
	typeDouble  = "double"
)

var typeNames = map[byte]string{
	mysql.MYSQL_TYPE_TINY: typeInteger, mysql.MYSQL_TYPE_SHORT: typeInteger, mysql.MYSQL_TYPE_LONG: typeInteger, mysql.MYSQL_TYPE_LONGLONG: typeInteger,
	mysql.MYSQL_TYPE_FLOAT: typeFloat, mysql.MYSQL_TYPE_DOUBLE: typeDouble, mysql.MYSQL_TYPE_DECIMAL: "decimal", mysql.MYSQL_TYPE_NEWDECIMAL: "decimal",
	mysql.MYSQL_TYPE_DATE: "date", mysql.MYSQL_TYPE_TIME: "time", mysql.MYSQL_TYPE_DATETIME: "datetime", mysql.MYSQL_TYPE_TIMESTAMP: "timestamp",
	mysql.MYSQL_TYPE_TINY_BLOB: "blob", mysql.MYSQL_TYPE_BLOB: "blob", mysql.MYSQL_TYPE_MEDIUM_BLOB: "blob", mysql.MYSQL_TYPE_LONG_BLOB: "blob",
	mysql.MYSQL_TYPE_JSON: "json",
}

// ReadParams fills in the text and the type's name of each parameter.
func (*Engine) ReadParams(params []proposal.Param) {
	for i := range params {
		p := &params[i]
		if p.Null {
			continue
		}
		p.Text, p.TypeName = proposal.TextOrHex(p.Value), typeNames[byte(p.Type)]
		if !p.Binary {
			continue
		}
		format := mysql.FormatBinaryDateTime
		if byte(p.Type) == mysql.MYSQL_TYPE_TIME {
			format = mysql.FormatBinaryTime
		}
		if text, err := format(len(p.Value), p.Value); err == nil {
			p.Text = string(text)
		}
	}
}

// argument gives a parameter in the form that go-mysql sends with the same type and value.
func argument(p proposal.Param) any {
	if p.Null {
		return nil
	}
	// The protocol wrote these numbers, so they parse.
	switch text, name := string(p.Value), typeNames[byte(p.Type)]; {
	case name == typeInteger && p.Type&protocol.UnsignedType != 0:
		n, _ := strconv.ParseUint(text, 10, 64)
		return n
	case name == typeInteger:
		n, _ := strconv.ParseInt(text, 10, 64)
		return n
	case name == typeFloat:
		n, _ := strconv.ParseFloat(text, 32)
		return float32(n)
	case name == typeDouble:
		n, _ := strconv.ParseFloat(text, 64)
		return n
	}
	return mysql.TypedBytes{Type: byte(p.Type), Bytes: p.Value}
}
