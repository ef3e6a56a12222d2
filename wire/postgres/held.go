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
	var binary []bool
	for _, param := range request.Params() {
		binary = append(binary, param.Binary)
	}
	values := make([][]byte, len(meaningfulSettings))
	for i, name := range meaningfulSettings {
		s.ownValue("SHOW "+name, &values[i])
	}
	// A binary value means nothing without the type that the server chose for it.
	var description []byte
	if slices.Contains(binary, true) {
		s.parseOwn(cmp.Or(held.StandIn.SQL, request.SQL), request.ParamTypes, expected{})
		s.sendOwn(msgDescribe, targetStatement, s.ownName, expected{value: &description})
	}
	if err := s.await(ctx); err != nil {
		return err
	}
	binding := wire.Binding{ParamTypes: make([]uint32, len(binary))}
	for i, name := range meaningfulSettings {
		binding.Settings = append(binding.Settings, wire.Setting{Name: name, Value: string(values[i])})
	}
	copy(binding.ParamTypes, request.ParamTypes)
	if description != nil {
		fields := fieldsOf(description)
		for i := range min(fields.uint16(), len(binary)) {
			if chosen := uint32(fields.int32()); binary[i] {
				binding.ParamTypes[i] = chosen
			}
		}
	}
	return held.Propose(binding)
}
