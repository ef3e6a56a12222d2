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
)

// A survey is what a look at a database found.
type survey struct {
	detect.Report
	// Name is what the connection will be called.
	Name   string
	engine config.Engine
	// wholeServer is set for a MySQL URL that names no database.
	wholeServer bool
	// tables are those that hold data of their own, within what the config will grant.
	tables []*policy.Relation
}

var unfitForName = regexp.MustCompile(`[^\pL\pN_]+`)

func surveyDatabase(ctx context.Context, upstream, name string, sampleTime time.Duration) (*survey, error) {
	connection, err := config.NewConnection("database", upstream)
	if err != nil {
		return nil, err
	}
	inspection, err := proxy.Inspect(ctx, connection)
	if err != nil {
		return nil, fmt.Errorf("cannot read the database: %w", err)
	}
	defer inspection.Close()

	s := newSurvey(connection, inspection.Catalog)
	s.Name = cmp.Or(name, s.Name)
	sampling, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	s.Report = detect.Search(sampling, s.tables, inspection)
	return s, ctx.Err()
}

func newSurvey(connection *config.Connection, catalog *policy.Catalog) *survey {
	database, onlySchema := catalog.Database, ""
	if connection.Engine == config.MySQL {
		database, onlySchema = connection.MySQL.Database, connection.MySQL.Database
	}
	s := &survey{
		Name:   cmp.Or(unfitForName.ReplaceAllString(database, "_"), string(connection.Engine)),
		engine: connection.Engine, wholeServer: database == "",
	}
	for _, r := range catalog.Relations {
		holdsData := !r.System && !r.IsView() && r.Kind != policy.Sequence && r.PartitionOf == nil
		if holdsData && (onlySchema == "" || strings.EqualFold(r.Schema, onlySchema)) {
			s.tables = append(s.tables, r)
		}
	}
	slices.SortFunc(s.tables, func(a, b *policy.Relation) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	return s
}

func (s *survey) warning() string {
	if len(s.Unsampled) == 0 {
		return ""
	}
	return fmt.Sprintf("%s could not be sampled, so only names and types were judged there; the first: %q",
		counted(len(s.Unsampled), "table"), s.Unsampled[0].Error())
}
