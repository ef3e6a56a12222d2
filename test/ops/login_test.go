package ops_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sqlward/sqlward/proxy/throttle"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// elsewhere is an address for documentation. No machine has it, so a start that gets past the checks fails to bind.
const elsewhere = "192.0.2.1:6432"

func TestAnExposedListenerNeedsTLSAndLongSecrets(t *testing.T) {
	s := start(t, onOne(t), baseConfig)
	pair, file := newKeyPair(t), filepath.Join(t.TempDir(), "sqlward.yaml")
	text := strings.NewReplacer(s.WireAddr, elsewhere).Replace(readFile(t, s.ConfigFile))
	for config, want := range map[string]string{
		text:                 "so it needs TLS",
		text + "tls: off":    "roles.reader.secret: other machines can reach connections.shop.listen, so a secret needs at least 16 characters",
		text + pair.config(): "at least 16 characters",
	} {
		save(t, file, config)
		mustRefuse(t, command(t, "serve", "--config", file), want)
		s.logs(t, want, func() { save(t, s.ConfigFile, config) })
	}
	s.everyPortAnswers(t)

	save(t, file, strings.ReplaceAll(text, "-secret", "-secret-and-more")+"tls: off")
	mustRefuse(t, command(t, "serve", "--config", file), "bind")
	save(t, file, strings.ReplaceAll(text, "-secret", "-secret-and-more")+keyPair{pair.key, pair.key}.config())
	mustRefuse(t, command(t, "serve", "--config", file), "not a PEM certificate")
}

// guessAtOnce makes a number of guesses side by side, with an honest login among them.
func guessAtOnce(t *testing.T, isLetIn func(secret string) bool) {
	t.Helper()
	const guesses = 12
	began := time.Now()
	var all sync.WaitGroup
	for range guesses {
		all.Go(func() {
			if isLetIn("a-guess") {
				t.Error("a guess was let in")
			}
		})
	}
	if !isLetIn("reader-secret") {
		t.Error("the honest client was locked out")
	}
	all.Wait()
	if took := time.Since(began); took < guesses*throttle.Penalty {
		t.Errorf("%d guesses were answered in %s", guesses, took)
	}
}

func TestParallelGuessesAreSlowed(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s := start(t, db, baseConfig)
		guessAtOnce(t, func(secret string) bool {
			_, err := s.ask(within(t), "reader", secret, readStock)
			return err == nil
		})
		has(t, s.probe(t, "/metrics").text, `sqlward_failed_logins_total{protocol="`+either(db, "postgres", "mysql")+`"} 12`)
	})
}

func TestParallelBearerGuessesAreSlowed(t *testing.T) {
	s := start(t, onOne(t), baseConfig)
	for _, path := range []string{"/mcp", "/role/v1/calls"} {
		guessAtOnce(t, func(secret string) bool {
			a := s.agent(t, secret)
			a.url = s.url(s.MCPAddr, path)
			return a.post(within(t), initialize).status != http.StatusUnauthorized
		})
	}
	s.AwaitAudit(t, func(r harness.Record) bool { return r.Reason == "wrong bearer token" })
	if strings.Contains(s.Output()+string(s.AuditText(t)), "a-guess") {
		t.Error("a guess was logged")
	}
}

func TestALongSecretDoesNotWaitBehindGuesses(t *testing.T) {
	const secret = "a-secret-too-long-to-guess"
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s := start(t, db, strings.Replace(baseConfig, "reader-secret", secret, 1))
		for name, isLetIn := range map[string]func(context.Context, string) bool{
			"SQL": func(ctx context.Context, secret string) bool {
				_, err := s.ask(ctx, "reader", secret, readStock)
				return err == nil
			},
			"HTTP": func(ctx context.Context, secret string) bool {
				return s.agent(t, secret).post(ctx, initialize).status == http.StatusOK
			},
		} {
			// In its turn, the honest login would be answered after all of these.
			const guesses = 80
			ctx, hangUp := context.WithCancel(within(t))
			var answered atomic.Int32
			var all sync.WaitGroup
			for range guesses {
				all.Go(func() {
					if isLetIn(ctx, secret+"?") {
						t.Errorf("%s: a guess was let in", name)
					}
					answered.Add(1)
				})
			}
			harness.Eventually(t, "the guesses to line up", func() bool { return answered.Load() >= 5 })
			if !isLetIn(ctx, secret) || answered.Load() == guesses {
				t.Errorf("%s: the honest client was held up by %d guesses", name, answered.Load())
			}
			hangUp()
			all.Wait()
		}
	})
}

func awaitHangUp(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%s kept the connection", conn.RemoteAddr())
	}
}

func TestSilentAndSlowClientsAreDropped(t *testing.T) {
	t.Parallel()
	var conns []net.Conn
	var stages []*stage
	for _, kind := range []testdb.Kind{testdb.Postgres18, testdb.MySQL9} {
		s, _ := startSecure(t, stocked(t, testdb.Get(t, kind)))
		stages = append(stages, s)
		for _, address := range []string{s.WireAddr, s.MCPAddr, s.Vars["ADMIN_ADDR"]} {
			halfway := dialRaw(t, address)
			_, err := halfway.Write([]byte{0x16, 3})
			check(t, err)
			conns = append(conns, dialRaw(t, address), halfway)
		}
	}
	idle := stages[0].connect(t, "reader")
	for _, conn := range conns {
		awaitHangUp(t, conn)
	}
	idle.mustGet(t, readStock, "10")
	for _, s := range stages {
		s.everyPortAnswers(t)
	}
}

func TestSilentClientsCannotFillTheLobby(t *testing.T) {
	s := start(t, onOne(t), baseConfig)
	working, a := s.connect(t, "reader"), s.agent(t, "reader-secret")
	for _, address := range []string{s.WireAddr, s.MCPAddr} {
		for range throttle.LobbySize + 20 {
			dialRaw(t, address)
		}
	}
	working.mustGet(t, readStock, "10")
	has(t, a.query(within(t), readStock).text, "[[10]]")
	s.everyPortAnswers(t)
}
