package roleapi

import (
	"fmt"
	"regexp"
)

// A Code names the kind of a refusal.
type Code string

// The codes that the front raises itself, or acts on.
const (
	ApprovalRequired Code = "approval_required"
	ByteLimit        Code = "byte_limit"
	RowLimit         Code = "row_limit"
	SensitiveUse     Code = "sensitive_use"
	StatementDenied  Code = "statement_denied"
	TableDenied      Code = "table_denied"
	UnknownName      Code = "unknown_name"
)

// Refuse words a refusal as the proxy does.
func Refuse(code Code, format string, args ...any) error {
	return fmt.Errorf("sqlward: %s: %s", code, fmt.Sprintf(format, args...))
}

var refusalText = regexp.MustCompile(`^sqlward: ([a-z_]+): (.*)`)

// RefusalOf gives the code and reason of a refusal, and nothing for any other error.
func RefusalOf(err error) (code Code, reason string) {
	if err == nil {
		return "", ""
	}
	if parts := refusalText.FindStringSubmatch(err.Error()); parts != nil {
		return Code(parts[1]), parts[2]
	}
	return "", ""
}
