package mcp

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	binaryCharset = 63
	// A column with this many decimals or more has no fixed number of them.
	floatingDecimals = 31
	// floatDigits is how many significant digits the server prints of a FLOAT.
	floatDigits = 6
	// maxFractionDigits is the precision of microseconds.
	maxFractionDigits = 6
	// The server writes an exponent where it would otherwise need this many places.
	plainPlaces = 15
)

var mysqlTypeNames = map[byte]string{
	mysql.MYSQL_TYPE_TINY: "tinyint", mysql.MYSQL_TYPE_SHORT: "smallint", mysql.MYSQL_TYPE_INT24: "mediumint",
	mysql.MYSQL_TYPE_LONG: "int", mysql.MYSQL_TYPE_LONGLONG: "bigint", mysql.MYSQL_TYPE_YEAR: "year",
	mysql.MYSQL_TYPE_FLOAT: "float", mysql.MYSQL_TYPE_DOUBLE: "double",
	mysql.MYSQL_TYPE_DECIMAL: "decimal", mysql.MYSQL_TYPE_NEWDECIMAL: "decimal",
	mysql.MYSQL_TYPE_DATE: "date", mysql.MYSQL_TYPE_NEWDATE: "date", mysql.MYSQL_TYPE_TIME: "time",
	mysql.MYSQL_TYPE_DATETIME: "datetime", mysql.MYSQL_TYPE_TIMESTAMP: "timestamp",
	mysql.MYSQL_TYPE_BIT: "bit", mysql.MYSQL_TYPE_GEOMETRY: "geometry", mysql.MYSQL_TYPE_VECTOR: "vector",
	mysql.MYSQL_TYPE_JSON: "json", mysql.MYSQL_TYPE_NULL: "null",
}

// mysqlRows turns go-mysql's decoded rows back into the text that the mysql client prints.
type mysqlRows struct {
	sink    rowSink
	binary  bool
	fields  []*mysql.Field
	columns []column
	cells   [][]byte
	// scratch holds the current row's cells that had to be written out.
	scratch []byte
}

func (r *mysqlRows) start(result *mysql.Result) error {
	r.fields, r.cells = result.Fields, make([][]byte, len(result.Fields))
	for _, field := range result.Fields {
		typeName, kind := mysqlType(field)
		r.columns = append(r.columns, column{name: string(field.Name), typeName: typeName, kind: kind, masked: string(field.OrgName) == maskedOrigin})
		if !r.binary {
			// go-mysql leaves only strings as the server wrote them.
			field.Type = mysql.MYSQL_TYPE_VAR_STRING
		}
	}
	r.sink.start(r.columns)
	return nil
}

func (r *mysqlRows) row(values []mysql.FieldValue) error {
	r.scratch = append(r.scratch[:0], 0) // Never nil, or an empty cell would read as NULL.
	for i := range values {
		r.cells[i] = nil
		if values[i].Type != mysql.FieldValueTypeNull {
			start := len(r.scratch)
			r.scratch = appendMySQLText(r.scratch, &values[i], r.fields[i], r.columns[i].kind)
			r.cells[i] = r.scratch[start:]
		}
	}
	if !r.sink.row(r.cells) {
		return errSinkFull
	}
	return nil
}

func mysqlType(field *mysql.Field) (string, valueKind) {
	name, known := mysqlTypeNames[field.Type]
	switch field.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		if field.Flag&mysql.UNSIGNED_FLAG != 0 {
			name += " unsigned"
		}
		return name, kindNumber
	case mysql.MYSQL_TYPE_YEAR:
		return name, kindNumber
	case mysql.MYSQL_TYPE_BIT, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_VECTOR:
		return name, kindBytes
	}
	if known {
		return name, kindText
	}
	return mysqlStringType(field)
}

func mysqlStringType(field *mysql.Field) (string, valueKind) {
	text, binary := "varchar", "varbinary"
	switch {
	case field.Flag&mysql.ENUM_FLAG != 0:
		return "enum", kindText
	case field.Flag&mysql.SET_FLAG != 0:
		return "set", kindText
	case field.Type == mysql.MYSQL_TYPE_STRING:
		text, binary = "char", "binary"
	case field.Type >= mysql.MYSQL_TYPE_TINY_BLOB && field.Type <= mysql.MYSQL_TYPE_BLOB:
		text, binary = "text", "blob"
	}
	if field.Charset == binaryCharset {
		return binary, kindBytes
	}
	return text, kindText
}

func appendMySQLText(text []byte, value *mysql.FieldValue, field *mysql.Field, kind valueKind) []byte {
	switch {
	case value.Type == mysql.FieldValueTypeSigned:
		return strconv.AppendInt(text, value.AsInt64(), 10)
	case value.Type == mysql.FieldValueTypeUnsigned:
		return append(text, zeroFilled(strconv.FormatUint(value.AsUint64(), 10), field)...)
	case value.Type == mysql.FieldValueTypeFloat:
		return append(text, zeroFilled(mysqlFloat(value.AsFloat64(), field), field)...)
	case kind == kindBytes:
		return hex.AppendEncode(append(text, "0x"...), value.AsString())
	case field.Type == mysql.MYSQL_TYPE_DATETIME || field.Type == mysql.MYSQL_TYPE_TIMESTAMP || field.Type == mysql.MYSQL_TYPE_TIME:
		return appendMySQLTime(text, value.AsString(), int(field.Decimal))
	}
	return append(text, value.AsString()...)
}

func zeroFilled(digits string, field *mysql.Field) string {
	if field.Flag&mysql.ZEROFILL_FLAG == 0 {
		return digits
	}
	return strings.Repeat("0", max(int(field.ColumnLength)-len(digits), 0)) + digits
}

// appendMySQLTime gives a time as many decimals as its column has; go-mysql writes six or none.
func appendMySQLTime(text, value []byte, decimals int) []byte {
	if decimals == 0 || decimals > maxFractionDigits {
		return append(text, value...)
	}
	whole, fraction, _ := bytes.Cut(value, []byte("."))
	return append(append(append(text, whole...), '.'), (string(fraction) + "000000")[:decimals]...)
}

func mysqlFloat(value float64, field *mysql.Field) string {
	if field.Decimal < floatingDecimals {
		return strconv.FormatFloat(value, 'f', int(field.Decimal), 64)
	}
	if field.Type == mysql.MYSQL_TYPE_FLOAT {
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', floatDigits-1, 64), 64)
	}
	mantissa, exponentText, _ := strings.Cut(strconv.FormatFloat(value, 'e', -1, 64), "e")
	exponent, _ := strconv.Atoi(exponentText)
	if exponent < -plainPlaces || exponent >= plainPlaces && value == math.Trunc(value) {
		return mantissa + "e" + strconv.Itoa(exponent)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}
