package detect

import (
	"strings"

	"github.com/sqlward/sqlward/policy"
)

// A storage is a set of broad column types. Flags, enums and types not listed here have none, and are never masked.
type storage uint16

const (
	text storage = 1 << iota
	binary
	uuid
	smallNumber
	number
	date
	document
	network
)

// storages are tried in order, on the type as either engine prints it.
var storages = []struct {
	matches func(typeName string) bool
	storage storage
}{
	{matcher(`^(bool|bit|tinyint|enum|set\b|interval|point|time\b|(var)?char(acter)?( varying)?\([12]\))`), 0},
	{matcher(`^(\w+\.)?(char|varchar|bpchar|citext|\w*text\b)`), text},
	{matcher(`^(bytea|\w*blob|(var)?binary)`), binary},
	{matcher(`^uuid`), uuid},
	{matcher(`^smallint`), smallNumber},
	{matcher(`^((big|medium)?int|numeric|decimal|money|real|double|float)`), number},
	{matcher(`^(date|timestamp)`), date},
	{matcher(`^json`), document},
	{matcher(`^(inet|macaddr)`), network},
}

func storageOf(column *policy.Column) storage {
	if len(column.Enum) > 0 {
		return 0
	}
	typeName := strings.ToLower(column.Type)
	for _, s := range storages {
		if s.matches(typeName) {
			return s.storage
		}
	}
	if column.Class == policy.ClassText { // a domain
		return text
	}
	return 0
}
