package roleapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// PathTools is where Streamable HTTP is served.
const PathTools = "/mcp"

// The paths of the API. Each takes the role's secret as a bearer token, and connection and database as query parameters.
const (
	PathPrefix    = "/role/v1/"
	PathRole      = PathPrefix + "role"
	PathDatabases = PathPrefix + "databases"
	PathSchema    = PathPrefix + "schema"
	PathSessions  = PathPrefix + "sessions"
	PathCalls     = PathPrefix + "calls"
	PathWire      = PathPrefix + "wire"
)

const (
	connectTime = 10 * time.Second
	// answerTime leaves room for the first reading of a large catalog.
	answerTime      = time.Minute
	idleTime        = time.Minute
	idleConnections = 16
	maxErrorText    = 4 << 10
)

// Encode writes compact JSON with as few escapes as can be, since each costs an agent tokens.
// A byte that is not UTF-8, as where a text was cut short, becomes U+FFFD.
func Encode[T any](value T) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true))
}

// A Remote is a server in another process.
type Remote struct {
	base string
	// transport follows no redirect, so a secret goes to base alone.
	transport *http.Transport
}

// NewRemote returns the server whose mcp.listen has the given URL, with or without /mcp.
func NewRemote(serverURL string) (*Remote, error) {
	u, err := url.Parse(serverURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("write the server's URL as http://HOST:PORT or https://HOST:PORT, with no secret in it")
	}
	path := strings.TrimSuffix(strings.TrimSuffix(u.EscapedPath(), "/"), PathTools)
	return newRemote(u.Scheme+"://"+u.Host+path, "tcp", ""), nil
}

// NewSocketRemote returns the server that listens on a Unix socket.
func NewSocketRemote(path string) *Remote { return newRemote("http://localhost", "unix", path) }

// newRemote dials address, or if that is empty the host of base.
func newRemote(base, network, address string) *Remote {
	// Dial's upgrade exists only in HTTP/1.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	dialer := &net.Dialer{Timeout: connectTime}
	return &Remote{base: base, transport: &http.Transport{
		Protocols: &protocols, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: idleTime, TLSHandshakeTimeout: connectTime,
		ResponseHeaderTimeout: answerTime,
		DialContext: func(ctx context.Context, _, host string) (net.Conn, error) {
			return dialer.DialContext(ctx, network, cmp.Or(address, host))
		},
	}}
}

// Trust makes the authorities in a PEM file the only ones that may vouch for the server. Call it before any request.
func (r *Remote) Trust(caFile string) error {
	if !strings.HasPrefix(r.base, "https:") {
		return errors.New("a certificate can be checked only at an https:// URL")
	}
	text, err := os.ReadFile(caFile)
	if err != nil {
		return fmt.Errorf("cannot read the authorities: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(text) {
		return fmt.Errorf("%s holds no PEM certificate", caFile)
	}
	r.transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	return nil
}

// As returns the API of the role that has a secret. Its first use shows whether any role has.
func (r *Remote) As(secret string) API {
	return &client{Remote: r, secret: secret, schemas: map[Location]*Schema{}}
}

type client struct {
	*Remote
	secret string

	mu      sync.Mutex
	schemas map[Location]*Schema
}

func (c *client) Role(ctx context.Context) (*Role, error) {
	return get[*Role](ctx, c, PathRole, nil)
}

func (c *client) Databases(ctx context.Context, connection string) ([]string, error) {
	return get[[]string](ctx, c, PathDatabases, url.Values{"connection": {connection}})
}

func (c *client) Sessions(ctx context.Context, connection string) ([]Session, error) {
	return get[[]Session](ctx, c, PathSessions, url.Values{"connection": {connection}})
}

// Schema relies on the server to answer null in place of a version that the client already has.
func (c *client) Schema(ctx context.Context, connection, database string) (*Schema, error) {
	key := Location{connection, database}
	query := url.Values{"connection": {connection}, "database": {database}}
	c.mu.Lock()
	known := c.schemas[key]
	c.mu.Unlock()
	if known != nil {
		query.Set("known", known.Version)
	}
	schema, err := get[*Schema](ctx, c, PathSchema, query)
	if err != nil {
		return nil, err
	}
	if schema == nil {
		return known, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.schemas[key] = schema
	return schema, nil
}

func (c *client) Record(ctx context.Context, call Call) error {
	request, err := newPost(ctx, c.base+PathCalls, call)
	if err != nil {
		return err
	}
	response, err := c.send(request, http.StatusNoContent)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (c *client) Dial(ctx context.Context, connection string, access Access) (Wire, error) {
	var conn net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { conn = info.Conn }})
	request, err := c.newGet(ctx, PathWire, url.Values{"connection": {connection}, "access": {string(access)}})
	if err != nil {
		return nil, err
	}
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", TunnelProtocol)
	response, err := c.send(request, http.StatusSwitchingProtocols) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return nil, err
	}
	return &tunnel{Conn: conn, incoming: response.Body}, nil
}

func get[T any](ctx context.Context, c *client, path string, query url.Values) (value T, err error) {
	request, err := c.newGet(ctx, path, query)
	if err != nil {
		return value, err
	}
	return receive[T](c, request)
}

func post[T, Body any](ctx context.Context, c *client, path string, body Body) (value T, err error) {
	request, err := newPost(ctx, c.base+path, body)
	if err != nil {
		return value, err
	}
	return receive[T](c, request)
}

func newPost[Body any](ctx context.Context, address string, body Body) (*http.Request, error) {
	encoded, err := Encode(body)
	if err != nil {
		return nil, err
	}
	return http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(encoded))
}

func receive[T any](c *client, request *http.Request) (value T, err error) {
	response, err := c.send(request, http.StatusOK)
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return value, unreachable(request.Context(), err)
	}
	err = json.Unmarshal(body, &value)
	return value, err
}

func (c *client) newGet(ctx context.Context, path string, query url.Values) (*http.Request, error) {
	return http.NewRequestWithContext(ctx, http.MethodGet, c.base+path+"?"+query.Encode(), http.NoBody)
}

// send turns every status but the wanted one into an error.
func (c *client) send(request *http.Request, want int) (*http.Response, error) {
	request.Header.Set("Authorization", "Bearer "+c.secret)
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, unreachable(request.Context(), err)
	}
	if response.StatusCode == want {
		return response, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorText))
	switch response.StatusCode {
	case http.StatusUnauthorized:
		return nil, ErrUnauthorized
	case http.StatusUnprocessableEntity:
		return nil, errors.New(strings.TrimSpace(string(text)))
	}
	return nil, fmt.Errorf("%w: %s answered %s: %.200q", ErrUnreachable, c.base, response.Status, bytes.TrimSpace(text))
}

// unreachable blames the server for a failed exchange, unless the caller gave up on it.
func unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrUnreachable, err)
}
