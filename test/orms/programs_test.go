package orms_test

import (
	"os/exec"
	"testing"

	"github.com/sqlward/sqlward/test/install"
)

// A program prepares the command that runs one ORM, installing what it needs.
type program func(t *testing.T) *exec.Cmd

var programs = map[string]program{
	"django": python("use_django.py"), "sqlalchemy": python("use_sqlalchemy.py"), "gorm": gorm, "sequelize": sequelize,
}

var pythonORMs = install.Package{
	Name:  "python-orms",
	File:  "python3",
	Check: []string{"-c", "import importlib.util as u; print(all(map(u.find_spec, ['alembic', 'django', 'MySQLdb', 'psycopg', 'pymysql', 'sqlalchemy'])))"},
	Want:  "True",
	Conda: []string{"alembic=1", "django=5.2", "mysqlclient=2", "psycopg=3", "pymysql=1", "sqlalchemy=2"},
}

func python(script string) program {
	return func(t *testing.T) *exec.Cmd {
		tool, err := pythonORMs.Get(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return tool.Command(t.Context(), script)
	}
}

// gorm is a module of its own, which keeps it out of sqlward's go.mod.
func gorm(t *testing.T) *exec.Cmd {
	return exec.CommandContext(t.Context(), "go", "run", "-C", "gorm", ".")
}

func sequelize(t *testing.T) *exec.Cmd {
	cmd, err := install.Node(t.Context(), "node-orms", "testdata/package.json", "use-sequelize.cjs")
	if err != nil {
		t.Fatal(err)
	}
	return cmd
}
