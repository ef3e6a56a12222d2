package setup

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/detect"
	"github.com/sqlward/sqlward/proxy/engine"
)

const sampleTime = time.Minute

// A survey is what a look at a database found.
type survey struct {
	detect.Report
	// Name is what the connection will be called.
	Name   string
	engine config.Engine
	// onlySchema is the database of a MySQL URL that names one. The server's others are the other schemas.
	onlySchema string
	// tables are those that hold data of their own, within what the config will grant.
	tables []*policy.Relation
}

var unfitForName = regexp.MustCompile(`[^\pL\pN_]+`)

// reach finds out whether an upstream answers, and gives its survey so far. The caller closes the inspector.
func reach(ctx context.Context, upstream string) (*survey, engine.Inspector, error) {
	connection, err := config.NewConnection("database", upstream)
	if err != nil {
		return nil, nil, err
	}
	e, err := proxy.NewEngine(connection)
	if err != nil {
		return nil, nil, unreadable(err)
	}
	database := e.DefaultDatabase()
	inspector, err := e.Inspect(ctx, database)
	if err != nil {
		return nil, nil, unreadable(err)
	}
	name := cmp.Or(unfitForName.ReplaceAllString(database, "_"), string(connection.Engine))
	s := &survey{Name: name, engine: connection.Engine}
	if e.SharesCatalog() {
		s.onlySchema = database
	}
	return s, inspector, nil
}

func surveyDatabase(ctx context.Context, upstream string) (*survey, error) {
	s, inspector, err := reach(ctx, upstream)
	if err != nil {
		return nil, err
	}
	defer inspector.Close()
	catalog, err := engine.LoadCatalog(ctx, inspector)
	if err != nil {
		return nil, unreadable(err)
	}
	s.tables = slices.DeleteFunc(detect.Tables(catalog), func(r *policy.Relation) bool {
		return s.onlySchema != "" && !strings.EqualFold(r.Schema, s.onlySchema)
	})
	sampling, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	s.Report = detect.Search(sampling, s.tables, inspector)
	return s, ctx.Err()
}

func unreadable(err error) error { return fmt.Errorf("cannot read the database: %w", err) }
