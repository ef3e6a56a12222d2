package policy

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
)

const (
	cacheMaxBytes      = 8 << 20
	cacheMaxEntryBytes = cacheMaxBytes / 8
	// cacheMaxReadings bounds the lookups for one statement.
	cacheMaxReadings = 4
)

// A Cache remembers a judge's verdicts, so that statements which differ only in literals that the judge
// did not read are parsed once. It is safe for concurrent use.
type Cache struct {
	judge *Judge

	mu      sync.RWMutex
	entries map[string]cacheEntry
	bytes   int
}

// A cacheEntry is stored under the key of a shape, or under that key followed by some of a statement's literals.
type cacheEntry struct {
	// verdict holds for every statement with this key.
	verdict *Verdict
	// readings, in place of a verdict, list the sets of literals that verdicts on this shape have depended on.
	readings []cacheReading
	bytes    int
}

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
	literals    []Span
}

var cacheKeys = sync.Pool{New: func() any { return new(cacheKey) }}

// NewCache returns an empty cache. Like its judge, it serves one role and one catalog snapshot.
func NewCache(judge *Judge) *Cache {
	return &Cache{judge: judge, entries: map[string]cacheEntry{}}
}

// Judge gives the verdict that the judge would. Only the offsets in Inert and Ranges, and a name that MySQL makes
// of an output's text, may be those of another statement.
func (c *Cache) Judge(request Request) *Verdict {
	if CheckText(request.SQL) != nil {
		return c.judge.Judge(request)
	}
	key, _ := cacheKeys.Get().(*cacheKey)
	defer cacheKeys.Put(key)
	key.setShape(c.judge.Dialect(), request)
	if verdict := c.find(key, request.SQL); verdict != nil {
		return verdict
	}
	verdict := c.judge.Judge(request)
	if !verdict.NeedsSession && (!verdict.NeedsParams || !request.Bound) {
		c.remember(key, request.SQL, verdict)
	}
	return verdict
}

func (c *Cache) find(key *cacheKey, sql string) *Verdict {
	c.mu.RLock()
	defer c.mu.RUnlock()
	entry := c.entries[string(key.shape)]
	for _, reading := range entry.readings {
		if verdict := c.entries[string(key.with(sql, reading))].verdict; verdict != nil {
			return verdict
		}
	}
	return entry.verdict
}

func (c *Cache) remember(key *cacheKey, sql string, verdict *Verdict) {
	reading := key.readingOf(sql, verdict)
	// A verdict's names can be slices of the statement, which keep all of it alive.
	entry := cacheEntry{verdict: verdict, bytes: len(sql) + cachedSize(verdict)}
	c.mu.Lock()
	defer c.mu.Unlock()
	if reading.equal(cacheReading{}) {
		c.put(key.shape, entry)
		return
	}
	c.put(key.with(sql, reading), entry)
	readings := c.entries[string(key.shape)].readings
	if slices.ContainsFunc(readings, reading.equal) {
		return
	}
	readings = append([]cacheReading{reading}, readings[:min(len(readings), cacheMaxReadings-1)]...)
	c.put(key.shape, cacheEntry{readings: readings, bytes: len(readings) * 16 * len(key.literals)})
}

// put makes room by dropping entries at random, which needs no bookkeeping on a hit.
func (c *Cache) put(key []byte, entry cacheEntry) {
	const overhead = 128
	if entry.bytes += len(key) + overhead; entry.bytes > cacheMaxEntryBytes {
		return
	}
	c.bytes += entry.bytes - c.entries[string(key)].bytes
	delete(c.entries, string(key))
	for other, dropped := range c.entries {
		if c.bytes <= cacheMaxBytes {
			break
		}
		delete(c.entries, other)
		c.bytes -= dropped.bytes
	}
	c.entries[string(key)] = entry
}

// cachedSize estimates the memory that a verdict holds.
func cachedSize(verdict *Verdict) int {
	const perVerdict, perOutput, perName, perOffset = 512, 96, 48, 8
	size := perVerdict + len(verdict.Inner) + perName*(len(verdict.Tables)+len(verdict.Names)+len(verdict.Steps)) + perOffset*cap(verdict.Inert)
	for _, output := range verdict.Outputs {
		size += perOutput + perName*len(output.Sources)
	}
	return size
}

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
		i, found := slices.BinarySearchFunc(k.literals, offset, func(span Span, offset int) int { return span.Start - offset })
		return i, found && SkipDigits(sql, offset) == k.literals[i].End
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
	inert := make(map[int]bool, len(verdict.Inert))
	for _, offset := range verdict.Inert {
		if offset >= 0 && ByteAt(sql, offset) == '-' { // the parser puts a negative number at its sign
			offset = len(sql) - len(strings.TrimLeft(sql[offset:], "-( "))
		}
		inert[offset] = true
	}
	reading := cacheReading{ranges: k.rangesOf(sql, verdict)}
	for _, r := range reading.ranges {
		inert[k.literals[r.Low].Start], inert[k.literals[r.High].Start] = true, true
	}
	for i, literal := range k.literals {
		if !inert[literal.Start] || verdict.Inner != "" {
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
