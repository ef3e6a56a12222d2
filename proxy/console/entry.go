package console

import (
	"cmp"
	"net/url"
	"time"

	"github.com/sqlward/sqlward/proxy/activity"
	"github.com/sqlward/sqlward/proxy/audit"
)

type entryPage struct {
	entryRow
	SessionLink string
	// These are as much of the record's texts as the screen may show.
	FullSQL, Request, Why string
	Statements            []sentStatement
	// ProposalID is that of the entry, or of one of its statements.
	ProposalID string
	Terms      *activity.Terms
	// Response is empty if NoResponse says why there is none.
	Response, NoResponse string
}

// A sentStatement is one that went to the proxy, by itself or for a tool call.
type sentStatement struct {
	entryRow
	FullSQL string
}

func (c *Console) showEntry(v *visit) error {
	id, ok := activity.ParseID(v.PathValue("id"))
	if !ok {
		return activity.ErrNotFound
	}
	return c.show(v, "entry", "activity", "Activity", func() (any, error) { return c.gatherEntry(v, id) })
}

func (c *Console) gatherEntry(v *visit, id activity.ID) (*entryPage, error) {
	index := c.server.History()
	e, statements, err := index.Get(v.Context(), id)
	if err != nil {
		return nil, err
	}
	page := &entryPage{
		entryRow: v.entryRow(e), SessionLink: "/?" + url.Values{"session": {e.SessionName()}}.Encode(),
		FullSQL: v.sql(e.Connection, e.Statement), Why: v.prose(e.Reason), ProposalID: e.Proposal,
	}
	switch e.Event {
	case audit.Sharing:
		page.Why = e.Reason
	case audit.Statement:
		statements = []activity.Entry{*e}
	case audit.Call:
		request, arguments := v.arguments(e.Connection, e.Arguments)
		page.Request, page.FullSQL = request, arguments.SQL
		if page.Response, err = index.Response(v.Context(), e); err != nil {
			return nil, err
		}
		if page.NoResponse = v.whyNoResponse(e, page.Response); page.NoResponse != "" {
			page.Response = ""
		}
	}
	for i := range statements {
		sent := &statements[i]
		page.Statements = append(page.Statements, sentStatement{v.entryRow(sent), v.sql(sent.Connection, sent.Statement)})
		page.ProposalID = cmp.Or(page.ProposalID, sent.Proposal)
	}
	// Terms are noted when a statement is judged, which is a moment after its call began.
	if len(statements) > 0 {
		e = &statements[0]
	}
	page.Terms, err = index.Terms(v.Context(), e)
	return page, err
}

func (s screen) whyNoResponse(call *activity.Entry, response string) string {
	switch {
	case response != "" && s.presenting:
		return "Hidden while presenting."
	case response != "":
		return ""
	case call.Code != "":
		return "The agent got the refusal above."
	case call.Outcome == audit.Failed:
		return "The agent got an error. Its text is not kept, since it could quote a row."
	case time.Since(call.Time) > activity.ResponseRetention:
		return "Responses are kept for 24 hours."
	}
	return "The response has not been stored."
}
