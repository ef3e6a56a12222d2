package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

const questionName = "approval"

// approvalForm has a box that must be ticked, since some clients accept an empty form without asking anyone.
const approvalForm = `{"type":"object","required":["approve"],"properties":{` +
	`"approve":{"type":"boolean","title":"Commit this change","default":false},` +
	`"reason":{"type":"string","title":"If not, the reason for the agent"}}}`

// A dialog puts a proposal to the client's user. The call that asks ends with a question, and the
// client makes it again with the answer. A nil dialog is that of a client which can't ask.
type dialog struct {
	// asker ties an answer to the caller and to what it sent.
	asker    string
	question *roleapi.Question
	// answer is set in the second call.
	answer *roleapi.Answer
}

func newDialog(ctx context.Context, from caller, request mcpgo.CallToolRequest) *dialog {
	if !canElicit(ctx) && request.Params.RequestState == "" {
		return nil
	}
	// A client may encode the same arguments differently the second time.
	arguments, _ := json.Marshal(request.GetArguments()) // they came as JSON
	d := &dialog{asker: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %s", from.session, request.Params.Name, arguments)))}
	if ticket := request.Params.RequestState; ticket != "" {
		d.take(ticket, server.ElicitationResponse(request.Params.InputResponses, questionName))
	}
	return d
}

func (d *dialog) take(ticket string, result *mcpgo.ElicitationResult) {
	d.question, d.answer = nil, &roleapi.Answer{Ticket: ticket, Asker: d.asker}
	d.answer.Wanted, d.answer.Reason = readAnswer(result)
}

func canElicit(ctx context.Context) bool {
	var declared *mcpgo.ClientCapabilities
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern {
		declared = info.ClientCapabilities
	} else if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		declared = new(session.GetClientCapabilities())
	}
	return declared != nil && declared.Elicitation != nil && (declared.Elicitation.Form != nil || declared.Elicitation.URL == nil)
}

func readAnswer(result *mcpgo.ElicitationResult) (wanted roleapi.Status, reason string) {
	if result == nil {
		return roleapi.Waiting, ""
	}
	form, _ := result.Content.(map[string]any)
	approve, filled := form["approve"].(bool)
	reason, _ = form["reason"].(string)
	accepted := result.Action == mcpgo.ElicitationResponseActionAccept && filled
	switch {
	case accepted && approve:
		return roleapi.Committed, ""
	case accepted, result.Action == mcpgo.ElicitationResponseActionDecline:
		return roleapi.Rejected, reason
	}
	return roleapi.Waiting, ""
}

// ask leaves the proposal waiting if there can be no question.
func (d *dialog) ask(ctx context.Context, c *call, id string) {
	if d != nil {
		d.question, _ = c.api.Question(ctx, roleapi.Inquiry{ID: id, Asker: d.asker}) // a person who tries it elsewhere meets the same error
	}
}

// settle carries out the user's answer.
func (d *dialog) settle(ctx context.Context, c *call) ([]byte, error) {
	p, err := c.api.Answer(ctx, *d.answer)
	if errors.Is(err, roleapi.ErrUnreachable) {
		return nil, mayHaveHappened(err, "the proposal and the data")
	} else if err != nil {
		return nil, err
	}
	return answerFor(*p)
}

func (d *dialog) isOpen() bool { return d != nil && d.question != nil }

func (d *dialog) form() mcpgo.ElicitationParams {
	return mcpgo.ElicitationParams{Message: d.question.Text, RequestedSchema: json.RawMessage(approvalForm)}
}

func (d *dialog) inputRequired() *mcpgo.CallToolResult {
	return server.NewInputRequestBuilder(d.question.Ticket).Elicit(questionName, d.form()).ToolResult()
}

// awaitAnswer asks within the call, as revisions before 2026-07-28 do. A client that fails to ask has given no answer.
// Left to mcp-go, that would fail the call, and the agent would never hear of the proposal that waits.
func (d *dialog) awaitAnswer(ctx context.Context, protocol *server.MCPServer) {
	result, err := protocol.RequestElicitation(ctx, mcpgo.ElicitationRequest{
		Request: mcpgo.Request{Method: string(mcpgo.MethodElicitationCreate)}, Params: d.form(),
	})
	if err != nil {
		result = nil
	}
	d.take(d.question.Ticket, result)
}
