package mcp

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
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

// appendString writes a JSON string, with U+FFFD in place of each byte that is not UTF-8.
func appendString[Text []byte | string](text []byte, value Text) []byte {
	text, _ = jsontext.AppendQuote(text, value) // its one error says that it has done so
	return text
}
