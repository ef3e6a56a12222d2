package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/sharing"
)

const tablesPerPage = 50

type accessPage struct {
	Switches []connectionSwitch
	// The rest is about the chosen connection.
	Connection string
	Access     sharing.Access
	// Problem says why there is no tree.
	Problem   string
	Search    string
	Databases []databaseNode
}

type connectionSwitch struct {
	*config.Connection
	On, Chosen bool
	Until      time.Time
}

// A node is a database or a table, with a box to tick.
type node struct {
	Place policy.Place
	// ID is the same from one rendering to the next, so that the keyboard's focus stays.
	ID, Name string
	// Shared is "true", "false" or "mixed", as aria-checked has it.
	Shared string
	Open   bool
	Toggle string
}

type databaseNode struct {
	node
	SharedTables, AllTables int
	// Tables are a page of those that match the search: from First to Last of Matches.
	Tables               []tableNode
	First, Last, Matches int
	Previous, Next       string
}

type tableNode struct {
	node
	Table     sharing.Table
	Estimate  int64
	Sensitive int
	// Columns are listed only while it is open.
	Columns []columnNode
}

type columnNode struct {
	*policy.Column
	Mask policy.Mask
	// Marked says that a person gave it the mask, and so can take it away.
	Marked bool
}

func (c *Console) showAccess(v *visit) error {
	return c.show(v, "access", "access", "Access", func() (any, error) {
		state, err := c.server.Sharing(v.Context())
		if err != nil {
			return nil, err
		}
		chosen := cmp.Or(v.config.Connection(v.FormValue("connection")), v.config.Connections[0])
		page := &accessPage{Connection: chosen.Name, Access: state.Connections[chosen.Name], Search: strings.TrimSpace(v.FormValue("q"))}
		for _, connection := range v.config.Connections {
			access := state.Connections[connection.Name]
			page.Switches = append(page.Switches, connectionSwitch{connection, access.Shared(connection, time.Now()), connection == chosen, access.Until})
		}
		tree, err := c.server.Tree(v.Context(), chosen.Name)
		if err != nil {
			page.Problem = err.Error()
			return page, nil //nolint:nilerr // the switches must work while the database is down
		}
		within := tree.Access.Within()
		for _, database := range tree.Databases {
			open := sharing.PlaceName(database.Place) == cmp.Or(v.FormValue("database"), sharing.PlaceName(tree.Databases[0].Place))
			page.Databases = append(page.Databases, page.databaseNode(v, database, within, open))
		}
		return page, nil
	})
}

func newNode(place policy.Place, name string, shared bool) node {
	return node{Place: place, ID: "n" + hash(fmt.Sprintf("%q", place))[:12], Name: name, Shared: strconv.FormatBool(shared)}
}

func (p *accessPage) databaseNode(v *visit, database sharing.Database, within *policy.Places, open bool) databaseNode {
	n := databaseNode{AllTables: len(database.Tables)}
	var matches []sharing.Table
	search := strings.ToLower(p.Search)
	for _, table := range database.Tables {
		if within.Holds(table.Place) {
			n.SharedTables++
		}
		if search == "" || mentions(table, search) {
			matches = append(matches, table)
		}
	}
	n.node = newNode(database.Place, sharing.PlaceName(database.Place), n.SharedTables > 0)
	if n.SharedTables > 0 && n.SharedTables < n.AllTables {
		n.Shared = "mixed"
	}
	n.Open, n.Matches, n.Toggle = open, len(matches), v.link("database", n.Name, "table", "", "from", "")
	if !open {
		return n
	}
	n.Toggle = v.link("database", ".", "table", "", "from", "")
	from, _ := strconv.Atoi(v.FormValue("from")) // anything else is the first page
	from = max(0, min(from, len(matches)-1))
	n.First, n.Last = from+1, min(from+tablesPerPage, len(matches))
	if from > 0 {
		n.Previous = v.link("from", strconv.Itoa(max(0, from-tablesPerPage)))
	}
	if n.Last < len(matches) {
		n.Next = v.link("from", strconv.Itoa(n.Last))
	}
	for _, table := range matches[from:n.Last] {
		n.Tables = append(n.Tables, p.tableNode(v, table, within))
	}
	return n
}

func mentions(table sharing.Table, lowerCase string) bool {
	return strings.Contains(strings.ToLower(table.QualifiedName()), lowerCase) ||
		slices.ContainsFunc(table.Columns, func(c policy.Column) bool { return strings.Contains(strings.ToLower(c.Name), lowerCase) })
}

func (p *accessPage) tableNode(v *visit, table sharing.Table, within *policy.Places) tableNode {
	n := tableNode{node: newNode(table.Place, table.Name, within.Holds(table.Place)), Table: table, Estimate: int64(table.Rows)}
	n.Toggle = v.link("table", table.QualifiedName())
	if n.Open = v.FormValue("table") == table.QualifiedName(); n.Open {
		n.Toggle = v.link("table", "")
	}
	for i := range table.Columns {
		column := columnNode{Column: &table.Columns[i], Mask: table.Mask(i)}
		if column.Mask != "" {
			n.Sensitive++
		}
		if n.Open {
			column.Marked = slices.ContainsFunc(p.Access.Marked, func(r policy.SensitiveRule) bool { return r.Column == table.Column(column.Name) })
			n.Columns = append(n.Columns, column)
		}
	}
	return n
}

func (c *Console) apply(v *visit, change sharing.Change) (string, error) {
	return "Saved: " + change.Summary, c.server.Share(v.Context(), v.person, change)
}

func (c *Console) moveSwitch(v *visit) (string, error) {
	connection, position := v.PostForm.Get("connection"), v.PostForm.Get("position")
	if position == string(sharing.Off) {
		return c.apply(v, sharing.TurnOff(connection))
	}
	// "Today" ends at midnight where the person is, which the page's script reports.
	now := time.Now()
	if minutes, err := strconv.ParseInt(v.PostForm.Get("zone"), 10, 16); err == nil {
		now = now.In(time.FixedZone("", int(minutes)*60))
	}
	if position == string(sharing.On) {
		return c.apply(v, sharing.TurnOn(connection, time.Time{}))
	}
	until, err := sharing.ParseEnd(position, now)
	if err != nil {
		return "", err
	}
	return c.apply(v, sharing.TurnOn(connection, until))
}

func (c *Console) stopAll(v *visit) (string, error) {
	return "All sharing is off", c.server.StopAllSharing(v.Context(), v.person)
}

func (c *Console) widen(v *visit) (string, error) {
	return c.apply(v, sharing.Widen(v.PostForm.Get("connection")))
}

func (v *visit) postedPlace() policy.Place {
	return policy.Place{Database: v.PostForm.Get("database"), Schema: v.PostForm.Get("schema"), Table: v.PostForm.Get("table")}
}

var errGone = errors.New("nothing was changed, because that is no longer among what the config grants")

func (c *Console) sharePlace(v *visit) (string, error) {
	c.narrowing.Lock()
	defer c.narrowing.Unlock()
	tree, err := c.server.Tree(v.Context(), v.PostForm.Get("connection"))
	if err != nil {
		return "", err
	}
	place := v.postedPlace()
	if tree.Table(place) == nil && !slices.ContainsFunc(tree.Databases, func(d sharing.Database) bool { return d.Place == place }) {
		return "", errGone
	}
	return c.apply(v, tree.With(place, v.PostForm.Get("shared") == "true"))
}

// mark makes a column sensitive, or takes its mark away.
func (c *Console) mark(v *visit) (string, error) {
	connection, place, name := v.PostForm.Get("connection"), v.postedPlace(), v.PostForm.Get("column")
	column := policy.ColumnPattern{Database: place.Database, Schema: place.Schema, Table: place.Table, Column: name}
	if v.PostForm.Has("unmark") {
		return c.apply(v, sharing.Unmark(connection, column))
	}
	mask, err := sharing.ParseMask(v.PostForm.Get("mask"))
	if err != nil {
		return "", err
	}
	tree, err := c.server.Tree(v.Context(), connection)
	if err != nil {
		return "", err
	}
	// A rule that matches no column would close its table.
	if table := tree.Table(place); table == nil || !slices.ContainsFunc(table.Columns, func(c policy.Column) bool { return c.Name == name }) {
		return "", errGone
	}
	return c.apply(v, sharing.Mark(connection, column, mask))
}
