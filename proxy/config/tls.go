package config

import (
	"maps"
	"net"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// ShortestExposedSecret is the fewest characters that a role's secret may have where other machines can try it.
const ShortestExposedSecret = 16

// TLS names the certificate of every listener.
type TLS struct {
	// Cert and Key are the absolute paths of PEM files, or both empty.
	Cert, Key string
	// Off says that listeners may face other machines without it.
	Off bool
}

// IsLoopback reports whether only this machine can reach a host and port.
func IsLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address) // a bad address has no host
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (b *builder) readTLS(v value) {
	var read TLS
	if v.node.Kind == yaml.ScalarNode {
		read.Off = oneOf(v, "off") != ""
	} else if present := v.fields(map[string]func(value){
		"cert": func(v value) { read.Cert = v.path() },
		"key":  func(v value) { read.Key = v.path() },
	}); len(present) < 2 {
		v.fail("give both cert and key, each the path of a PEM file, or write `tls: off`")
	}
	b.config.TLS = read
}

// checkExposure holds the listeners that other machines can reach to a higher standard.
func (b *builder) checkExposure() {
	var loginsAt string
	for _, key := range slices.Sorted(maps.Keys(b.listeners)) {
		l := b.listeners[key]
		if IsLoopback(l.address) {
			continue
		}
		if b.config.TLS == (TLS{}) {
			l.fail("other machines can reach %s, so it needs TLS: add `tls: {cert: FILE, key: FILE}`, or `tls: off` if something else encrypts the traffic", l.address)
		}
		if key != "admin.listen" {
			loginsAt = key
		}
	}
	for _, role := range b.config.Roles {
		if loginsAt != "" && utf8.RuneCountInString(string(role.Secret)) < ShortestExposedSecret {
			b.secrets[role.Name].fail("other machines can reach %s, so a secret needs at least %d characters: make one with `openssl rand -hex 16`",
				loginsAt, ShortestExposedSecret)
		}
	}
}
