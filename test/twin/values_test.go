package twin_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
)

// A twin is one of the two databases.
type twin int

var bothTwins = [2]twin{0, 1}

func (w twin) name() string { return [...]string{"twin_a", "twin_b"}[w] }

// eitherTwin stands for a twin's name in statements and answers.
const eitherTwin = "twin_x"

// A kind is a column's type.
type kind string

const (
	integer kind = "int"
	text    kind = "text"
	date    kind = "date"
)

var kinds = []kind{integer, integer, integer, text, text, text, date}

// A name has one kind everywhere, so a statement stays well typed whichever column the server takes it for.
var names = map[kind][]string{
	integer: {"a", "b", "pin", "größe", "length"},
	text:    {"email", "ssn", "name", "Order Note", "select"},
	date:    {"born", "day"},
}

// Each twin has secretCount secrets of each kind. They are equal and NULL in the same places, and texts end alike,
// which is all that masks show. They differ in order and length, and one twin's secret is often another secret of the other.
const secretCount = 6

var (
	secretNumbers = [2][secretCount]int{{1, 2, 3, 4, 5, 6}, {5, 9, 1, 0, 2, 3}}
	secretWords   = [2][secretCount]string{{"ash", "birch", "cedar", "damson", "elm", "fir"}, {"willow", "oak", "yew", "alder", "pine", "beech"}}
)

func (w twin) secret(k kind, index int) string {
	number := secretNumbers[w][index]
	switch k {
	case integer:
		return strconv.Itoa(number)
	case text:
		return fmt.Sprintf("%d %s %04d", number, secretWords[w][index], index)
	default:
		return fmt.Sprintf("2001-01-1%d", number)
	}
}

// dice make every choice, from one seed.
type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

// guess gives a secret of one of the twins. Plain cells and literals are all guesses.
func (d dice) guess(k kind) string { return twin(d.IntN(2)).secret(k, d.IntN(secretCount)) }

func oneOf[T any](d dice, options []T) T { return options[d.IntN(len(options))] }

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
