package mcp

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

const (
	maxSearchWords = 12
	maxHits        = 10
	// The best hits come with all their columns, which often saves the agent a call to describe_table.
	wholeHits       = 3
	maxWholeColumns = 40
	maxHitColumns   = 8
	// A hit is left out if it scores less than this share of the best one.
	weakestHit = 0.25
)

var fillerWords = words("a all an and are by do does each for from has have how in is many most of on or per that the to what when where which who with")

type searchAnswer struct {
	Tables []briefTable `json:"tables"`
	// More counts the weaker hits that were left out.
	More int `json:"more,omitzero"`
}

type hit struct {
	table
	score float32
}

func searchSchema(ctx context.Context, c *call) ([]byte, error) {
	wanted := keywords(c.Text)
	if len(wanted) == 0 {
		return nil, errors.New("text needs a word to look for; list_tables shows everything")
	}
	granted, err := c.catalog(ctx)
	if err != nil {
		return nil, err
	}
	hits := rank(granted, wanted)
	answer := searchAnswer{}
	for i, h := range hits[:min(len(hits), maxHits)] {
		if h.score < hits[0].score*weakestHit {
			break
		}
		columns := slices.Collect(h.Columns.All())
		if i >= wholeHits || len(columns) > maxWholeColumns {
			columns = matchingColumns(columns, wanted)
		}
		answer.Tables = append(answer.Tables, h.brief(columns))
	}
	answer.More = len(hits) - len(answer.Tables)
	return roleapi.Encode(answer)
}

// keywords drops the filler of a question, unless that is all there is.
func keywords(text string) []string {
	all := words(text)
	kept := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return slices.Contains(fillerWords, word) })
	if len(kept) == 0 {
		kept = all
	}
	return kept[:min(len(kept), maxSearchWords)]
}

func rank(granted catalog, wanted []string) []hit {
	var hits []hit
	for _, database := range granted {
		for i, score := range database.searchIndex().scores(wanted) {
			if t := database.table(i); score > 0 && t.inScope() {
				hits = append(hits, hit{t, score})
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
	return hits
}

// matchingColumns returns the columns that best match the wanted words.
func matchingColumns(columns []roleapi.Column, wanted []string) []roleapi.Column {
	scores := map[string]float32{}
	var matching []roleapi.Column
	for _, column := range columns {
		name, comment := words(column.Name), words(column.Comment)
		for _, word := range wanted {
			scores[column.Name] += max(bestLikeness(word, name)*inColumnName, bestLikeness(word, comment)*inColumnComment)
		}
		if scores[column.Name] > 0 {
			matching = append(matching, column)
		}
	}
	slices.SortStableFunc(matching, func(a, b roleapi.Column) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	return matching[:min(len(matching), maxHitColumns)]
}

func bestLikeness(wanted string, among []string) float32 {
	var best float32
	for _, word := range among {
		best = max(best, likeness(wanted, word))
	}
	return best
}
