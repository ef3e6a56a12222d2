package engine

import (
	"bytes"
	"encoding/json"
)

// PlanJSON writes a rebuilt plan as the servers write theirs, and reports whether it could.
func PlanJSON(plan any) (text []byte, ok bool) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(plan)
	return bytes.TrimSpace(out.Bytes()), err == nil
}
