package ops_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const (
	reloaded    = "reloaded the config"
	notReloaded = "NOT reloaded"
)

func TestANarrowerFileHoldsFromTheNextStatement(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s := start(t, db, baseConfig)
		reader, writer, a := s.connect(t, "reader"), s.connect(t, "writer"), s.agent(t, "reader-secret")
		prepared, err := reader.PrepareContext(within(t), readEmail)
		check(t, err)
		defer prepared.Close()
		has(t, a.query(within(t), readEmail).text, "anon_")
		writer.mustRun(t, "BEGIN", "UPDATE items SET stock = 11 WHERE id = 1")

		s.logs(t, reloaded, func() {
			edit(t, s.ConfigFile, "[items, people]", "[items]", "mode: write", "mode: read_only", "{time: 5m}", "{rows: 2, connections: 3}")
		})
		wantError(t, prepared.QueryRowContext(within(t)).Scan(new(string)), "not granted")
		reader.mustFail(t, readEmail, "not granted")
		reader.mustGet(t, readStock, "10")
		writer.mustFail(t, "UPDATE items SET stock = 21 WHERE id = 2", "write_denied")
		has(t, a.query(within(t), readEmail).text, "not granted")
		has(t, a.query(within(t), "SELECT id FROM items").text, `"truncated":true`)
		has(t, a.post(within(t), toolCall("list_connections", "connection", "shop")).text, `"rows":2`)
		if tables := a.post(within(t), toolCall("list_tables", "connection", "shop")).text; strings.Contains(tables, "people") {
			t.Errorf("people is still listed: %s", tables)
		}
	})
}

func TestARemovedRoleOrANewSecretEndsItsSessions(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s := start(t, db, baseConfig+"  other: {secret: other-secret, tables: {shop: items}}\n")
		reader, writer, other := s.connect(t, "reader"), s.connect(t, "writer"), s.connect(t, "other")
		a := s.agent(t, "reader-secret")
		stream := a.listen(t)
		writer.mustRun(t, "BEGIN", "UPDATE items SET stock = 11 WHERE id = 1")

		s.logs(t, reloaded, func() { edit(t, s.ConfigFile, "reader-secret", "fresh-secret", "  writer:", "  renamed:") })
		reader.mustFail(t, readStock)
		writer.mustFail(t, "COMMIT")
		other.mustGet(t, readStock, "10")
		_, err := io.Copy(io.Discard, stream)
		check(t, err)
		if got := a.query(within(t), readStock); got.status != http.StatusUnauthorized {
			t.Errorf("the old token gives %v", got)
		}
		_, err = s.ask(within(t), "reader", "reader-secret", readStock)
		wantError(t, err, either(db, "28P01", "1045"))
		_, err = s.ask(within(t), "reader", "fresh-secret", readStock)
		check(t, err)
		has(t, s.agent(t, "fresh-secret").query(within(t), readStock).text, "[[10]]")
		has(t, s.agent(t, "writer-secret").post(within(t), toolCall("list_connections", "connection", "shop")).text, `"role":"renamed"`)
	})
}

func TestABadFileKeepsTheOldPolicy(t *testing.T) {
	s := start(t, onOne(t), baseConfig)
	reader, good := s.connect(t, "reader"), readFile(t, s.ConfigFile)
	cutShort := func(at string) {
		start, _, _ := strings.Cut(good, at)
		check(t, os.WriteFile(s.ConfigFile, []byte(start), 0o600))
	}
	for cause, spoil := range map[string]func(){
		"sensitve":               func() { save(t, s.ConfigFile, strings.Replace(good, "sensitive", "sensitve", 1)) },
		"not valid YAML":         func() { cutShort("pseudonym") },
		"there are no roles":     func() { cutShort("    sensitive") },
		"no such file":           func() { check(t, os.Remove(s.ConfigFile)) },
		"address already in use": func() { save(t, s.ConfigFile, strings.Replace(good, s.MCPAddr, s.db.Addr(), 1)) },
	} {
		s.logs(t, notReloaded, spoil)
		has(t, s.Output(), cause)
		has(t, s.probe(t, "/metrics").text, "sqlward_config_stale 1")
		email, err := reader.value(within(t), readEmail)
		check(t, err)
		has(t, email, "anon_")
		s.everyPortAnswers(t)
	}
	s.logs(t, reloaded, func() { save(t, s.ConfigFile, good) })
	has(t, s.probe(t, "/metrics").text, "sqlward_config_stale 0")
	s.logs(t, reloaded, func() { s.signal(t, syscall.SIGHUP) })
	reader.mustGet(t, readStock, "10")
}

// publish does what the kubelet does to the volume of a ConfigMap or Secret: it swaps one link to a new folder.
func publish(t *testing.T, volume, name, text string) {
	t.Helper()
	version := t.TempDir()
	save(t, filepath.Join(version, name), text)
	check(t, os.Symlink(version, filepath.Join(volume, "..data_tmp")))
	check(t, os.Rename(filepath.Join(volume, "..data_tmp"), filepath.Join(volume, "..data")))
	_ = os.Symlink(filepath.Join("..data", name), filepath.Join(volume, name)) // it is there after the first time
}

func TestAConfigMapAndASecretAreFollowed(t *testing.T) {
	s := start(t, onOne(t), baseConfig)
	configMap, secrets := t.TempDir(), t.TempDir()
	text := strings.Replace(readFile(t, s.ConfigFile), "reader-secret", "${file:"+secrets+"/reader}", 1)
	publish(t, secrets, "reader", "reader-secret")
	publish(t, configMap, "sqlward.yaml", text)
	s.logs(t, reloaded, func() {
		check(t, os.Symlink(filepath.Join(configMap, "sqlward.yaml"), s.ConfigFile+"~"))
		check(t, os.Rename(s.ConfigFile+"~", s.ConfigFile))
	})
	reader := s.connect(t, "reader")

	s.logs(t, reloaded, func() { publish(t, configMap, "sqlward.yaml", strings.Replace(text, "[items, people]", "[items]", 1)) })
	reader.mustFail(t, readEmail, "not granted")
	s.logs(t, reloaded, func() { publish(t, secrets, "reader", "rotated\n") })
	reader.mustFail(t, readStock)
	_, err := s.ask(within(t), "reader", "rotated", readStock)
	check(t, err)
}

func TestAReloadMovesPorts(t *testing.T) {
	s := start(t, onOne(t), baseConfig)
	reader := s.connect(t, "reader")
	old := []string{s.WireAddr, s.MCPAddr, s.Vars["ADMIN_ADDR"]}
	s.WireAddr, s.MCPAddr, s.Vars["ADMIN_ADDR"] = freeAddr(t), freeAddr(t), freeAddr(t)
	s.logs(t, reloaded, func() { edit(t, s.ConfigFile, old[0], s.WireAddr, old[1], s.MCPAddr, old[2], s.Vars["ADMIN_ADDR"]) })
	s.everyPortAnswers(t)
	reader.mustGet(t, readStock, "10")
	for _, address := range old {
		awaitClosed(t, address)
	}
}

func TestAReloadChangesOnlyTheHostOfAPort(t *testing.T) {
	s := start(t, onOne(t), baseConfig)
	reader, good := s.connect(t, "reader"), readFile(t, s.ConfigFile)
	var hosts []string
	for _, address := range []string{s.WireAddr, s.MCPAddr, s.Vars["ADMIN_ADDR"]} {
		hosts = append(hosts, address, strings.Replace(address, "127.0.0.1", "localhost", 1))
	}
	moved := strings.NewReplacer(hosts...).Replace(good)
	s.logs(t, notReloaded, func() {
		save(t, s.ConfigFile, strings.Replace(moved, "connections:", "connections:\n  taken: {upstream: '"+s.db.URL()+"', listen: '"+s.db.Addr()+"'}", 1))
	})
	s.everyPortAnswers(t)
	s.logs(t, reloaded, func() { save(t, s.ConfigFile, moved) })
	s.everyPortAnswers(t)
	reader.mustGet(t, readStock, "10")
}

func TestALeftPortDoesNotWaitForTheOldSocketsRequests(t *testing.T) {
	s := start(t, onOne(t), baseConfig)
	s.everyPortAnswers(t) // the socket opens just after the ports
	sockets, err := filepath.Glob(filepath.Join(s.StateDir, "*.sock"))
	if err != nil || len(sockets) != 1 {
		t.Fatalf("the sockets are %q, %v", sockets, err)
	}
	slow, err := new(net.Dialer).DialContext(within(t), "unix", sockets[0])
	check(t, err)
	defer slow.Close()
	call, replies := toolCall("query", "sql", readStock), bufio.NewReader(slow)
	fmt.Fprintf(slow, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer reader-secret\r\nContent-Type: application/json\r\n"+
		"Accept: application/json, text/event-stream\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(call))
	wantStatus := func(status int) {
		t.Helper()
		response, err := http.ReadResponse(replies, nil)
		check(t, err)
		defer response.Body.Close()
		if response.StatusCode != status {
			t.Fatalf("got %s, want %d", response.Status, status)
		}
	}
	wantStatus(http.StatusContinue)

	edit(t, s.ConfigFile, s.MCPAddr, freeAddr(t), s.Vars["ADMIN_ADDR"], freeAddr(t), "[items, people]", "[items]")
	awaitClosed(t, s.MCPAddr)
	awaitClosed(t, s.Vars["ADMIN_ADDR"])
	fmt.Fprint(slow, call)
	wantStatus(http.StatusOK)
}

func TestANewStateDirWaitsForARestart(t *testing.T) {
	s := start(t, onOne(t), baseConfig)
	s.logs(t, reloaded, func() { edit(t, s.ConfigFile, s.StateDir, t.TempDir()) })
	has(t, s.Output(), "only after a restart")
	a := overStdio(t, command(t, "mcp", "--config", s.ConfigFile, "--role", "reader"))
	has(t, a.query(t, readStock), "[[10]]")
	if strings.Contains(readFile(t, a.logFile), "going through") {
		t.Error("an agent with the new state_dir found a server that obeys the old one")
	}
}

// copyOfConfig means the same as the stage's file, and is under another state_dir unless it is to find the server.
func (s *stage) copyOfConfig(t *testing.T, findsServer bool) string {
	t.Helper()
	file, text := filepath.Join(t.TempDir(), "sqlward.yaml"), readFile(t, s.ConfigFile)
	if !findsServer {
		text = strings.Replace(text, s.StateDir, "state", 1)
	}
	save(t, file, text)
	return file
}

func TestAStdioAgentFollowsItsFile(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s := start(t, db, baseConfig)
		// The server's own file comes last, since it is left changed.
		for _, file := range []string{s.copyOfConfig(t, false), s.copyOfConfig(t, true), s.ConfigFile} {
			a := overStdio(t, command(t, "mcp", "--config", file, "--role", "reader"))
			has(t, a.query(t, readEmail), "anon_")
			check(t, a.cmd.Process.Signal(syscall.SIGHUP))
			harness.Eventually(t, "the reload", func() bool { return strings.Contains(readFile(t, a.logFile), reloaded) })
			edit(t, file, "[items, people]", "[items]")
			a.awaitAnswer(t, readEmail, "not granted")
			a.awaitAnswer(t, readStock, "[[10]]")
			edit(t, file, "reader-secret", "fresh-secret")
			a.awaitAnswer(t, readStock, "no role has this secret")
		}
	})
}

func TestAStdioAgentLeavesAServerThatHasWidened(t *testing.T) {
	s := start(t, onOne(t), strings.Replace(baseConfig, "[items, people]", "[ items ]", 1))
	s.everyPortAnswers(t) // the socket opens just after the ports
	a := overStdio(t, command(t, "mcp", "--config", s.copyOfConfig(t, true), "--role", "reader"))
	has(t, a.query(t, readStock), "[[10]]")
	has(t, readFile(t, a.logFile), "going through the running server")
	s.logs(t, reloaded, func() { edit(t, s.ConfigFile, "[ items ]", "[items, people]") })
	has(t, a.query(t, readEmail), "not granted")

	later := overStdio(t, command(t, "mcp", "--config", s.ConfigFile, "--role", "reader"))
	has(t, later.query(t, readEmail), "anon_")
	has(t, readFile(t, later.logFile), "going through the running server")
}

func TestNarrowingFlagsOutliveAReload(t *testing.T) {
	s := start(t, onOne(t), baseConfig)
	a := overStdio(t, command(t, "mcp", "--config", s.ConfigFile, "--role", "writer", "--read-only"))
	edit(t, s.ConfigFile, "{shop: [items]}", "{shop: [people]}")
	a.awaitAnswer(t, readEmail, "anon_")
	has(t, a.send(t, toolCall("list_connections", "connection", "shop")), `"mode":"read_only"`)
}

func TestAnUntrustedWorkspaceChangeWidensNothing(t *testing.T) {
	db, home, workspace := onOne(t), t.TempDir(), t.TempDir()
	userFile, workspaceFile := filepath.Join(home, "sqlward", "sqlward.yaml"), filepath.Join(workspace, "sqlward.yaml")
	check(t, os.Mkdir(filepath.Dir(userFile), 0o700))
	save(t, userFile, "connections: {shop: {upstream: '"+db.URL()+"'}}\nroles: {agent: {secret: s, tables: {shop: [items, people]}}}")
	save(t, workspaceFile, `roles: {agent: {limits: {rows: "${file:rows}"}}}`)
	save(t, filepath.Join(workspace, "rows"), "1")
	inWorkspace := func(args ...string) *exec.Cmd {
		cmd := command(t, args...)
		cmd.Dir, cmd.Env = workspace, append(cmd.Env, "XDG_CONFIG_HOME="+home)
		return cmd
	}
	mustSucceed(t, inWorkspace("trust"))
	a := overStdio(t, inWorkspace("mcp"))
	const readAll = "SELECT id FROM items ORDER BY id"

	for i, tamper := range []func(){
		func() { save(t, filepath.Join(workspace, "rows"), "1000") },
		func() { save(t, workspaceFile, "roles: {agent: {limits: {rows: 1000}}}") },
		func() { check(t, os.Remove(workspaceFile)) },
	} {
		tamper()
		harness.Eventually(t, "the reload", func() bool { return strings.Count(readFile(t, a.logFile), reloaded) > i })
		has(t, a.query(t, readAll), `"rows":[[1]]`)
	}
	// Nor does it keep the user's own changes from taking hold.
	edit(t, userFile, "[items, people]", "[items]")
	a.awaitAnswer(t, readEmail, "not granted")
	has(t, a.query(t, readAll), `"rows":[[1]]`)

	save(t, workspaceFile, "roles: {agent: {limits: {rows: 2}}}")
	mustSucceed(t, inWorkspace("trust"))
	a.awaitAnswer(t, readAll, `"rows":[[1],[2]]`)
}
