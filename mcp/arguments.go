package mcp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// arguments holds what any tool can be given.
type arguments struct {
	Connection, Database     string
	ToConnection, ToDatabase string
	SQL                      string
	Params                   []param
	Table, Schema, Text      string
	ID, Reason               string
	Offset                   uint32
	Analyze                  bool
	// Columns is nil if the agent left it open.
	Columns *bool
}

// A parameter is an argument that a tool takes.
type parameter struct {
	name   string
	need   need
	schema jsonSchema
	// field points to where the value goes.
	field func(*arguments) any
}

type need bool

const (
	optional need = false
	required need = true
)

// A jsonSchema is the plain part of JSON Schema that every client accepts.
type jsonSchema struct {
	Type        string      `json:"type"`
	Items       *jsonSchema `json:"items,omitempty"`
	Description string      `json:"description,omitempty"`
}

var (
	connectionParameter = parameter{"connection", optional, jsonSchema{Type: "string", Description: "Needed if there are several"},
		func(a *arguments) any { return &a.Connection }}
	databaseParameter = parameter{"database", optional, jsonSchema{Type: "string"},
		func(a *arguments) any { return &a.Database }}
	toConnectionParameter = parameter{"to_connection", optional, jsonSchema{Type: "string", Description: "The table's, if not the query's"},
		func(a *arguments) any { return &a.ToConnection }}
	toDatabaseParameter = parameter{"to_database", optional, jsonSchema{Type: "string"},
		func(a *arguments) any { return &a.ToDatabase }}
	sqlParameter = parameter{"sql", required, jsonSchema{Type: "string"},
		func(a *arguments) any { return &a.SQL }}
	paramsParameter = parameter{"params", optional,
		jsonSchema{Type: "array", Items: &jsonSchema{Type: "string"}, Description: "Values for $1, $2 (postgres) or ? (mysql)"},
		func(a *arguments) any { return &a.Params }}
	reasonParameter = parameter{"reason", optional, jsonSchema{Type: "string", Description: "Why, for the reviewer"},
		func(a *arguments) any { return &a.Reason }}
	idParameter = parameter{"id", required, jsonSchema{Type: "string"},
		func(a *arguments) any { return &a.ID }}
	schemaParameter = parameter{"schema", optional, jsonSchema{Type: "string", Description: "Only this schema"},
		func(a *arguments) any { return &a.Schema }}
	textParameter = parameter{"text", required, jsonSchema{Type: "string", Description: "A few words"},
		func(a *arguments) any { return &a.Text }}
	offsetParameter = parameter{"offset", optional, jsonSchema{Type: "integer", Description: "The last page's next_offset"},
		func(a *arguments) any { return &a.Offset }}
	columnsParameter = parameter{"columns", optional, jsonSchema{Type: "boolean", Description: "Add columns and keys. A small schema has them by default"},
		func(a *arguments) any { return &a.Columns }}
	analyzeParameter = parameter{"analyze", optional, jsonSchema{Type: "boolean", Description: "Run it, for real rows and times"},
		func(a *arguments) any { return &a.Analyze }}
)

func tableParameter(description string, need need) parameter {
	return parameter{"table", need, jsonSchema{Type: "string", Description: description}, func(a *arguments) any { return &a.Table }}
}

// decode refuses an argument that the tool does not take, since an agent would believe that it had been obeyed.
// Connection and database are the exception: agents pass them to every tool out of habit.
func (t *tool) decode(text jsontext.Value, into *arguments) error {
	var given map[string]jsontext.Value
	if len(text) > 0 && json.Unmarshal(text, &given) != nil {
		return fmt.Errorf("the arguments must be a JSON object, in valid Unicode and with no name twice; %s takes %s", t.name, t.parameterList())
	}
	for name := range given {
		taken := slices.ContainsFunc(t.parameters, func(p parameter) bool { return p.name == name })
		if !taken && name != connectionParameter.name && name != databaseParameter.name {
			return fmt.Errorf("%s has no argument %q; it takes %s", t.name, name, t.parameterList())
		}
	}
	for _, p := range t.parameters {
		value, found := given[p.name]
		if p.need == required && (!found || string(value) == "null" || string(value) == `""`) {
			return fmt.Errorf("%s needs the argument %s", t.name, p.name)
		}
		if found && json.Unmarshal(value, p.field(into)) != nil {
			return fmt.Errorf("the argument %s must be a JSON %s, not %.40s", p.name, p.schema.Type, value)
		}
	}
	return nil
}

func (t *tool) parameterList() string {
	if len(t.parameters) == 0 {
		return "none"
	}
	names := make([]string, len(t.parameters))
	for i, p := range t.parameters {
		names[i] = p.name
	}
	return strings.Join(names, ", ")
}

// A param is the value of a placeholder. Its text is nil for NULL, the digits of a number, true or false, or raw bytes.
type param struct {
	kind valueKind
	text []byte
}

// UnmarshalJSON takes any JSON value.
func (p *param) UnmarshalJSON(value []byte) error {
	*p = paramFromJSON(slices.Clone(value))
	return nil
}

// paramFromJSON keeps a number's digits as they were written. An array or object stays JSON text.
func paramFromJSON(value jsontext.Value) param {
	switch value.Kind() {
	case 'n':
		return param{}
	case '"':
		text, _ := jsontext.AppendUnquote([]byte{}, value) // the decoder has checked it
		return param{kindText, text}
	case '[':
		return param{kindList, value}
	case '{':
		return param{kindText, value}
	case 't', 'f':
		return param{kindBool, value}
	}
	return param{kindNumber, value}
}
