package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/activity"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/roleserver"
)

const (
	shownRows        = 100
	shownAnswerBytes = 4 << 10
)

type tryPage struct {
	Roles, Connections    []option
	Database, SQL, Params string
	// Trial is nil until a statement is sent.
	Trial *trial
}

// A trial is what became of a statement.
type trial struct {
	Status       activity.Status
	Label        string
	Code, Reason string
	Tables       []string
	Outputs      []policy.Output
	// NotRun says that it is a change, which is only judged.
	NotRun bool
	Answer *answer
}

// An answer is the query tool's.
type answer struct {
	Columns []struct {
		Name, Type string
		Masked     bool
	}
	Rows      [][]json.RawMessage
	Truncated bool

	Cells    [][]cell      `json:"-"`
	Text     string        `json:"-"`
	Duration time.Duration `json:"-"`
}

type cell struct {
	Text string
	Null bool
}

func (c *Console) showTry(v *visit) error {
	return c.show(v, "try", "try", "Try it", func() (any, error) {
		role := cmp.Or(v.config.Role(v.FormValue("role")), v.config.Roles[0])
		arguments := toolArguments{
			Connection: cmp.Or(v.FormValue("connection"), v.config.Connections[0].Name), Database: strings.TrimSpace(v.FormValue("database")),
			SQL: strings.ReplaceAll(v.PostForm.Get("sql"), "\r\n", "\n"), // forms send CRLF whatever was typed
		}
		page := &tryPage{
			Roles: nameOptions(v.config.RoleNames(), role.Name), Connections: nameOptions(v.config.ConnectionNames(), arguments.Connection),
			Database: arguments.Database, SQL: arguments.SQL, Params: strings.TrimSpace(v.PostForm.Get("params")),
		}
		if v.Method != http.MethodPost {
			return page, nil
		}
		if json.Unmarshal([]byte(cmp.Or(page.Params, "[]")), &arguments.Params) != nil {
			page.Trial = &trial{Status: activity.Failed, Label: "not sent", Reason: `write the parameters as a JSON array, such as [42, "text"]`}
		} else {
			page.Trial = c.try(v, role, arguments)
		}
		return page, nil
	})
}

// try sends a read as the role's agent would, and only judges a change.
func (c *Console) try(v *visit, role *config.Role, arguments toolArguments) *trial {
	t := &trial{Status: activity.Allowed, Label: "allowed"}
	judge, err := c.server.Judge(v.Context(), role, arguments.Connection, arguments.Database)
	if err != nil {
		t.fail(v.screen, err)
		return t
	}
	request := policy.Request{SQL: arguments.SQL}
	if v.config.Connection(arguments.Connection).Engine == config.MySQL {
		request.SearchPath = arguments.Database
	}
	verdict := judge.Judge(request)
	if t.Tables = verdict.Tables; verdict.Decision != policy.Deny {
		for _, output := range verdict.Outputs {
			output.Name = v.sql(arguments.Connection, output.Name) // MySQL names a column after its expression
			t.Outputs = append(t.Outputs, output)
		}
	}
	t.NotRun = verdict.Kind == policy.KindWrite
	switch {
	case verdict.Decision != policy.Allow:
		t.fail(v.screen, verdict.Refusal)
	case !t.NotRun:
		if t.Answer, err = c.query(v, role, arguments); err != nil {
			t.fail(v.screen, err)
		}
	}
	return t
}

// fail reads an error as an agent would: a refusal is "sqlward: CODE: reason".
func (t *trial) fail(s screen, err error) {
	t.Status, t.Label, t.Reason = activity.Failed, "failed", err.Error()
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		t.Code, t.Reason = string(refusal.Code), refusal.Reason
	} else if code, reason := roleapi.RefusalOf(err); code != "" {
		t.Code, t.Reason = string(code), reason
	}
	if t.Code == string(policy.ApprovalRequired) {
		t.Status, t.Label = activity.Asked, "needs approval"
	} else if t.Code != "" {
		t.Status, t.Label = activity.Refused, "refused"
	}
	t.Reason = s.prose(t.Reason)
}

func (c *Console) query(v *visit, role *config.Role, arguments toolArguments) (*answer, error) {
	encoded, _ := json.Marshal(arguments) // its parts were just decoded
	api := roleserver.New(c.server).As(string(role.Secret))
	if api == nil {
		return nil, errors.New("the config has just changed; run it again")
	}
	began := time.Now()
	text, err := c.Query(v.Context(), api, string(role.Secret), v.person, encoded)
	if err != nil {
		return nil, err
	}
	a := &answer{Duration: time.Since(began)}
	if err := json.Unmarshal(text, a); err != nil {
		return nil, err
	}
	if a.Text = string(text); len(text) > shownAnswerBytes {
		a.Text = string(bytes.ToValidUTF8(text[:shownAnswerBytes], nil)) + "…"
	}
	a.Text = v.value(a.Text)
	for i := range a.Columns {
		a.Columns[i].Name = v.sql(arguments.Connection, a.Columns[i].Name)
	}
	for _, row := range a.Rows[:min(len(a.Rows), shownRows)] {
		cells := make([]cell, len(row))
		for i, value := range row {
			text := string(value)
			_ = json.Unmarshal(value, &text) // what is not a string stays as it is
			cells[i] = cell{Text: v.value(text), Null: string(value) == "null"}
		}
		a.Cells = append(a.Cells, cells)
	}
	return a, nil
}
