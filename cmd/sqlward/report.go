package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/sqlward/sqlward/proxy/audit"
)

// A report is the answer of check or doctor. Its error decides the exit status.
type report interface {
	Print(out io.Writer)
	Err() error
}

func printReport(out io.Writer, r report, asJSON bool) error {
	if !asJSON {
		r.Print(out)
		return r.Err()
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(r); err != nil {
		return err
	}
	_, err := out.Write(audit.EscapeUnseen(encoded.Bytes()))
	return errors.Join(err, r.Err())
}
