package setup

import (
	"context"
	"errors"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/detect"
)

type inspection struct {
	detect.Sampler
	Catalog *policy.Catalog
}

func (inspection) Close() {}

func inspect(context.Context, *config.Connection) (*inspection, error) {
	return nil, errors.ErrUnsupported
}
