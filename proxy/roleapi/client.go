package roleapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
)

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
	idleConnections = 16
	maxErrorText    = 4 << 10
)

// A Client is the API of a server in another process.
type Client struct {
	base, secret string
	// transport follows no redirect, so the secret goes to base alone.
	transport *http.Transport

	mu      sync.Mutex
	schemas map[[2]string]*Schema
}

// NewClient returns the client of the server whose mcp.listen has the given URL, with or without /mcp.
func NewClient(serverURL, secret string) (*Client, error) {
	u, err := url.Parse(serverURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("write the server's URL as http://HOST:PORT or https://HOST:PORT, with no secret in it")
	}
	path := strings.TrimSuffix(strings.TrimSuffix(u.EscapedPath(), "/"), "/mcp")
	return newClient(u.Scheme+"://"+u.Host+path, secret), nil
}

// NewSocketClient returns the client of the server that listens on a Unix socket.
func NewSocketClient(path, secret string) *Client {
	c := newClient("http://localhost", secret)
	c.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
	return c
}

func newClient(base, secret string) *Client {
	// Dial's upgrade exists only in HTTP/1.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	transport := &http.Transport{Protocols: &protocols, MaxIdleConnsPerHost: idleConnections}
	return &Client{base: base, secret: secret, transport: transport, schemas: map[[2]string]*Schema{}}
}

// Role implements API.
func (c *Client) Role(ctx context.Context) (*Role, error) {
	return get[*Role](ctx, c, PathRole, nil)
}

// Databases implements API.
func (c *Client) Databases(ctx context.Context, connection string) ([]string, error) {
	return get[[]string](ctx, c, PathDatabases, url.Values{"connection": {connection}})
}

// Sessions implements API.
func (c *Client) Sessions(ctx context.Context, connection string) ([]Session, error) {
	return get[[]Session](ctx, c, PathSessions, url.Values{"connection": {connection}})
}

// Schema implements API. The server answers null in place of a version that the client already has.
func (c *Client) Schema(ctx context.Context, connection, database string) (*Schema, error) {
	key := [2]string{connection, database}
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

// Record implements API.
func (c *Client) Record(ctx context.Context, call Call) error {
	body, err := json.Marshal(call)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+PathCalls, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.send(request, http.StatusNoContent)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// Dial implements API.
func (c *Client) Dial(ctx context.Context, connection string, access Access) (Wire, error) {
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

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (value T, err error) {
	request, err := c.newGet(ctx, path, query)
	if err != nil {
		return value, err
	}
	response, err := c.send(request, http.StatusOK)
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return value, unreachable(ctx, err)
	}
	err = json.Unmarshal(body, &value)
	return value, err
}

func (c *Client) newGet(ctx context.Context, path string, query url.Values) (*http.Request, error) {
	return http.NewRequestWithContext(ctx, http.MethodGet, c.base+path+"?"+query.Encode(), http.NoBody)
}

// send turns every status but the wanted one into an error.
func (c *Client) send(request *http.Request, want int) (*http.Response, error) {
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
