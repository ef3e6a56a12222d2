package mysql

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

const (
	unsignedParam = 0x80
	// maxKeptValues is the most that an idle statement keeps room for.
	maxKeptValues = 32
)

// bindings are the values of a prepared statement. They are decoded and encoded afresh
// for each run, so that the server gets exactly those that were judged.
type bindings struct {
	count int
	// types last from one run to the next.
	types []valueType
	// values point into the client's command.
	values []boundValue
	// long has the values that came in pieces, by index, and longSize the bytes of those pieces.
	long     map[int][]byte
	longSize int
	// oversize is the size at which long data was dropped.
	oversize int
}

type boundValue struct {
	bytes      []byte
	null, long bool
}

// paramCode replaces a type that the protocol has, but that a server would read in another way, with one that is encoded alike.
func paramCode(code byte) byte {
	switch code {
	case mysql.MYSQL_TYPE_YEAR:
		return mysql.MYSQL_TYPE_SHORT
	case mysql.MYSQL_TYPE_INT24:
		return mysql.MYSQL_TYPE_LONG
	case mysql.MYSQL_TYPE_BIT, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_VECTOR:
		return mysql.MYSQL_TYPE_BLOB
	}
	return code
}

// isParamType leaves out the types that only servers use.
func (t valueType) isParamType() bool {
	return t.code <= mysql.MYSQL_TYPE_DATETIME || t.isString() || t.code == mysql.MYSQL_TYPE_NEWDECIMAL || t.code == mysql.MYSQL_TYPE_JSON
}

func (t valueType) isTemporal() bool {
	return t.code == mysql.MYSQL_TYPE_TIMESTAMP || t.code >= mysql.MYSQL_TYPE_DATE && t.code <= mysql.MYSQL_TYPE_DATETIME
}

// bind reads the rest of COM_STMT_EXECUTE, and reports whether it is well formed.
func (b *bindings) bind(fields *reader, input textCode) bool {
	if b.count == 0 {
		return !fields.overrun && len(b.long) == 0
	}
	nulls := fields.take((b.count + 7) / 8)
	if fields.uint(1) != 0 {
		b.types = b.types[:0]
		for range b.count {
			b.types = append(b.types, valueType{paramCode(byte(fields.uint(1))), fields.uint(1)&unsignedParam != 0})
		}
	}
	if fields.overrun || len(b.types) != b.count {
		return false
	}
	longValues := 0
	for i, t := range b.types {
		var v boundValue
		v.bytes, v.long = b.long[i]
		v.null = !v.long && (nulls[i/8]&(1<<(i%8)) != 0 || t.code == mysql.MYSQL_TYPE_NULL)
		switch {
		case v.long && !t.isString(), !v.null && !t.isParamType():
			return false
		case !v.long && !v.null:
			v.bytes = t.read(fields)
		}
		if t.isString() && !t.isBlob() || t.code == mysql.MYSQL_TYPE_JSON {
			v.bytes = input.decode(v.bytes)
		}
		if v.long {
			b.long[i] = v.bytes
			longValues++
		}
		b.values = append(b.values, v)
	}
	return !fields.overrun && longValues == len(b.long)
}

// params gives the values as the guard reads them.
func (b *bindings) params() []wire.Param {
	params := make([]wire.Param, len(b.values))
	for i, v := range b.values {
		t := b.types[i]
		params[i] = wire.Param{Value: v.bytes, Null: v.null, Binary: t.isTemporal()}
		if t.width() > 0 && !v.null {
			params[i].Value = t.appendText(nil, v.bytes)
		}
	}
	return params
}

// appendTo finishes COM_STMT_EXECUTE. It always names the types, since the server may not have seen the run that last did.
func (b *bindings) appendTo(out []byte) []byte {
	if b.count == 0 {
		return out
	}
	nulls := len(out)
	out = append(append(out, make([]byte, (b.count+7)/8)...), 1)
	for _, t := range b.types {
		if out = append(out, t.code, 0); t.unsigned {
			out[len(out)-1] = unsignedParam
		}
	}
	for i, v := range b.values {
		if v.null {
			out[nulls+i/8] |= 1 << (i % 8)
		} else if !v.long {
			out = b.types[i].append(out, v.bytes)
		}
	}
	return out
}

// release forgets the values of one run.
func (b *bindings) release() {
	if clear(b.values); len(b.values) > maxKeptValues {
		b.values = nil
	}
	b.values, b.long, b.longSize, b.oversize = b.values[:0], nil, 0, 0
}
