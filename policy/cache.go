package policy

import (
	"hash/maphash"
	"slices"
	"sync"
)

const (
	cacheMaxBytes      = 8 << 20
	cacheMaxEntryBytes = cacheMaxBytes / 8
	// cacheMaxReadings bounds the lookups for one statement.
	cacheMaxReadings = 4
	// Past cacheOpenBytes a key is let in only when it comes again, and cacheTurnedAway is how many can be recognised then.
	cacheOpenBytes  = cacheMaxBytes / 8
	cacheTurnedAway = 1 << 14
)

// A Cache remembers a judge's verdicts, so that statements which differ only in literals that the judge
// did not read are parsed once. It is safe for concurrent use.
type Cache struct {
	judge *Judge

	mu      sync.RWMutex
	entries map[string]cacheEntry
	bytes   int
	// turnedAway holds hashes of the keys that were not let in.
	turnedAway []uint32
}

// A cacheEntry is stored under the key of a shape, or under that key followed by some of a statement's literals.
type cacheEntry struct {
	// verdict holds for every statement with this key.
	verdict *Verdict
	// readings, in place of a verdict, list the sets of literals that verdicts on this shape have depended on.
	readings []cacheReading
	bytes    int
}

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

// put keeps statements that never repeat from filling the cache, where they would burden the garbage collector
// and push out those that do.
func (c *Cache) put(key []byte, entry cacheEntry) {
	const overhead = 128
	entry.bytes += len(key) + overhead
	if entry.bytes > cacheMaxEntryBytes || c.bytes+entry.bytes > cacheOpenBytes && !c.cameBefore(key) {
		return
	}
	c.bytes += entry.bytes - c.entries[string(key)].bytes
	if c.bytes > cacheMaxBytes {
		delete(c.entries, string(key))
		c.shrink()
	}
	c.entries[string(key)] = entry
}

// shrink drops entries at random, which needs no bookkeeping on a hit.
func (c *Cache) shrink() {
	for key, dropped := range c.entries {
		delete(c.entries, key)
		if c.bytes -= dropped.bytes; c.bytes <= cacheMaxBytes {
			return
		}
	}
}

var cacheSeed = maphash.MakeSeed()

// cameBefore can be wrong either way, which costs only time.
func (c *Cache) cameBefore(key []byte) bool {
	if c.turnedAway == nil {
		c.turnedAway = make([]uint32, cacheTurnedAway)
	}
	hash := maphash.Bytes(cacheSeed, key)
	slot, mark := &c.turnedAway[hash%cacheTurnedAway], uint32(hash>>32)
	seen := *slot == mark
	*slot = mark
	return seen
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
