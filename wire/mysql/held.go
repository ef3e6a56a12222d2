package mysql

import (
	"errors"

	"github.com/sqlward/sqlward/wire"
)

// UnsignedType is added to a type's code in wire.Binding.
const UnsignedType = unsignedParam << 8

// meaningfulSettings are those that a client may set and that bear on how values are read or computed.
// MariaDB may lack the last.
var meaningfulSettings = []string{
	"time_zone", "sql_mode", "collation_connection", "div_precision_increment", "default_week_format", "lc_time_names",
	"group_concat_max_len", "sql_auto_is_null", "sql_safe_updates", "block_encryption_mode",
}

// proposeIfHeld completes a statement that the guard holds for approval. It passes any other error on.
func (s *session) proposeIfHeld(err error, paramTypes []valueType) error {
	held, ok := errors.AsType[*wire.Held](err)
	if !ok {
		return err
	}
	names := meaningfulSettings
	if IsMariaDB(s.upstream.Version) {
		names = names[:len(names)-1]
	}
	values, err := s.ownSettings(names...)
	if err != nil {
		return err
	}
	var binding wire.Binding
	for i, name := range names {
		binding.Settings = append(binding.Settings, wire.Setting{Name: name, Value: values[i]})
	}
	for _, t := range paramTypes {
		code := uint32(t.code)
		if t.unsigned {
			code |= UnsignedType
		}
		binding.ParamTypes = append(binding.ParamTypes, code)
	}
	return held.Propose(binding)
}
