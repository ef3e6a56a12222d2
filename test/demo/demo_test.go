package main

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/install"
)

// asDemo makes the test binary act as the demo, which saves building it.
const asDemo = "SQLWARD_TEST_AS_DEMO"

func TestMain(m *testing.M) {
	if os.Getenv(asDemo) != "" {
		main()
		return
	}
	m.Run()
}

func TestDemo(t *testing.T) {
	// If this fails, something else holds the port, which serves as well.
	if taken, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", wirePort)); err == nil {
		defer taken.Close()
	}
	demo, screen := startDemo(t)

	for _, shown := range []string{`equipment \| +\d+ \|`, `anon_[0-9a-f]{12}`, `sqlward: sensitive_use: `, `sqlward: write_denied: `} {
		find(t, screen, shown)
	}
	if secret := regexp.MustCompile(`@example\.com|202-555|000000000000`).FindString(screen); secret != "" {
		t.Errorf("the demo shows %q:\n%s", secret, screen)
	}

	t.Run("the psql command works as printed", func(t *testing.T) {
		find(t, paste(t, find(t, screen, `(?m)^  (.*/psql'? .*)`)+` -XAtc 'SELECT count(*) FROM customers'`), `^300\n$`)
	})
	t.Run("the MCP command and the HTTP address work as printed", func(t *testing.T) {
		queryAsAgents(t, screen)
	})

	t.Run("the console's link shows activity and a waiting proposal", func(t *testing.T) {
		page := browse(t, find(t, screen, `http://\S+/login\S+`))
		find(t, page, `id="waiting">1<`)
		find(t, page, `sensitive_use`)
	})

	config := find(t, screen, `--config '?(.*\.yaml)`)
	policy, err := os.ReadFile(config)
	if err != nil {
		t.Fatal(err)
	}
	// A terminal sends Ctrl-C to the whole process group.
	if err := errors.Join(syscall.Kill(-demo.Process.Pid, syscall.SIGINT), demo.Wait()); err != nil {
		t.Errorf("Ctrl-C: %v", err)
	}
	if _, err := os.Stat(config); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s is left behind (%v)", config, err)
	}
	for _, addr := range regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(string(policy), -1) {
		if conn, err := net.Dial("tcp", addr); err == nil {
			t.Errorf("%s still listens", addr)
			conn.Close()
		}
	}
}

// startDemo returns the running demo and all that it printed before it began to wait.
func startDemo(t *testing.T) (*exec.Cmd, string) {
	demo := exec.CommandContext(t.Context(), os.Args[0], "-sqlward", harness.Binary(t), "-config", "../../configs/demo.yaml")
	demo.Env, demo.Stderr = append(os.Environ(), asDemo+"=1"), os.Stderr
	demo.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := demo.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := demo.Start(); err != nil {
		t.Fatal(err)
	}
	var screen strings.Builder
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		screen.WriteString(lines.Text() + "\n")
		if strings.HasPrefix(lines.Text(), "Press Ctrl-C") {
			return demo, screen.String()
		}
	}
	t.Fatalf("the demo ended (%v):\n%s", demo.Wait(), &screen)
	return nil, ""
}

// find returns the pattern's last group in text, or its whole match.
func find(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return match[len(match)-1]
}

func paste(t *testing.T, command string) string {
	t.Helper()
	out, err := install.Output(exec.CommandContext(t.Context(), "sh", "-c", command))
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func browse(t *testing.T, link string) string {
	t.Helper()
	jar, _ := cookiejar.New(nil) // never fails
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, link, nil)
	if err != nil {
		t.Fatal(err)
	}
	page, err := harness.Fetch(&http.Client{Transport: &harness.Keyed{RoundTripper: http.DefaultTransport}, Jar: jar}, request)
	if err != nil {
		t.Fatal(err)
	}
	return page.Body
}
