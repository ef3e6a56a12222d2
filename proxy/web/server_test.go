package web_test

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/web"
)

type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestAPanicCutsOffOneRequestAndIsLogged(t *testing.T) {
	logged := make(lines, 10)
	server := web.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/fault" {
			panic("a planted fault")
		}
	}), web.NoTLS, hclog.New(&hclog.LoggerOptions{Output: logged, Level: hclog.Error}))
	defer server.Close()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server.Serve(listener)
	for _, path := range []string{"/fault", "/"} {
		response, err := http.Get("http://" + listener.Addr().String() + path)
		if err == nil {
			_ = response.Body.Close()
		}
		if (err == nil) != (path == "/") {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if len(logged) != 1 || !strings.Contains(<-logged, "a planted fault") {
		t.Error("the fault was not logged once")
	}
}
