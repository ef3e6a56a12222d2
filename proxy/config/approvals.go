package config

import "net/url"

// Approvals configures how people hear of proposals.
type Approvals struct {
	// Webhook is a URL, or empty for none. Whoever knows it can post there.
	Webhook Secret
}

func (b *builder) readApprovals(v value) {
	v.fields(map[string]func(value){"webhook": b.readWebhook})
}

func (b *builder) readWebhook(v value) {
	address := readSecret(v)
	if u, err := url.Parse(string(address)); address != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "") {
		v.fail("give a URL that starts with https:// or http://")
	}
	b.config.Approvals.Webhook = address
}
