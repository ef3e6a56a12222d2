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

// A searchIndex has the phrases that each word occurs in, so that a search compares with each word once.
type searchIndex struct {
	tables int
	byWord map[string][]*phrase
}

// A phrase is a name or a comment, with the tables that have it. Most column names recur.
type phrase struct {
	weight float32
	tables []int32
}

// phrases are those of one weight, by their text.
type phrases struct {
	index  *searchIndex
	weight float32
	byText map[string]*phrase
}

func newSearchIndex(schema *roleapi.Schema) *searchIndex {
	index := &searchIndex{tables: len(schema.Tables), byWord: map[string][]*phrase{}}
	worth := func(weight float32) *phrases { return &phrases{index, weight, map[string]*phrase{}} }
	tables, schemas, tableComments := worth(inTableName), worth(inSchemaName), worth(inTableComment)
	columns, columnComments := worth(inColumnName), worth(inColumnComment)
	for i := range schema.Tables {
		t := &schema.Tables[i]
		tables.add(t.Relation, i)
		schemas.add(t.Schema, i)
		tableComments.add(t.Comment, i)
		for column := range t.Columns.All() {
			columns.add(column.Name, i)
			columnComments.add(column.Comment, i)
			columnComments.add(strings.Join(column.Enum, " "), i)
		}
	}
	return index
}

func (p *phrases) add(text string, table int) {
	if text == "" {
		return
	}
	known := p.byText[text]
	if known == nil {
		parts := words(text)
		// A word counts for more in a short name, so that orders comes before order_notes.
		known = &phrase{weight: p.weight + p.weight/float32(2*max(len(parts), 1))}
		p.byText[text] = known
		for _, word := range parts {
			p.index.byWord[word] = append(p.index.byWord[word], known)
		}
	}
	known.tables = append(known.tables, int32(table))
}

// scores gives each table the sum, over the wanted words, of its best match for that word.
func (index *searchIndex) scores(wanted []string) []float32 {
	total, best := make([]float32, index.tables), make([]float32, index.tables)
	for _, want := range wanted {
		clear(best)
		for word, found := range index.byWord {
			if like := likeness(want, word); like > 0 {
				raise(best, found, like)
			}
		}
		for i, score := range best {
			total[i] += score
		}
	}
	return total
}

func raise(best []float32, found []*phrase, like float32) {
	for _, p := range found {
		for _, table := range p.tables {
			best[table] = max(best[table], like*p.weight)
		}
	}
}
