package proposals_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

type args = map[string]any

const oldRevision, newRevision = mcpgo.ProtocolVersion20250618, mcpgo.ProtocolVersion20260728

// A user sits at an MCP client, and answers its dialogs. An empty answer stands for a client that can't show one.
type user func(question string) mcpgo.ElicitationResponse

func (u user) Elicit(_ context.Context, request mcpgo.ElicitationRequest) (*mcpgo.ElicitationResult, error) {
	response := u(request.Params.Message)
	if response.Action == "" {
		return nil, errors.New("there is no window")
	}
	return &mcpgo.ElicitationResult{ElicitationResponse: response}, nil
}

func accept(form args) mcpgo.ElicitationResponse {
	return mcpgo.ElicitationResponse{Action: mcpgo.ElicitationResponseActionAccept, Content: form}
}

func approving(string) mcpgo.ElicitationResponse { return accept(args{"approve": true}) }

type agent struct{ *client.Client }

func connect(t *testing.T, through transport.Interface, revision string, u user) agent {
	t.Helper()
	var options []client.ClientOption
	if u != nil {
		options = append(options, client.WithElicitationHandler(u))
	}
	c := client.NewClient(through, options...)
	if err := c.Start(context.WithoutCancel(t.Context())); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	if _, err := c.Initialize(t.Context(), mcpgo.InitializeRequest{Params: mcpgo.InitializeParams{ProtocolVersion: revision}}); err != nil {
		t.Fatal(err)
	}
	return agent{c}
}

func (d desk) overHTTP(t *testing.T, role, revision string, u user) agent {
	t.Helper()
	through, err := transport.NewStreamableHTTP("http://"+d.MCPAddr+"/mcp", transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + harness.Secret(role)}))
	if err != nil {
		t.Fatal(err)
	}
	return connect(t, through, revision, u)
}

func overStdio(t *testing.T, env []string, u user, flags ...string) agent {
	t.Helper()
	return connect(t, transport.NewStdio(harness.Binary(t), env, append([]string{"mcp"}, flags...)...), oldRevision, u)
}

func (a agent) call(t *testing.T, tool string, arguments args) (text string, failed bool) {
	t.Helper()
	result, err := a.CallTool(t.Context(), mcpgo.CallToolRequest{Params: mcpgo.CallToolParams{Name: tool, Arguments: arguments}})
	if err != nil {
		t.Fatal(err)
	}
	text = mcpgo.GetTextFromContent(result.Content[0])
	lacks(t, text, canary, "->")
	return text, result.IsError
}

func (a agent) want(t *testing.T, status proposal.Status, tool string, arguments args) (answer roleapi.Proposal) {
	t.Helper()
	text, failed := a.call(t, tool, arguments)
	if failed || json.Unmarshal([]byte(text), &answer) != nil || answer.ID == "" || string(answer.Status) != string(status) {
		t.Fatalf("%s %v gave %s, want the status %s", tool, arguments, text, status)
	}
	return answer
}

func (a agent) refused(t *testing.T, want, tool string, arguments args) {
	t.Helper()
	if text, failed := a.call(t, tool, arguments); !failed || !strings.Contains(text, want) {
		t.Errorf("%s %v gave %s, want the error %s", tool, arguments, text, want)
	}
}

func TestTools(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		proposer, writer := d.overHTTP(t, "agent", oldRevision, nil), d.overHTTP(t, "writer", oldRevision, nil)
		raise := args{"sql": "UPDATE items SET price = price + 1 WHERE id = " + d.either("$1", "?"), "params": []any{1}, "reason": "it is too cheap"}
		waiting := proposer.want(t, proposal.Waiting, "propose_change", raise)
		has(t, waiting.Reason, "a person must decide")
		proposer.want(t, proposal.Waiting, "check_proposal", args{"id": waiting.ID})
		writer.refused(t, "no such proposal", "check_proposal", args{"id": waiting.ID})
		has(t, d.must(t, "approve", waiting.ID, "--yes"), "it is too cheap", "price: 10 -> 11")
		proposer.want(t, proposal.Committed, "check_proposal", args{"id": waiting.ID})

		ran := writer.want(t, proposal.Committed, "propose_change", raise)
		writer.want(t, proposal.Committed, "check_proposal", args{"id": ran.ID})
		d.wantValue(t, "SELECT price FROM items WHERE id = 1", "12")

		rejected := proposer.want(t, proposal.Waiting, "propose_change", raise)
		d.must(t, "reject", rejected.ID, "--reason", "once is enough")
		has(t, proposer.want(t, proposal.Rejected, "check_proposal", args{"id": rejected.ID}).Reason, "once is enough")

		copied := proposer.want(t, proposal.Waiting, "copy_data", args{"sql": "SELECT id + 10 AS id, price FROM items", "table": "items"})
		has(t, d.must(t, "approve", copied.ID, "--yes"), "3 rows changed")
		d.wantValue(t, "SELECT count(*) FROM items", "6")

		proposer.refused(t, "approval_required", "query", args{"sql": "DELETE FROM items WHERE id = 1"})
		proposer.refused(t, "changes nothing", "propose_change", args{"sql": "SELECT 1"})
		proposer.refused(t, "not granted", "propose_change", args{"sql": "DELETE FROM vault WHERE token = ''"})
		proposer.refused(t, "multi_statement", "propose_change", args{"sql": "DELETE FROM items WHERE id = 1; DELETE FROM items WHERE id = 2"})
		writer.refused(t, "unparsable", "propose_change", args{"sql": "FROBNICATE items"})
		if all := d.list(t); len(all) != 3 {
			t.Errorf("there are %d proposals", len(all))
		}
	})
}

func TestTextThatSqlwardCannotRead(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		proposer := d.overHTTP(t, "agent", oldRevision, nil)
		nonsense := proposer.want(t, proposal.Waiting, "propose_change", args{"sql": "FROBNICATE; DELETE FROM items"})
		has(t, d.mustFail(t, "approve", nonsense.ID, "--yes"), "WARNING: sqlward cannot analyse", "no dry run")
		has(t, proposer.want(t, proposal.Failed, "check_proposal", args{"id": nonsense.ID}).Reason, "syntax")
		d.wantValue(t, "SELECT count(*) FROM items", "3")

		valid := map[testdb.Kind]string{
			testdb.Postgres18: "DELETE FROM items WHERE id = $1 RETURNING WITH (OLD AS was) was.secret",
			testdb.MySQL9:     "DELETE FROM items WHERE id = ? AND name SOUNDS LIKE 'one'",
			testdb.MariaDB:    "DELETE FROM items WHERE id = ? RETURNING secret",
		}[d.server.Kind]
		if valid != "" {
			d.must(t, "approve", proposer.want(t, proposal.Waiting, "propose_change", args{"sql": valid, "params": []any{1}}).ID, "--yes")
			d.wantValue(t, "SELECT count(*) FROM items", "2")
		}
	})
}

func TestElicitation(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy)
	raise := args{"sql": "UPDATE items SET price = price + 1 WHERE id = 1"}
	for _, revision := range []string{oldRevision, newRevision} {
		for _, c := range []struct {
			answer mcpgo.ElicitationResponse
			want   proposal.Status
			reason string
		}{
			{mcpgo.ElicitationResponse{Action: mcpgo.ElicitationResponseActionCancel}, proposal.Waiting, "a person must"},
			{accept(args{}), proposal.Waiting, "a person must"},
			{accept(args{"approve": false, "reason": "too dear"}), proposal.Rejected, "too dear"},
			{mcpgo.ElicitationResponse{Action: mcpgo.ElicitationResponseActionDecline}, proposal.Rejected, ""},
			{approving(""), proposal.Committed, ""},
		} {
			asked := make(chan string, 1)
			a := d.overHTTP(t, "asker", revision, func(question string) mcpgo.ElicitationResponse {
				asked <- question
				return c.answer
			})
			has(t, a.want(t, c.want, "propose_change", raise).Reason, c.reason)
			question := <-asked
			has(t, question, raise["sql"].(string), "update id=1  price: 1")
			lacks(t, question, canary)
		}
	}
	d.wantValue(t, "SELECT price FROM items WHERE id = 1", "12")

	meddler := d.overHTTP(t, "asker", newRevision, func(string) mcpgo.ElicitationResponse {
		d.db.Exec(t, "UPDATE items SET price = 50 WHERE id = 1")
		return approving("")
	})
	has(t, meddler.want(t, proposal.Waiting, "propose_change", raise).Reason, "nothing was committed")

	// A role that has not opted in is asked only by a process that serves it alone.
	d.overHTTP(t, "agent", newRevision, approving).want(t, proposal.Waiting, "propose_change", raise)
	overStdio(t, nil, approving, "--config", d.ConfigFile, "--role", "agent").want(t, proposal.Waiting, "propose_change", raise)
	if err := d.Stop(); err != nil {
		t.Fatal(err)
	}
	overStdio(t, nil, approving, "--config", d.ConfigFile, "--role", "agent").want(t, proposal.Committed, "propose_change", raise)
	d.wantValue(t, "SELECT price FROM items WHERE id = 1", "51")
}

func TestAClientThatFailsToAskStillHearsOfTheProposal(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy)
	failing := d.overHTTP(t, "asker", oldRevision, func(string) mcpgo.ElicitationResponse { return mcpgo.ElicitationResponse{} })
	waiting := failing.want(t, proposal.Waiting, "propose_change", args{"sql": "DELETE FROM items WHERE id = 1"})
	d.must(t, "approve", waiting.ID, "--yes")
	d.wantValue(t, "SELECT count(*) FROM items", "2")
}

func TestADialogAnswersNoGuess(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		d.db.Exec(t, d.either(`CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
				BEGIN NEW.secret = upper(OLD.secret); INSERT INTO vault VALUES (''); RETURN NEW; END $$;
			CREATE TRIGGER stamp BEFORE UPDATE OF price ON items FOR EACH ROW EXECUTE FUNCTION stamp()`,
			"CREATE TRIGGER stamp BEFORE UPDATE ON items FOR EACH ROW SET NEW.secret = if(NEW.price = OLD.price, NEW.secret, upper(OLD.secret))"))
		dialogOf := func(sql string) (shown string) {
			d.overHTTP(t, "asker", newRevision, func(question string) mcpgo.ElicitationResponse {
				_, shown, _ = strings.Cut(question, sql)
				return mcpgo.ElicitationResponse{Action: mcpgo.ElicitationResponseActionDecline}
			}).want(t, proposal.Rejected, "propose_change", args{"sql": sql})
			return shown
		}
		wrong := dialogOf("UPDATE items SET secret = 'wrong' WHERE id = 1")
		has(t, wrong, "The dry run is not shown here")
		for _, right := range []string{"UPDATE items SET secret = 'zq9-1' WHERE id = 1", "UPDATE items SET secret = 'zq9-2' WHERE id = 1"} {
			if shown := dialogOf(right); shown != wrong {
				t.Errorf("%s shows\n%s\nand a wrong guess\n%s", right, shown, wrong)
			}
		}
		triggered := dialogOf("UPDATE items SET price = 11 WHERE id = 1")
		has(t, triggered, "price: 10 -> 11")
		lacks(t, triggered, "secret", "vault")

		d.overHTTP(t, "asker", newRevision, approving).want(t, proposal.Committed, "propose_change", args{"sql": "UPDATE items SET secret = 'new' WHERE id = 1"})
		d.wantValue(t, "SELECT secret FROM items WHERE id = 1", "new")
	})
}

// callBare sends one request of the newest revision, with whatever answers and state the test makes up.
func (d desk) callBare(t *testing.T, role string, params args) (result struct{ RequestState string }, text string) {
	t.Helper()
	params["name"], params["_meta"] = "propose_change", args{
		mcpgo.MetaKeyProtocolVersion: newRevision, mcpgo.MetaKeyClientCapabilities: args{"elicitation": args{}},
		mcpgo.MetaKeyClientInfo: args{"name": "test", "version": "1"},
	}
	body, _ := json.Marshal(args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+d.MCPAddr+"/mcp", strings.NewReader(string(body)))
	request.Header = http.Header{
		"Authorization": {"Bearer " + harness.Secret(role)}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {newRevision}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"propose_change"},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ = io.ReadAll(response.Body)
	if err := json.Unmarshal(body, &struct{ Result any }{&result}); err != nil {
		t.Fatalf("%v in %s", err, body)
	}
	return result, string(body)
}

func TestOnlyTheAnswerToAQuestionCounts(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy)
	one, two := args{"sql": "DELETE FROM items WHERE id = 1"}, args{"sql": "DELETE FROM items WHERE id = 2"}
	yes := args{"approval": args{"action": "accept", "content": args{"approve": true}}}
	question, _ := d.callBare(t, "asker", args{"arguments": one, "inputResponses": yes})
	id, _, _ := strings.Cut(question.RequestState, ".")
	for _, c := range []struct {
		role, state string
		arguments   args
	}{{"asker", id + ".invented", one}, {"asker", id, one}, {"asker", question.RequestState, two}, {"agent", question.RequestState, one}} {
		_, text := d.callBare(t, c.role, args{"arguments": c.arguments, "inputResponses": yes, "requestState": c.state})
		has(t, text, `"isError":true`)
	}
	d.callBare(t, "asker", args{"arguments": one, "requestState": question.RequestState}) // no answer uses the question up
	_, text := d.callBare(t, "asker", args{"arguments": one, "inputResponses": yes, "requestState": question.RequestState})
	has(t, text, "no open question")

	remote, _ := roleapi.NewRemote("http://" + d.MCPAddr)
	api, own := remote.As(harness.Secret("agent")), propose(t, d.as(t, "agent"), "DELETE FROM items WHERE id = 3")
	if q, err := api.Question(t.Context(), roleapi.Inquiry{ID: own}); q != nil || err != nil {
		t.Errorf("a role that has not opted in got the question %v, %v", q, err)
	}
	if _, err := api.Answer(t.Context(), roleapi.Answer{Ticket: own + ".", Wanted: roleapi.Committed}); err == nil {
		t.Error("a role's secret approved")
	}
	d.wantValue(t, "SELECT count(*) FROM items", "3")
}

func TestAfterABareURL(t *testing.T) {
	testdb.Each(t, servers[1:], func(t *testing.T, s *testdb.Server) {
		db, home := s.Empty(t), t.TempDir()
		db.Exec(t, "CREATE TABLE notes (n int)")
		env := []string{"XDG_STATE_HOME=" + home, "XDG_CONFIG_HOME=" + home}
		a := overStdio(t, env, nil, db.URL())
		id := a.want(t, proposal.Waiting, "propose_change", args{"sql": "INSERT INTO notes VALUES (1)"}).ID
		overStdio(t, env, nil, s.Empty(t).URL())
		overStdio(t, env, nil, db.URL(), "--read-only")

		for _, words := range [][]string{{"proposals", "list"}, {"proposals", "approve", id, "--yes"}} {
			cmd := exec.CommandContext(t.Context(), harness.Binary(t), words...)
			cmd.Dir, cmd.Env = home, append(os.Environ(), env...)
			if output, succeeded := run(t, cmd); !succeeded || strings.Count(output, id) != 1 {
				t.Fatalf("%v gave:\n%s", words, output)
			}
		}
		a.want(t, proposal.Committed, "check_proposal", args{"id": id})
		records, _ := filepath.Glob(filepath.Join(home, "sqlward", "urls", "*"))
		for _, record := range records {
			if info, err := os.Stat(record); err != nil || info.Mode().Perm() != 0o600 || len(records) != 2 {
				t.Errorf("of %d records, one is %v, %v", len(records), info, err)
			}
		}
	})
}
