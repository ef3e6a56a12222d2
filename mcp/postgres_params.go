package mcp

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// values gives the text of each parameter. A JSON array becomes an array where the statement wants one,
// which only the server can say.
func (c *postgresClient) values(s statement) ([][]byte, error) {
	var types []uint32
	if slices.ContainsFunc(s.params, func(p param) bool { return p.kind == kindList }) {
		described, err := c.conn.Prepare(context.Background(), "", s.sql, nil)
		if err != nil {
			return nil, err
		}
		types = described.ParamOIDs
	}
	values := make([][]byte, len(s.params))
	for i, p := range s.params {
		values[i] = p.text
		if p.kind == kindBytes && p.text != nil {
			values[i] = hex.AppendEncode([]byte(`\x`), p.text)
		} else if p.kind == kindList && i < len(types) {
			if element, isArray := strings.CutSuffix(s.typeName(types[i]), "[]"); isArray {
				values[i] = appendArray(nil, p.text, element == "json" || element == "jsonb")
			}
		}
	}
	return values, nil
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// appendArray writes a JSON array as PostgreSQL writes its own. The elements of an array of JSON stay JSON.
func appendArray(text, list []byte, ofJSON bool) []byte {
	var elements []jsontext.Value
	_ = json.Unmarshal(list, &elements) // it was read as an array before
	text = append(text, '{')
	for i, element := range elements {
		if i > 0 {
			text = append(text, ',')
		}
		switch p := paramFromJSON(element); {
		case p.text == nil:
			text = append(text, "NULL"...)
		case ofJSON:
			text = appendElement(text, element)
		case p.kind == kindList:
			text = appendArray(text, element, false)
		default:
			text = appendElement(text, p.text)
		}
	}
	return append(text, '}')
}

func appendElement(text, element []byte) []byte {
	return append(text, `"`+arrayEscapes.Replace(string(element))+`"`...)
}
