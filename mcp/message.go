package mcp

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
)

// maxBatch bounds the replies that wait for the last one of their batch.
const maxBatch = 100

// lenient leaves it to mcp-go to find fault with a message.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// An envelope is as much of a JSON-RPC message as it takes to pair requests with their replies and cancellations.
type envelope struct {
	Version string          `json:"jsonrpc"`
	ID      requestID       `json:"id"`
	Method  mcpgo.MCPMethod `json:"method"`
	Result  *struct{}       `json:"result"`
	Params  struct {
		Cancelled requestID `json:"requestId"`
	} `json:"params"`
}

// envelopeOf is empty for a malformed message.
func envelopeOf(message []byte) (e envelope) {
	if json.Unmarshal(message, &e, lenient) != nil {
		return envelope{}
	}
	return e
}

func (e envelope) isRequest() bool { return e.ID != "" && e.Method != "" && e.Result == nil }

// refuseNullID answers a request whose id is null, which MCP forbids and mcp-go would drop as a notification. It gives nil for any other message.
func (e envelope) refuseNullID(message []byte) []byte {
	if e != (envelope{}) { // such an id spoils the envelope, so no sound message is decoded twice
		return nil
	}
	var request struct {
		ID     jsontext.Value `json:"id"`
		Method string         `json:"method"`
	}
	if json.Unmarshal(message, &request, lenient) != nil || request.Method == "" || request.ID.Kind() != 'n' {
		return nil
	}
	return errorReply(mcpgo.INVALID_REQUEST, "nothing was run: a request's id must be a string or an integer")
}

// A requestID is the JSON text of a string or an integer, in its shortest form.
type requestID string

// UnmarshalJSONFrom refuses any other value.
func (id *requestID) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	value, err := in.ReadValue()
	if err == nil && !isExactInteger(value) {
		value = value.Clone()
		err = value.Format(jsontext.CanonicalizeRawFloats(true))
	}
	if err == nil && value.Kind() != '"' && !isExactInteger(value) {
		err = fmt.Errorf("%.40s is not a request id", value)
	}
	*id = requestID(value)
	return err
}

// isBatch reports whether a message is an array of them, which revision 2025-03-26 allows and mcp-go does not read.
func isBatch(message []byte) bool { return jsontext.Value(message).Kind() == '[' }

// splitBatch gives the messages of a batch, or else the reply that refuses it.
func splitBatch(batch []byte) (messages []jsontext.Value, refusal []byte) {
	in := jsontext.NewDecoder(bytes.NewBuffer(batch), lenient)
	if _, err := in.ReadToken(); err != nil || !jsontext.Value(batch).IsValid(lenient) {
		return nil, errorReply(mcpgo.PARSE_ERROR, "the batch is not valid JSON")
	}
	for in.PeekKind() != ']' && len(messages) <= maxBatch {
		message, _ := in.ReadValue() // it is valid
		messages = append(messages, message.Clone())
	}
	if len(messages) == 0 || len(messages) > maxBatch {
		return nil, errorReply(mcpgo.INVALID_REQUEST, fmt.Sprintf("nothing was run: a batch must have 1 to %d messages", maxBatch))
	}
	return messages, nil
}

// errorReply answers a message whose id is not known.
func errorReply(code int, text string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%s}}`, code, appendString(nil, text))
}

// A batch gathers the replies to one.
type batch struct {
	replies [][]byte
	// owed counts those that are still to come.
	owed int
}

// add takes a reply, or nothing for a message that gets none.
func (b *batch) add(reply []byte) {
	if reply = bytes.TrimSpace(reply); len(reply) > 0 {
		b.replies = append(b.replies, bytes.Clone(reply))
	}
}

// reply is nil if no message had one.
func (b *batch) reply() []byte {
	if len(b.replies) == 0 {
		return nil
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(b.replies, []byte(",")))
}
