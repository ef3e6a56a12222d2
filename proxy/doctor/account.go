package doctor

import (
	"fmt"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

var rightNames = []engine.Privilege{
	{Right: engine.Read, Name: "read"}, {Right: engine.Insert, Name: "insert"}, {Right: engine.Update, Name: "update"},
	{Right: engine.Delete, Name: "delete"}, {Right: engine.Drop, Name: "empty or drop"}, {Right: engine.Alter, Name: "alter"},
}

// reviewAccount compares what the upstream account holds with what the config needs.
func (d *database) reviewAccount(needs *engine.Needs) {
	if topic, weak := linkTopic(d.Link); weak {
		d.add(topic, "", "the upstream of "+d.connection.Name)
	}
	if d.Superuser {
		d.add(superuser, "", d.Account) // which says all the rest
		return
	}
	for _, privilege := range d.FileAccess {
		d.add(fileAccess, "", privilege)
	}
	for _, power := range d.Powers {
		d.add(serverPowers, "", power)
	}
	reads, writes := extraReads, extraWrites
	if len(d.unread) > 0 {
		reads.Fix += ", unless a function whose body cannot be read needs these"
		writes.Fix = reads.Fix
	}
	for _, relation := range d.catalog.Relations {
		if relation.System || relation.Kind == policy.Sequence {
			continue
		}
		held, needed := d.Holds[relation], needs.Tables[relation]|needs.Schemas[relation.Schema]
		extra := held &^ (needed | needs.Tables[relation.Root()])
		if relation.IsView() {
			extra &^= engine.Alter
		}
		if extra&engine.Read != 0 {
			d.add(reads, "", d.name(relation))
		}
		d.addRights(writes, relation, extra&^engine.Read)
		d.addRights(missingRight, relation, needs.Tables[relation]&^held&(engine.Read|engine.ChangeRows))
	}
}

func (d *database) addRights(topic Topic, relation *policy.Relation, rights engine.Rights) {
	if names := rights.Names(rightNames); len(names) > 0 {
		d.add(topic, "", fmt.Sprintf("%s: %s", d.name(relation), strings.Join(names, ", ")))
	}
}

func linkTopic(link engine.Link) (topic Topic, weak bool) {
	if link.Encrypted {
		return unverifiedUpstream, !link.Local && !link.Verified
	}
	return plainUpstream, !link.Local
}
