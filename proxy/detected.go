package proxy

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/detect"
	"github.com/sqlward/sqlward/proxy/sharing"
)

// sampleTime is short because statements are waiting for the catalog. The next change to it goes on where this stopped.
const sampleTime = 5 * time.Second

// detectSensitive finds the columns of a new catalog that look sensitive, if the connection asks for that.
func (t *tracker) detectSensitive(ctx context.Context, catalog *policy.Catalog, sampler detect.Sampler) detect.Report {
	if !t.connection.config.DetectSensitive {
		return detect.Report{}
	}
	if t.connection.engine.SharesCatalog() && t.database != "" {
		sampler = homeSampler{sampler, t.database}
	}
	ctx, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	report := t.detector.Search(ctx, detect.Tables(catalog), sampler)
	t.log.Debug("masking the columns that look sensitive", "columns", len(report.Findings))
	if warning := report.Warning(); warning != "" {
		t.log.Warn(warning)
	}
	return report
}

// newSchema applies the config's rules, the guesses and people's marks to a catalog.
func (t *tracker) newSchema(cfg *config.Config, catalog *loadedCatalog, access sharing.Access) *policy.Schema {
	name := t.connection.config.Name
	rules := append(access.Rules(cfg.Connection(name)), catalog.detected.Rules(grantsOn(cfg, name)...)...)
	return policy.NewSchema(t.connection.engine.Dialect(), catalog.Catalog, rules)
}

// withDetected gives a session's own catalog the rules that were found in the committed one.
// That is read afresh, since the session may have seen columns that are newer.
func (t *tracker) withDetected(own *policy.Catalog) *loadedCatalog {
	if !t.connection.config.DetectSensitive {
		return &loadedCatalog{Catalog: own}
	}
	committed := t.catalog.fresh()
	return &loadedCatalog{Catalog: own, detected: committed.detected, failure: committed.failure}
}

// A homeSampler reads no rows from a MySQL server's other databases. Their names and types still count, since a view may reach them.
type homeSampler struct {
	detect.Sampler
	database string
}

func (s homeSampler) Sample(ctx context.Context, selections []detect.Selection, rows int) ([]detect.Rows, error) {
	isAway := func(selection detect.Selection) bool { return !strings.EqualFold(selection.Table.Schema, s.database) }
	samples := make([]detect.Rows, len(selections))
	home := slices.DeleteFunc(slices.Clone(selections), isAway)
	if len(home) == 0 {
		return samples, nil
	}
	found, err := s.Sampler.Sample(ctx, home, rows)
	if err != nil {
		return nil, err
	}
	for i, selection := range selections {
		if !isAway(selection) {
			samples[i], found = found[0], found[1:]
		}
	}
	return samples, nil
}
