package postgres

import (
	"cmp"
	"context"
	"slices"

	"github.com/sqlward/sqlward/wire"
)

// meaningfulSettings are those that a client may set and that bear on how values are read or computed.
var meaningfulSettings = []string{
	"TimeZone", "DateStyle", "IntervalStyle", "timezone_abbreviations", "extra_float_digits", "bytea_output",
	"default_text_search_config", "lc_monetary", "lc_numeric", "lc_time", "xmlbinary", "xmloption",
}

// propose completes a statement that the guard holds for approval.
func (s *session) propose(ctx context.Context, held *wire.Held, request wire.Request) error {
	values := make([][]byte, len(meaningfulSettings))
	for i, name := range meaningfulSettings {
		s.ownValue("SHOW "+name, &values[i])
	}
	params := request.Params()
	binding := wire.Binding{ParamTypes: make([]uint32, len(params))}
	copy(binding.ParamTypes, request.ParamTypes)
	// A binary value means nothing without the type that the server chose for it.
	if slices.ContainsFunc(params, func(param wire.Param) bool { return param.Binary }) {
		s.parseOwn(cmp.Or(held.StandIn.SQL, request.SQL), request.ParamTypes, expected{})
		chosen, err := s.paramTypesOf(ctx, s.ownName)
		if err != nil {
			return err
		}
		for i := range min(len(chosen), len(params)) {
			if params[i].Binary {
				binding.ParamTypes[i] = chosen[i]
			}
		}
	}
	if err := s.await(ctx); err != nil {
		return err
	}
	for i, name := range meaningfulSettings {
		binding.Settings = append(binding.Settings, wire.Setting{Name: name, Value: string(values[i])})
	}
	return held.Propose(binding)
}
