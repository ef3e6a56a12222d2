package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
)

// A MySQLUpstream says how to reach a MySQL or MariaDB server.
type MySQLUpstream struct {
	// Network is tcp or unix.
	Network, Address string
	User             string
	Password         Secret
	// Database may be empty.
	Database string
	// TLS is nil for a plain connection.
	TLS *tls.Config
	// TLSOptional allows a plain connection to a server that offers no TLS.
	TLSOptional bool
}

// mysqlOptions are the URL's settings, named as the mysql client names them.
type mysqlOptions struct{ socket, mode, ca, cert, key string }

// tlsModes maps other drivers' words to the mysql client's.
var tlsModes = map[string]string{
	"disable": "disabled", "false": "disabled", "prefer": "preferred", "require": "required", "skip_verify": "required",
	"verify_full": "verify_identity", "true": "verify_identity",
}

func parseMySQL(text string) (*MySQLUpstream, error) {
	parsed, err := url.Parse(text)
	if err != nil || strings.Contains(text, "#") {
		return nil, errURL
	}
	port := cmp.Or(parsed.Port(), "3306")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, errURL
	}
	options, err := parseMySQLOptions(parsed.RawQuery)
	if err != nil {
		return nil, err
	}
	password, _ := parsed.User.Password()
	host := cmp.Or(parsed.Hostname(), "localhost")
	upstream := &MySQLUpstream{
		Network: "tcp", Address: net.JoinHostPort(host, port),
		User: parsed.User.Username(), Password: Secret(password), Database: strings.Trim(parsed.Path, "/"),
	}
	if options.socket != "" {
		upstream.Network, upstream.Address = "unix", options.socket
	}
	if upstream.User == "" {
		current, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("name the user in the URL: %w", err)
		}
		upstream.User = current.Username
	}
	return upstream, upstream.setTLS(host, options)
}

func parseMySQLOptions(query string) (mysqlOptions, error) {
	var o mysqlOptions
	settings, err := url.ParseQuery(query)
	if err != nil {
		return o, errURL
	}
	var ignored string // The proxy always speaks utf8mb4.
	targets := map[string]*string{
		"socket": &o.socket, "unix_socket": &o.socket, "ssl-mode": &o.mode, "sslmode": &o.mode, "tls": &o.mode,
		"ssl-ca": &o.ca, "ssl-cert": &o.cert, "ssl-key": &o.key, "charset": &ignored,
	}
	for name, values := range settings {
		target, known := targets[strings.ToLower(name)]
		switch {
		case !known:
			return o, fmt.Errorf("the URL has a setting that sqlward does not know; %s", Suggest(name, slices.Sorted(maps.Keys(targets))))
		case len(values) > 1 || *target != "":
			return o, fmt.Errorf("the URL sets %s twice", name)
		}
		*target = values[0]
	}
	return o, nil
}

// effectiveMode follows the mysql client: a CA turns verification on, and a socket needs no TLS.
func (o mysqlOptions) effectiveMode() string {
	mode := strings.ReplaceAll(strings.ToLower(o.mode), "-", "_")
	switch mode = cmp.Or(tlsModes[mode], mode); {
	case o.ca != "" && (mode == "" || mode == "preferred" || mode == "required"):
		return "verify_ca"
	case mode == "" && o.socket != "":
		return "disabled"
	}
	return cmp.Or(mode, "preferred")
}

func (u *MySQLUpstream) setTLS(host string, options mysqlOptions) error {
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	switch mode := options.effectiveMode(); mode {
	case "disabled":
		return nil
	case "preferred", "required":
		config.InsecureSkipVerify, u.TLSOptional = true, mode == "preferred"
	case "verify_ca":
		if options.ca == "" {
			return errors.New("ssl-mode=verify_ca needs ssl-ca; with the system's authorities, use verify_identity")
		}
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state, config.RootCAs) }
	case "verify_identity":
	default:
		return errors.New("ssl-mode must be disabled, preferred, required, verify_ca or verify_identity")
	}
	u.TLS = config
	return options.loadCertificates(config)
}

func (o mysqlOptions) loadCertificates(config *tls.Config) error {
	if o.ca != "" {
		authorities, err := os.ReadFile(o.ca)
		if err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("ssl-ca: %s holds no PEM certificate", o.ca)
		}
	}
	if o.cert != "" || o.key != "" {
		certificate, err := tls.LoadX509KeyPair(o.cert, o.key)
		if err != nil {
			return fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return nil
}

// verifyChain checks who signed the server's certificate, but not the name in it.
func verifyChain(state tls.ConnectionState, roots *x509.CertPool) error {
	intermediates := x509.NewCertPool()
	for _, certificate := range state.PeerCertificates[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	return err
}
