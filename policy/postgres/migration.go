package postgres

import (
	"regexp"
	"strings"

	"github.com/sqlward/sqlward/policy/lexical"
)

// migrationKinds has a letter for each statement: d for a definition, c for SET CONSTRAINTS and u for UPDATE.
var migrationKinds = regexp.MustCompile(`^([dc]*d[dc]*|uc)$`)

// SplitMigration gives the statements of a text that migration tools send as one: definitions, with SET CONSTRAINTS
// among them or after one UPDATE. For a single statement, or any other mixture, it gives none.
func SplitMigration(sql string) (statements []string) {
	if !strings.Contains(strings.TrimRight(sql, "; \n"), ";") {
		return nil
	}
	var kinds []byte
	for span := range lexical.Statements(sql, lex) {
		text := sql[span.Start:span.End]
		statements, kinds = append(statements, text), append(kinds, migrationKind(text))
	}
	if len(statements) < 2 || !migrationKinds.Match(kinds) {
		return nil
	}
	return statements
}

func migrationKind(statement string) byte {
	first := lex(statement, 0)
	second := lex(statement, first.End)
	switch word := strings.ToLower(statement[:first.End]); {
	case word == "create", word == "alter", word == "drop", word == "comment":
		return 'd'
	case word == "set" && strings.EqualFold(statement[second.Start:second.End], "constraints"):
		return 'c'
	case word == "update":
		return 'u'
	}
	return '?'
}
