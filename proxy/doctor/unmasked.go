package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/detect"
)

// sampleTime bounds the sampling of one database. The tables that are left are judged by names and types.
const sampleTime = 20 * time.Second

// graveKinds do harm by themselves when they leak.
var graveKinds = []detect.Kind{detect.Password, detect.Token, detect.Card, detect.BankAccount, detect.NationalID}

// findUnmasked looks for likely secrets among the base columns that no rule covers and some role can read.
func (d *database) findUnmasked(ctx context.Context, sampler detect.Sampler) {
	readers := d.plainReaders()
	var tables []*policy.Relation
	for _, table := range d.catalog.Relations {
		isRead := func(c policy.Column) bool { return readers[table.QualifiedName()+"."+c.Name] != nil }
		if !table.System && !table.IsView() && slices.ContainsFunc(table.Columns, isRead) {
			tables = append(tables, table)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	found := detect.Search(ctx, tables, sampler)
	for _, f := range found.Findings {
		if len(policy.RulesInForce(d.catalog, append([]policy.SensitiveRule{f.Rule()}, d.connection.Cleared...))) == 0 {
			continue
		}
		for _, role := range readers[f.Table.QualifiedName()+"."+f.Column] {
			d.add(d.topicOf(f.Kind), role, fmt.Sprintf("%s.%s: %s", d.name(f.Table), f.Column, f.Kind))
		}
	}
	for _, err := range found.Unsampled {
		d.add(unsampled, "", err.Error())
	}
}

func (d *database) topicOf(kind detect.Kind) Topic {
	switch {
	case d.connection.DetectSensitive && !kind.IsSuggestion():
		return detectedOnly
	case slices.Contains(graveKinds, kind):
		return unmaskedSecret
	}
	return unmaskedPersonal
}

// plainReaders gives the roles that see each base column as it is, directly or through a view, without a reveal.
func (d *database) plainReaders() map[string][]string {
	readers := map[string][]string{}
	for _, j := range d.judges {
		for _, relation := range j.Relations() {
			if relation.PartitionOf != nil && j.Granted(relation.PartitionOf) {
				continue
			}
			for i := range relation.Columns {
				if d.schema.IsSensitive(relation, i) {
					continue
				}
				for _, source := range d.schema.Lineage(relation, i) {
					if role := j.Role().Name; !slices.Contains(readers[source], role) {
						readers[source] = append(readers[source], role)
					}
				}
			}
		}
	}
	return readers
}
