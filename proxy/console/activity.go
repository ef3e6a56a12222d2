package console

import (
	"cmp"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sqlward/sqlward/proxy/activity"
	"github.com/sqlward/sqlward/proxy/audit"
)

// noticeableBacklog is how much of the log must be unread before the page says so.
const noticeableBacklog = 1 << 20

// An option is one of a list that a person chooses from, by a select or by links.
type option struct {
	Value, Label, Link string
	Chosen             bool
}

var statusLabels = []option{
	{Value: string(activity.Allowed), Label: "Allowed"},
	{Value: string(activity.Refused), Label: "Refused"},
	{Value: string(activity.Asked), Label: "Needs approval"},
	{Value: string(activity.Failed), Label: "Failed"},
	{Value: string(activity.ByPerson), Label: "By a person"},
}

func choose(options []option, chosen string) []option {
	list := make([]option, len(options))
	for i, o := range options {
		o.Label, o.Chosen = cmp.Or(o.Label, o.Value), o.Value == chosen
		list[i] = o
	}
	return list
}

func nameOptions(names []string, chosen string) (options []option) {
	for _, name := range names {
		options = append(options, option{Value: name})
	}
	return choose(options, chosen)
}

type activityPage struct {
	Filter                       activity.Filter
	Filtered                     bool
	Roles, Connections, Statuses []option
	Chart                        *chart
	Sessions                     []*session
	// Backlog is the size of what is still to be indexed, if that is much.
	Backlog string
	// These links are empty where they would lead nowhere.
	Newest, Older, AllSessions string
	SearchedTo                 time.Time
}

// A session has those of its entries that are on the page.
type session struct {
	First *activity.Entry
	Link  string
	Rows  []entryRow
}

// An entryRow is an entry in brief.
type entryRow struct {
	*activity.Entry
	Label string
	// An entry has either SQL or some other text to show.
	SQL, Text string
}

func (c *Console) showActivity(v *visit) error {
	before, ok := activity.ParseID(v.FormValue("before"))
	if !ok && v.FormValue("before") != "" {
		return failure{http.StatusBadRequest, "That is not the address of a page of activity."}
	}
	c.catchUp(v.Context())
	return c.show(v, "activity", "activity", "Activity", func() (any, error) { return c.gatherActivity(v, before) })
}

func (c *Console) gatherActivity(v *visit, before activity.ID) (*activityPage, error) {
	index := c.server.History()
	filter := activity.Filter{
		Session: v.FormValue("session"), Role: v.FormValue("role"), Connection: v.FormValue("connection"),
		Status: activity.Status(v.FormValue("status")), Text: v.FormValue("q"),
	}
	found, err := index.List(v.Context(), filter, before)
	if err != nil {
		return nil, err
	}
	page := &activityPage{
		Filter: filter, Filtered: filter != activity.Filter{}, Sessions: v.bySession(found.Entries), AllSessions: v.link("session", "", "before", ""),
		Roles: nameOptions(v.config.RoleNames(), filter.Role), Connections: nameOptions(v.config.ConnectionNames(), filter.Connection), Statuses: choose(statusLabels, string(filter.Status)),
	}
	if !before.IsZero() {
		page.Newest = v.link("before", "")
	}
	if !found.Older.IsZero() {
		page.Older, page.SearchedTo = v.link("before", found.Older.String()), found.Older.Time()
	}
	if behind := index.Behind(); behind > noticeableBacklog {
		page.Backlog = humanize.Bytes(uint64(behind))
	}
	page.Chart, err = drawChart(v, index, filter)
	return page, err
}

// bySession groups entries, the session with the newest one first.
func (v *visit) bySession(entries []activity.Entry) (sessions []*session) {
	byName := map[[2]string]*session{}
	for i := range entries {
		e := &entries[i]
		key := [2]string{e.SessionName()}
		if e.Person == "" {
			key[1] = e.Role
		}
		if byName[key] == nil {
			byName[key] = &session{First: e, Link: v.link("session", e.SessionName(), "before", "")}
			sessions = append(sessions, byName[key])
		}
		byName[key].Rows = append(byName[key].Rows, v.entryRow(e))
	}
	return sessions
}

func (s screen) entryRow(e *activity.Entry) entryRow {
	row := entryRow{Entry: e, Label: statusLabel(e), SQL: s.briefSQL(e.Connection, e.Statement)}
	switch {
	case e.Event == audit.Call:
		_, arguments := s.arguments(e.Connection, e.Arguments)
		row.SQL, row.Text = brief(arguments.SQL), cmp.Or(arguments.Table, arguments.Text, arguments.ID)
	case e.Event == audit.Sharing:
		row.Text = e.Reason
		if e.Connection != "" {
			row.Text = e.Connection + ": " + e.Reason
		}
	case e.Event == audit.Login && e.Person != "":
		row.Text = "signed in to the console"
	default:
		row.Text = s.prose(e.Reason)
	}
	row.Text = brief(row.Text)
	return row
}

func statusLabel(e *activity.Entry) string {
	switch status := e.Status(); {
	case status == activity.ByPerson && e.Event == audit.Statement:
		return e.Client // "dry run" or "approval"
	case status == activity.ByPerson:
		return cmp.Or(string(e.Outcome), string(e.Event))
	case status == activity.Asked:
		return "needs approval"
	case status == activity.Failed || e.Outcome == audit.Started:
		return string(e.Outcome)
	default:
		return string(status)
	}
}
