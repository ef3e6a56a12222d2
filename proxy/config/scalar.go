package config

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"gopkg.in/yaml.v3"
)

var (
	wholeNumber = regexp.MustCompile(`^[1-9]\d*(_\d{3})*$`)
	byteSize    = regexp.MustCompile(`^([1-9]\d*(?:_\d{3})*|(?:0|[1-9]\d*)\.\d{1,2}) ?([a-z]*)$`)
	byteUnits   = map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
	plainName   = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.@-]*$`)
)

// longestDuration is within what the servers' timeouts hold: 2^31 milliseconds.
const longestDuration = 24 * 24 * time.Hour

// text reads a single value, with its ${…} expanded. Messages quote the node instead, since what was expanded may be a secret.
func (v value) text() (string, bool) {
	switch {
	case isNull(v.node):
		v.fail("the value is missing")
		return "", false
	case v.node.Kind != yaml.ScalarNode:
		v.fail("expected a single value, not a list or a mapping")
		return "", false
	}
	return v.expand(v.node.Value)
}

// filled reads a value that may not be blank.
func (v value) filled() (string, bool) {
	text, ok := v.text()
	if ok && strings.TrimSpace(text) == "" {
		v.fail("the value is empty")
		return "", false
	}
	return text, ok
}

// word reads a value in which the space around it means nothing.
func (v value) word() (string, bool) {
	text, ok := v.filled()
	return strings.TrimSpace(text), ok
}

// checkName checks a key that names a connection or a role.
func (e entry) checkName() {
	if !plainName.MatchString(e.name) {
		e.key.fail("the name %q may hold only letters, digits and _ . @ -", e.name)
	}
}

// sqlName reads the name of a database object, or a pattern. A name that matches nothing is harmless in a grant,
// but not in an exclusion, so the slips that would produce one are refused.
func (v value) sqlName() (string, bool) {
	text, ok := v.word()
	switch {
	case !ok:
		return "", false
	case strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) || strings.ContainsRune("“”„‘’`", c) }):
		v.fail(`%+q holds a curly quote, a backtick or an invisible character: retype it, with straight quotes (")`, v.node.Value)
	case v.node.Style == 0 && strings.Contains(text, " - "):
		v.fail("%q looks like several items: line up their dashes", v.node.Value)
	case !strings.HasPrefix(text, `"`) && (strings.ContainsAny(text, ",;") || strings.Contains(text, " !")):
		v.fail("%q looks like several names: write a list, as in [a, b]", v.node.Value)
	default:
		return text, true
	}
	return "", false
}

func oneOf[T ~string](v value, choices ...T) T {
	text, ok := v.word()
	if !ok || slices.Contains(choices, T(text)) {
		return T(text)
	}
	v.fail("unknown value %q; %s", v.node.Value, Suggest(text, choices))
	return ""
}

func (v value) boolean() bool {
	text, ok := v.word()
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		if ok {
			v.fail("%q is neither true nor false", v.node.Value)
		}
	}
	return false
}

func (v value) count(most int64) int64 {
	text, ok := v.word()
	if !ok {
		return 0
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	switch {
	case !wholeNumber.MatchString(text):
		v.fail("%q is not a whole number above zero, such as 1000 or 1_000_000", v.node.Value)
	case err != nil || n > most:
		v.fail("%q is too large: the most is %d", v.node.Value, most)
	}
	return n
}

func (v value) size() int64 {
	text, ok := v.word()
	if !ok {
		return 0
	}
	if parts := byteSize.FindStringSubmatch(strings.ToLower(text)); parts != nil {
		number, err := strconv.ParseFloat(strings.ReplaceAll(parts[1], "_", ""), 64)
		unit := byteUnits[parts[2]]
		fractionOfByte := unit == 1 && number != math.Trunc(number)
		if bytes := number * unit; err == nil && !fractionOfByte && bytes >= 1 && bytes <= mostCount {
			return int64(bytes)
		}
	}
	v.fail("%q is not a size above zero, such as 8MiB; the units are B, kB, MB, GB, KiB, MiB and GiB", v.node.Value)
	return 0
}

func (v value) duration() time.Duration {
	text, ok := v.word()
	if !ok {
		return 0
	}
	duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || duration < time.Millisecond || duration > longestDuration {
		v.fail("%q is not a time from 1ms to 576h, with its unit, such as 500ms, 10s or 2m", v.node.Value)
	}
	return duration
}

func (v value) path() string {
	text, ok := v.word()
	if !ok {
		return ""
	}
	return v.resolve(text)
}
