package proposal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	webhookTimeout = 5 * time.Second
	// mostAnnounced bounds a list of names in a message.
	mostAnnounced = 300
)

// A slackMessage with mrkdwn off is shown as it is, but for the three characters of slackEscapes.
type slackMessage struct {
	Text   string `json:"text"`
	Markup bool   `json:"mrkdwn"`
}

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Announce posts a waiting proposal to a webhook. It leaves out the statement, the parameters and
// the agent's reason, since any of them can hold a value. Its error never has the address, which is a secret.
func Announce(ctx context.Context, address, consoleURL string, p *Proposal) error {
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	place := "in the console"
	if consoleURL != "" {
		place = "at " + consoleURL + "/proposals/" + p.ID
	}
	text := fmt.Sprintf("sqlward: role %s proposes a change on %s: %.*s. Decide it %s or with: sqlward proposals approve %s",
		p.Role, p.Connection, mostAnnounced, p.Summary(), place, p.ID)
	body := encode(slackMessage{Text: slackEscapes.Replace(VisibleLine(text))})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return errors.New("its address is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		return withAddress.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return errors.New("it answered " + response.Status)
	}
	return nil
}
