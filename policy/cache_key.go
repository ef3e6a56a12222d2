package policy

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/sqlward/sqlward/policy/lexical"
)

// A cacheReading says what a verdict depends on. It gives literals by their order in the statement.
type cacheReading struct {
	literals []int32
	ranges   []KeyRange
}

func (r cacheReading) equal(other cacheReading) bool {
	return slices.Equal(r.literals, other.literals) && slices.Equal(r.ranges, other.ranges)
}

// A cacheKey is the reusable space in which one statement's keys are built.
type cacheKey struct {
	shape, full []byte
	literals    []lexical.Span
}

var cacheKeys = sync.Pool{New: func() any { return new(cacheKey) }}

// setShape builds the key that a request shares with all that differ from it only in plain literals.
func (k *cacheKey) setShape(dialect Dialect, request Request) {
	k.shape = append(k.shape[:0], cacheFlag(request.QueryOnly), cacheFlag(request.Bound))
	k.shape = appendCounted(k.shape, request.SearchPath)
	k.shape = binary.AppendUvarint(k.shape, uint64(len(request.ParamTypes)))
	for _, id := range request.ParamTypes {
		k.shape = binary.AppendUvarint(k.shape, uint64(id))
	}
	textStart := len(k.shape)
	var plain bool
	if k.shape, k.literals, plain = dialect.Shape(request.SQL, k.shape, k.literals[:0]); !plain {
		k.shape, k.literals = append(k.shape[:textStart], request.SQL...), k.literals[:0]
	}
}

// with gives the shape's key followed by some literals. The result lasts until the next call.
func (k *cacheKey) with(sql string, reading cacheReading) []byte {
	k.full = append(append(k.full[:0], k.shape...), 0, 0) // no marker is two NULs
	k.full = binary.BigEndian.AppendUint32(k.full, uint32(len(reading.ranges)))
	for _, r := range reading.ranges {
		k.full = binary.BigEndian.AppendUint64(k.full, uint64(r.Low)<<32|uint64(r.High))
		k.full = append(k.full, cacheFlag(r.isShort(k.literal(sql, r.Low), k.literal(sql, r.High))))
	}
	for _, i := range reading.literals {
		k.full = appendCounted(binary.BigEndian.AppendUint32(k.full, uint32(i)), k.literal(sql, int(i)))
	}
	return k.full
}

func (k *cacheKey) literal(sql string, i int) string {
	return sql[k.literals[i].Start:k.literals[i].End]
}

// rangesOf gives a verdict's ranges by the order of their literals. It gives none unless all are between
// bare numbers, whose text is what the judge read.
func (k *cacheKey) rangesOf(sql string, verdict *Verdict) (ranges []KeyRange) {
	number := func(offset int) (int, bool) {
		i, found := slices.BinarySearchFunc(k.literals, offset, func(span lexical.Span, offset int) int { return span.Start - offset })
		return i, found && lexical.SkipDigits(sql, offset) == k.literals[i].End
	}
	for _, r := range verdict.Ranges {
		low, lowBare := number(r.Low)
		high, highBare := number(r.High)
		if !lowBare || !highBare {
			return nil
		}
		ranges = append(ranges, KeyRange{Low: low, High: high, Most: r.Most})
	}
	return ranges
}

// readingOf lists the literals that a verdict does not declare inert. One that quotes the statement depends on all.
func (k *cacheKey) readingOf(sql string, verdict *Verdict) cacheReading {
	reading := cacheReading{ranges: k.rangesOf(sql, verdict)}
	idle := make([]bool, len(k.literals))
	for _, r := range reading.ranges {
		idle[r.Low], idle[r.High] = true, true
	}
	next := 0
	for _, offset := range verdict.Inert {
		if lexical.ByteAt(sql, offset) == '-' { // the parser puts a negative number at its sign
			offset = len(sql) - len(strings.TrimLeft(sql[offset:], "-( "))
		}
		for ; next < len(k.literals) && k.literals[next].Start <= offset; next++ {
			idle[next] = idle[next] || k.literals[next].Start == offset
		}
	}
	for i := range idle {
		if !idle[i] || verdict.Inner != "" {
			reading.literals = append(reading.literals, int32(i))
		}
	}
	return reading
}

func appendCounted(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

func cacheFlag(set bool) byte {
	if set {
		return 1
	}
	return 0
}
