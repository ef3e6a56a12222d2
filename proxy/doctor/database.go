package doctor

import (
	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

// A database is one catalog under review.
type database struct {
	*visit
	*engine.Examination
	catalog *policy.Catalog
	schema  *policy.Schema
	code    *code
	// judges has one for each role of the connection. They go by the config, since sharing can be widened at any time.
	judges []*policy.Judge
	// unread names the routines that run with the account's rights and whose bodies cannot be read, so that their needs are unknown.
	unread []string
}

func newDatabase(v *visit, dialect policy.Dialect, catalog *policy.Catalog, examination *engine.Examination) *database {
	d := &database{visit: v, Examination: examination, catalog: catalog, code: newCode(catalog, examination.Routines)}
	d.schema = policy.NewSchema(dialect, catalog, v.access.Rules(v.connection))
	for _, role := range v.config.Roles {
		if grants := role.On(v.connection.Name); grants != nil {
			d.judges = append(d.judges, d.schema.For(grants))
		}
	}
	return d
}

// name is a relation's, as a report on the whole connection gives it.
func (d *database) name(relation *policy.Relation) string {
	if d.catalog.IsDefault {
		return relation.QualifiedName()
	}
	return d.catalog.Database + "." + relation.QualifiedName()
}

// granted lists a role's tables and views, the closed ones too.
func (d *database) granted(j *policy.Judge) []*policy.Relation {
	var relations []*policy.Relation
	for _, relation := range d.catalog.Relations {
		if j.Granted(relation) && relation.Kind != policy.Sequence {
			relations = append(relations, relation)
		}
	}
	return relations
}
