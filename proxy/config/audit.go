package config

import (
	"regexp"
	"strconv"
	"time"
)

// Audit configures the audit log.
type Audit struct {
	// Key signs the log. Empty means the one in the state store.
	Key Secret
	// Retention is a whole number of days, or zero to keep every record.
	Retention time.Duration
	// Stdout says that `sqlward serve` also prints each record.
	Stdout bool
}

// shortestAuditKey keeps someone who has the log from guessing its key.
const shortestAuditKey = 32

var dayCount = regexp.MustCompile(`^([1-9]\d{0,4}) ?(d|days?)$`)

func (b *builder) readAudit(v value) {
	v.fields(map[string]func(value){
		"key":       func(v value) { b.config.Audit.Key = readAuditKey(v) },
		"retention": func(v value) { b.config.Audit.Retention = v.days() },
		"stdout":    func(v value) { b.config.Audit.Stdout = v.boolean() },
	})
}

func readAuditKey(v value) Secret {
	text, ok := v.word()
	if ok && len(text) < shortestAuditKey {
		v.fail("the key needs at least %d characters; `openssl rand -hex 32` makes one", shortestAuditKey)
	}
	return Secret(text)
}

func (v value) days() time.Duration {
	text, ok := v.word()
	if !ok {
		return 0
	}
	parts := dayCount.FindStringSubmatch(text)
	if parts == nil {
		v.fail("%q is not a number of days from 1d to 99999d, such as 90d; leave the key out to keep everything", v.node.Value)
		return 0
	}
	days, _ := strconv.Atoi(parts[1]) // at most five digits
	return time.Duration(days) * 24 * time.Hour
}
