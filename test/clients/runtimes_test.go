package clients_test

import (
	"os/exec"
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
		cmd, err := install.Node(t.Context(), "node-drivers", "testdata/package.json", script)
		if err != nil {
			t.Fatal(err)
		}
		return cmd
	}}
}
