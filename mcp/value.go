package mcp

import (
	"bytes"
	"unicode/utf8"
)

// maxExactInteger is 2^53 - 1, the last integer that a reader who holds numbers as doubles can tell from its neighbours.
const maxExactInteger = "9007199254740991"

// appendValue writes a cell as JSON. It is a string unless another JSON type holds it exactly.
func appendValue(text []byte, kind valueKind, cell []byte) []byte {
	switch {
	case cell == nil:
		return append(text, "null"...)
	case kind == kindNumber && isExactInteger(cell):
		return append(text, cell...)
	case kind == kindBool && string(cell) == "t":
		return append(text, "true"...)
	case kind == kindBool && string(cell) == "f":
		return append(text, "false"...)
	}
	return appendString(text, cell)
}

// isExactInteger is false for the leading zeros of MySQL's ZEROFILL, which JSON cannot write.
func isExactInteger(cell []byte) bool {
	digits := bytes.TrimPrefix(cell, []byte("-"))
	if len(digits) == 0 || digits[0] == '0' && len(cell) > 1 {
		return false
	}
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return false
		}
	}
	return len(digits) < len(maxExactInteger) || len(digits) == len(maxExactInteger) && string(digits) <= maxExactInteger
}

// appendString writes a JSON string. encoding/json has no way to append one without allocating, and this runs for every cell.
func appendString(text, value []byte) []byte {
	if !utf8.Valid(value) {
		value = bytes.ToValidUTF8(value, []byte(string(utf8.RuneError)))
	}
	text = append(text, '"')
	start := 0
	for i, c := range value {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		text = appendEscape(append(text, value[start:i]...), c)
		start = i + 1
	}
	return append(append(text, value[start:]...), '"')
}

func appendEscape(text []byte, c byte) []byte {
	const hexDigits = "0123456789abcdef"
	switch c {
	case '"', '\\':
		return append(text, '\\', c)
	case '\n':
		return append(text, '\\', 'n')
	case '\t':
		return append(text, '\\', 't')
	}
	return append(text, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
}
