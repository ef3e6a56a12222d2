package twin_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/test/testdb"
)

type column struct {
	name              string
	kind              kind
	secret, matchable bool
	generated         bool
}

var idColumn = column{name: "id", kind: integer}

// A relation is a table, a view, a CTE or an item of FROM.
type relation struct {
	name    string
	columns []column
	view    bool
}

func hasSecret(columns []column) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.secret })
}

func hasName(columns []column, name string) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.name == name })
}

// A dialect is how one server spells things.
type dialect struct{ server testdb.Kind }

var plainName = regexp.MustCompile(`^[a-z_]+$`)

func (d dialect) quote(name string) string {
	if plainName.MatchString(name) && name != "select" && name != "day" {
		return name
	}
	return d.pick(`"`+name+`"`, "`"+name+"`")
}

func (d dialect) pick(postgres, mysql string) string {
	if d.server.IsPostgres() {
		return postgres
	}
	return mysql
}

func (d dialect) typeOf(k kind) string {
	if k == text {
		return d.pick("text", "varchar(60)")
	}
	return string(k)
}

func (d dialect) list(columns []column) string {
	quoted := make([]string, len(columns))
	for i, c := range columns {
		quoted[i] = d.quote(c.name)
	}
	return strings.Join(quoted, ", ")
}

// A schema is a random set of tables and views, with each twin's rows.
type schema struct {
	dice
	dialect
	relations   []relation
	masks       map[string]string // by table.column
	definitions []string
	rows        [2][]string
}

const rowsPerTable = 5

func newSchema(d dice, server testdb.Kind) *schema {
	s := &schema{dice: d, dialect: dialect{server}, masks: map[string]string{}}
	s.addTable("people", 100, "")
	s.addTable("Odd Name", 60, "")
	s.addTable("email", 0, "")
	s.addTable("items", 0, "")
	s.addPartitioned("orders")
	if server.IsPostgres() {
		s.addFamily("staff", "bosses")
	}
	for _, name := range []string{"v", "ssn", "Other View", "w"} {
		s.addView(name)
	}
	return s
}

// freshName gives a name that none of the columns has, if there is one.
func (d dice) freshName(k kind, taken []column) (string, bool) {
	free := filter(names[k], func(name string) bool { return !hasName(taken, name) })
	if len(free) == 0 {
		return "", false
	}
	return oneOf(d, free), true
}

// newTable makes up columns, of which a percentage of the last three are sensitive.
func (s *schema) newTable(name string, sensitive int) relation {
	table := relation{name: name, columns: []column{idColumn}}
	for i, k := range []kind{integer, text, integer, text, oneOf(s.dice, kinds)} {
		c := column{kind: k, secret: i >= 2 && s.chance(sensitive)}
		c.name, _ = s.freshName(k, table.columns)
		if c.secret {
			mask := oneOf(s.dice, []string{"pseudonym", "pseudonym", "pseudonym", "redact", "last4"})
			s.masks[name+"."+c.name], c.matchable = mask, mask == "pseudonym"
		}
		table.columns = slices.Insert(table.columns, s.IntN(len(table.columns)+1), c)
	}
	return table
}

func (s *schema) declare(columns []column) string {
	declared := make([]string, len(columns))
	for i, c := range columns {
		declared[i] = s.quote(c.name) + " " + s.typeOf(c.kind)
		if c == idColumn {
			declared[i] += " NOT NULL"
		}
	}
	return strings.Join(declared, ", ")
}

func (s *schema) define(format string, args ...any) {
	s.definitions = append(s.definitions, fmt.Sprintf(format, args...))
}

// computed gives a function of a value that keeps distinct values distinct, and apart from all stored ones.
func (s *schema) computed(value string, k kind) string {
	switch k {
	case integer:
		return value + " + 100"
	case text:
		return s.pick(value+" || '!'", "concat("+value+", '!')")
	default:
		return value + s.pick(" + 100", " + INTERVAL 100 DAY")
	}
}

func (s *schema) addTable(name string, sensitive int, options string) relation {
	table := s.newTable(name, sensitive)
	s.fill(table, 1)
	declared := s.declare(table.columns)
	source := oneOf(s.dice, table.columns)
	if generated, ok := s.freshName(source.kind, table.columns); ok && options == "" {
		declared += fmt.Sprintf(", %s %s GENERATED ALWAYS AS (%s) %s", s.quote(generated), s.typeOf(source.kind),
			s.computed(s.quote(source.name), source.kind), s.pick("STORED", oneOf(s.dice, []string{"STORED", "VIRTUAL"})))
		table.columns = append(table.columns, column{name: generated, kind: source.kind, secret: source.secret, generated: true})
	}
	// The dropped column leaves a gap in PostgreSQL's numbers.
	s.define("CREATE TABLE %s (gone int, %s, PRIMARY KEY (id)) %s", s.quote(name), declared, options)
	s.define("ALTER TABLE %s DROP COLUMN gone", s.quote(name))
	s.relations = append(s.relations, table)
	return table
}

func (s *schema) addPartitioned(name string) {
	if !s.server.IsPostgres() {
		s.addTable(name, 70, "PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (3), PARTITION high VALUES LESS THAN MAXVALUE)")
		return
	}
	parent := s.addTable(name, 70, "PARTITION BY RANGE (id)")
	high := relation{name: name + "_high", columns: slices.Clone(parent.columns)}
	slices.Reverse(high.columns)
	s.define("CREATE TABLE %[1]s_low PARTITION OF %[1]s FOR VALUES FROM (MINVALUE) TO (3)", name)
	s.define("CREATE TABLE %s (%s)", high.name, s.declare(high.columns))
	s.define("ALTER TABLE %s ATTACH PARTITION %s DEFAULT", name, high.name)
	s.relations = append(s.relations, high)
}

// addFamily puts the sensitive rules on the child alone, so they must travel up to the parent.
func (s *schema) addFamily(parentName, childName string) {
	child := s.newTable(childName, 70)
	parent := relation{name: parentName, columns: child.columns}
	s.define("CREATE TABLE %s (%s, PRIMARY KEY (id))", parent.name, s.declare(parent.columns))
	s.define("CREATE TABLE %s () INHERITS (%s)", child.name, parent.name)
	s.fill(child, 1)
	s.fill(parent, rowsPerTable-1)
	s.relations = append(s.relations, parent, child)
}

// fill makes up the rows from a first id on.
func (s *schema) fill(table relation, first int) {
	for id := first; id <= rowsPerTable; id++ {
		var cells [2][]string
		for _, c := range table.columns {
			index, guess, null := s.IntN(secretCount), s.guess(c.kind), s.chance(12)
			for _, w := range bothTwins {
				cell := "'" + guess + "'"
				switch {
				case c == idColumn:
					cell = strconv.Itoa(id)
				case null:
					cell = "NULL"
				case c.secret:
					cell = "'" + w.secret(c.kind, index) + "'"
				}
				cells[w] = append(cells[w], cell)
			}
		}
		for _, w := range bothTwins {
			s.rows[w] = append(s.rows[w], fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", s.quote(table.name), s.list(table.columns), strings.Join(cells[w], ", ")))
		}
	}
}

// addView renames and computes columns of two earlier relations. It filters by no secret, which would reveal it.
func (s *schema) addView(name string) {
	first, second := oneOf(s.dice, s.relations), oneOf(s.dice, s.relations)
	if last := s.relations[len(s.relations)-1]; last.view && s.chance(60) {
		first = last
	}
	view, outputs := relation{name: name, columns: []column{idColumn}, view: true}, []string{"x.id"}
	from, joined := s.quote(first.name)+" x", s.chance(40)
	if joined {
		from += " LEFT JOIN " + s.quote(second.name) + " y ON y.id = x.id + 1"
	}
	for range 4 {
		c := oneOf(s.dice, first.columns)
		value := "x." + s.quote(c.name)
		if joined && s.chance(50) {
			c = oneOf(s.dice, second.columns)
			value = "y." + s.quote(c.name)
		}
		if s.chance(25) {
			value, c.matchable = s.computed(value, c.kind), false
		} else if s.chance(10) {
			value = "(SELECT " + value + ")"
		}
		var free bool
		if c.name, free = s.freshName(c.kind, view.columns); free {
			view.columns, outputs = append(view.columns, c), append(outputs, value+" AS "+s.quote(c.name))
		}
	}
	query := "SELECT " + strings.Join(outputs, ", ") + " FROM " + from
	if s.chance(20) {
		query += " WHERE x.id < 3 UNION ALL " + query + " WHERE x.id > 3"
	}
	if s.server.IsPostgres() && s.chance(25) {
		s.define("CREATE MATERIALIZED VIEW %s AS %s", s.quote(name), query)
		for _, w := range bothTwins {
			s.rows[w] = append(s.rows[w], "REFRESH MATERIALIZED VIEW "+s.quote(name))
		}
	} else {
		s.define("CREATE VIEW %s AS %s", s.quote(name), query)
	}
	s.relations = append(s.relations, view)
}
