package mcp

import (
	"slices"
	"testing"
)

func TestFormsOfANameHaveTheSameWords(t *testing.T) {
	for a, b := range map[string]string{
		"OrderLines": "order_line", "customerID": "customer id", "categories": "category", "movies": "movie", "addresses": "address",
		"statuses": "status", "boxes": "box", "houses": "house", "batches": "batch", "people": "person", "line2": "LINE-2",
	} {
		if !slices.Equal(words(a), words(b)) {
			t.Errorf("%s has %q, but %s has %q", a, words(a), b, words(b))
		}
	}
}

func TestLikeness(t *testing.T) {
	for _, c := range []struct {
		wanted, word string
		want         float32
	}{
		{"order", "order", sameWord}, {"ordre", "order", oneTypo}, {"ordr", "order", oneTypo}, {"cust", "customer", startOfWord},
		{"costumer", "customer", twoTypos}, {"name", "username", partOfWord}, {"customer", "cust", abbreviation},
		{"id", "is", 0}, {"2024", "2025", 0}, {"total", "title", 0},
	} {
		if got := likeness(c.wanted, c.word); got != c.want {
			t.Errorf("likeness(%s, %s) = %v, not %v", c.wanted, c.word, got, c.want)
		}
	}
}
