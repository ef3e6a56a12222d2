package postgres

import (
	"bytes"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sqlward/sqlward/proxy/proposal"
)

// ReadParams fills in the text and the type's name of each parameter.
func (*Engine) ReadParams(params []proposal.Param) {
	types := pgtype.NewMap()
	for i := range params {
		p := &params[i]
		known, isKnown := types.TypeForOID(p.Type)
		if isKnown {
			p.TypeName = known.Name
		} else if p.Type != 0 {
			p.TypeName = fmt.Sprint("type ", p.Type)
		}
		switch {
		case p.Null:
		case !p.Binary, p.Type == pgtype.JSONOID:
			p.Text = string(p.Value)
		case p.Type == pgtype.JSONBOID && len(p.Value) > 0:
			p.Text = string(p.Value[1:]) // after the format's version
		default:
			var exact bool
			if p.Text, exact = binaryAsText(types, known, p.Value); !exact {
				p.Text, p.TypeName = proposal.TextOrHex(p.Value), p.TypeName+" in binary"
			}
		}
	}
}

// binaryAsText reports whether the text stands for exactly those bytes.
func binaryAsText(types *pgtype.Map, t *pgtype.Type, binary []byte) (text string, exact bool) {
	if t == nil {
		return "", false
	}
	defer func() { exact = recover() == nil && exact }() // the decoders trust a server, and these bytes are a client's
	value, err := t.Codec.DecodeValue(types, t.OID, pgtype.BinaryFormatCode, binary)
	if err != nil {
		return "", false
	}
	again, err := types.Encode(t.OID, pgtype.BinaryFormatCode, value, []byte{})
	// A number has several encodings, and its decoder loses nothing.
	if err != nil || !bytes.Equal(again, binary) && t.OID != pgtype.NumericOID {
		return "", false
	}
	encoded, err := types.Encode(t.OID, pgtype.TextFormatCode, value, []byte{})
	return string(encoded), err == nil
}
