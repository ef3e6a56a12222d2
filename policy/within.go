package policy

// A Place is a database, a schema in one, or a table, by its exact names. The parts after it are empty,
// and so is Database on MySQL, whose databases are schemas.
type Place struct{ Database, Schema, Table string }

// Places bounds a role's grants to some places. A nil one bounds nothing.
type Places struct {
	listed    map[Place]bool
	databases map[string]bool
}

// NewPlaces bounds grants to those listed, which may be none.
func NewPlaces(places []Place) *Places {
	p := &Places{listed: map[Place]bool{}, databases: map[string]bool{}}
	for _, place := range places {
		p.listed[place], p.databases[place.Database] = true, true
	}
	return p
}

// Holds reports whether a table lies in one of the places.
func (p *Places) Holds(table Place) bool {
	return p == nil || p.listed[table] || p.listed[Place{Database: table.Database, Schema: table.Schema}] || p.listed[Place{Database: table.Database}]
}

func (p *Places) reach(database string) bool { return p == nil || p.databases[database] }
