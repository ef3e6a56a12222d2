package roleserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/roleapi"
)

const maxBodyBytes = 1 << 20

// Handler serves the role API under roleapi.PathPrefix, as a roleapi.Remote expects it.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, serve apiHandler) { mux.Handle(pattern, s.authenticated(serve)) }
	handle("GET "+roleapi.PathRole, answering(func(ctx context.Context, api roleapi.API, _ url.Values) (*roleapi.Role, error) {
		return api.Role(ctx)
	}))
	handle("GET "+roleapi.PathDatabases, answering(func(ctx context.Context, api roleapi.API, query url.Values) ([]string, error) {
		return api.Databases(ctx, query.Get("connection"))
	}))
	handle("GET "+roleapi.PathSessions, answering(func(ctx context.Context, api roleapi.API, query url.Values) ([]roleapi.Session, error) {
		return api.Sessions(ctx, query.Get("connection"))
	}))
	handle("GET "+roleapi.PathSchema, answering(changedSchema))
	handle("POST "+roleapi.PathCalls, serveCall)
	handle("GET "+roleapi.PathWire, serveTunnel)
	handle("GET "+roleapi.PathProposal, answering(func(ctx context.Context, api roleapi.API, query url.Values) (*roleapi.Proposal, error) {
		return api.Proposal(ctx, query.Get("id"))
	}))
	handle("POST "+roleapi.PathQuestion, posted(roleapi.API.Question))
	handle("POST "+roleapi.PathAnswer, posted(roleapi.API.Answer))
	return mux
}

// Accepts reports whether a role has the secret that a request carries, and records the failed login if none has.
func (s *Server) Accepts(r *http.Request, secret string) bool {
	if s.Knows(secret) {
		return true
	}
	s.proxy.Metrics().FailedLogin("http")
	record := audit.Record{Event: audit.Login, Client: r.RemoteAddr, Verdict: policy.Deny, Reason: "wrong bearer token"}
	_ = s.proxy.Audit().Append(&record) // the client is turned away regardless
	return false
}

// Knows reports whether a role has this secret.
func (s *Server) Knows(secret string) bool { return s.proxy.Authenticate(secret) != nil }

// An apiHandler returns an error only if it has written nothing.
type apiHandler func(w http.ResponseWriter, r *http.Request, api roleapi.API) error

func (s *Server) authenticated(serve apiHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if api := s.As(roleapi.Bearer(r)); api == nil {
			roleapi.Challenge(w)
		} else if err := serve(w, r, api); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	}
}

func answering[T any](ask func(context.Context, roleapi.API, url.Values) (T, error)) apiHandler {
	return func(w http.ResponseWriter, r *http.Request, api roleapi.API) error {
		answer, err := ask(r.Context(), api, r.URL.Query())
		if err != nil {
			return err
		}
		return writeAnswer(w, answer)
	}
}

func posted[In, Out any](ask func(roleapi.API, context.Context, In) (Out, error)) apiHandler {
	return func(w http.ResponseWriter, r *http.Request, api roleapi.API) error {
		body, err := readBody[In](w, r)
		if err != nil {
			return err
		}
		answer, err := ask(api, r.Context(), body)
		if err != nil {
			return err
		}
		return writeAnswer(w, answer)
	}
}

func readBody[T any](w http.ResponseWriter, r *http.Request) (body T, err error) {
	if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxBodyBytes), &body); err != nil {
		return body, fmt.Errorf("the request cannot be read: %w", err)
	}
	return body, nil
}

func writeAnswer[T any](w http.ResponseWriter, answer T) error {
	text, err := roleapi.Encode(answer)
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(text) // A client that has gone needs no answer.
	}
	return err
}

// changedSchema gives nil in place of the version that the client has.
func changedSchema(ctx context.Context, api roleapi.API, query url.Values) (*roleapi.Schema, error) {
	schema, err := api.Schema(ctx, query.Get("connection"), query.Get("database"))
	if err != nil || schema.Version == query.Get("known") {
		return nil, err
	}
	return schema, nil
}

func serveCall(w http.ResponseWriter, r *http.Request, api roleapi.API) error {
	call, err := readBody[roleapi.Call](w, r)
	if err != nil {
		return err
	}
	if err := api.Record(r.Context(), call); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// serveTunnel carries a wire session over the request's connection, until either end closes.
func serveTunnel(w http.ResponseWriter, r *http.Request, api roleapi.API) error {
	if r.Header.Get("Upgrade") != roleapi.TunnelProtocol {
		return errors.New("this path needs an upgrade to " + roleapi.TunnelProtocol + ", which any proxy in between must pass on")
	}
	wire, err := api.Dial(r.Context(), r.URL.Query().Get("connection"), roleapi.Access(r.URL.Query().Get("access")))
	if err != nil {
		return err
	}
	defer wire.Close()
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	go func() {
		// A failure here closes the connection, which is how both ends learn of it.
		defer conn.Close()
		_ = conn.SetWriteDeadline(time.Time{})
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+roleapi.TunnelProtocol+"\r\n\r\n")
		_, _ = io.Copy(conn, wire)
	}()
	_ = roleapi.ForwardFrames(wire, buffered)
	return nil
}
