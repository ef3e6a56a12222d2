package roleapi

import "regexp"

var refusalText = regexp.MustCompile(`^sqlward: ([a-z_]+): (.*)`)

// RefusalOf gives the code and reason of a refusal, and nothing for any other error.
func RefusalOf(err error) (code, reason string) {
	if err == nil {
		return "", ""
	}
	if parts := refusalText.FindStringSubmatch(err.Error()); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}
