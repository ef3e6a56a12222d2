package policy

import (
	"strings"

	"github.com/sqlward/sqlward/policy/form"
)

// steer judges the indexes and partitions that a table is read by. They order and filter its rows by their keys.
func (b *binder) steer(t *form.Table, it *item) {
	relation := it.relation
	if t.Partitioned {
		for _, key := range relation.PartitionKey {
			b.read(it.columns[key].value, "to choose a partition")
		}
	}
	if t.Hinted && b.judge != nil && b.isLarge(relation) {
		b.needsPlan = true
	}
	for _, name := range t.Indexes {
		b.spend(len(relation.Indexes) * valueWork)
		for _, index := range relation.Indexes {
			// The start of a name is enough for the server.
			if strings.HasPrefix(FoldName(index.Name), FoldName(name)) {
				b.readIndex(index, it)
			}
		}
	}
}

func (b *binder) readIndex(index Index, it *item) {
	for _, key := range index.Keys {
		columns := it.columns // an expression could read any of them
		if i := b.schema.columnIndex(it.relation, key); i >= 0 {
			columns = columns[i : i+1]
		}
		for i := range columns {
			b.read(columns[i].value, "in an index that a hint names")
		}
	}
}
