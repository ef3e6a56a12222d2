package mcp

import (
	"strings"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// What a match is worth, by where it is.
const (
	inTableName     = 4.0
	inColumnName    = 1.5
	inTableComment  = 1.5
	inColumnComment = 1.0
	inSchemaName    = 1.0
)

// A searchIndex has the tables that each word occurs in, so that a search compares with each word once.
type searchIndex struct {
	schema   *roleapi.Schema
	postings map[string]*[]posting
}

type posting struct {
	table  int32
	weight float32
}

func newSearchIndex(schema *roleapi.Schema) *searchIndex {
	index := &searchIndex{schema: schema, postings: map[string]*[]posting{}}
	// Most column names recur, and are cut into words only once.
	lists := map[string][]*[]posting{}
	var table int32
	add := func(text string, weight float32) {
		if text == "" {
			return
		}
		if _, known := lists[text]; !known {
			lists[text] = index.listsOf(text)
		}
		// A word counts for more in a short name, so that orders comes before order_notes.
		weight += weight / float32(2*max(len(lists[text]), 1))
		for _, list := range lists[text] {
			post(list, posting{table, weight})
		}
	}
	for _, t := range schema.Tables {
		add(t.Relation, inTableName)
		add(t.Schema, inSchemaName)
		add(t.Comment, inTableComment)
		for _, column := range t.Columns {
			add(column.Name, inColumnName)
			add(column.Comment, inColumnComment)
			add(strings.Join(column.Enum, " "), inColumnComment)
		}
		table++
	}
	return index
}

// listsOf returns the posting list of each word of a text.
func (index *searchIndex) listsOf(text string) []*[]posting {
	var lists []*[]posting
	for _, word := range words(text) {
		if index.postings[word] == nil {
			index.postings[word] = new([]posting)
		}
		lists = append(lists, index.postings[word])
	}
	return lists
}

// post keeps the greatest weight that a word has in a table. Tables arrive in order.
func post(list *[]posting, p posting) {
	if last := len(*list) - 1; last >= 0 && (*list)[last].table == p.table {
		(*list)[last].weight = max((*list)[last].weight, p.weight)
		return
	}
	*list = append(*list, p)
}

// scores gives each table the sum, over the wanted words, of its best match for that word.
func (index *searchIndex) scores(wanted []string) []float32 {
	total, best := make([]float32, len(index.schema.Tables)), make([]float32, len(index.schema.Tables))
	for _, want := range wanted {
		clear(best)
		for word, list := range index.postings {
			if like := likeness(want, word); like > 0 {
				for _, p := range *list {
					best[p.table] = max(best[p.table], like*p.weight)
				}
			}
		}
		for i, score := range best {
			total[i] += score
		}
	}
	return total
}
