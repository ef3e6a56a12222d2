package clients_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

var (
	pythonDrivers = install.Package{
		Name:  "python-drivers",
		File:  "python3",
		Check: []string{"-c", "import asyncpg, cryptography, psycopg, psycopg2, pymysql, sqlalchemy"},
		Conda: []string{"asyncpg=0.31", "cryptography", "psycopg=3", "psycopg2=2", "pymysql=1", "sqlalchemy=2"},
		Apt: []string{
			"python3-asyncpg", "python3-cryptography", "python3-psycopg", "python3-psycopg2", "python3-pymysql", "python3-sqlalchemy",
		},
	}
	jdk = install.Package{
		Name: "jdk", File: "javac", Check: []string{"-version"}, Want: `javac (1[1-9]|[2-9]\d)`,
		Conda: []string{"openjdk"}, Apt: []string{"default-jdk-headless"}, Brew: "openjdk",
	}
	node = install.Package{
		Name: "node", File: "node", Check: []string{"--version"}, Want: `^v(1[89]|[2-9]\d)\.`,
		Conda: []string{"nodejs"}, Apt: []string{"npm"}, Brew: "node",
	}
)

func get(t *testing.T, p install.Package) install.Tool {
	t.Helper()
	tool, err := p.Get(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return tool
}

func python(name, script string) client {
	return client{name, func(t *testing.T) *exec.Cmd { return get(t, pythonDrivers).Command(t.Context(), script) }}
}

// jdbc runs the Java program with the driver of a Debian package or, failing that, of Maven coordinates.
func jdbc(name, jar, debian, maven string) client {
	driver := install.Package{Name: name, File: jar, Dirs: []string{"/usr/share/java"}, Apt: []string{debian}, Maven: maven}
	return client{name, func(t *testing.T) *exec.Cmd {
		return get(t, jdk).Sibling("java").Command(t.Context(),
			"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", get(t, driver).Path, "Jdbc.java")
	}}
}

// commandLine runs a shell script, giving it the path of a server's own client.
func commandLine(name, script string, of testdb.Kind) client {
	return client{name, func(t *testing.T) *exec.Cmd {
		tool, err := of.Client(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), "bash", script, tool.Path)
		cmd.Env = tool.Command(t.Context()).Env
		return cmd
	}}
}

func javascript(name, script string) client {
	return client{name, func(t *testing.T) *exec.Cmd {
		cmd := get(t, node).Command(t.Context(), script)
		cmd.Env = append(cmd.Env, "NODE_PATH="+nodeModules(t))
		return cmd
	}}
}

// nodeModules installs testdata/package.json in the cache, unless it is there already.
func nodeModules(t *testing.T) string {
	t.Helper()
	npmPackage := node
	npmPackage.File, npmPackage.Want = "npm", ""
	npm := get(t, npmPackage)

	dir, unlock, err := install.LockCache("node-drivers")
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	manifest, err := os.ReadFile("testdata/package.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o644)); err != nil {
		t.Fatal(err)
	}
	if npm.Command(t.Context(), "ls", "--prefix", dir).Run() != nil {
		if _, err := install.Output(npm.Command(t.Context(), "install", "--prefix", dir, "--ignore-scripts", "--no-audit")); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "node_modules")
}
