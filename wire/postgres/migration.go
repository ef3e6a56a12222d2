package postgres

import (
	"context"
)

// migrate runs the statements of one Query in turn, in one transaction as the server would.
// Each is judged alone, against the schema that those before it have made.
func (s *session) migrate(ctx context.Context, statements []string) error {
	for _, text := range statements {
		if s.withheld != nil {
			s.client.Write(s.withheld)
			s.withheld = nil
		}
		message := setLength(appendStrings([]byte{msgQuery, 0, 0, 0, 0}, text))
		if err := s.runText(ctx, text, message); err != nil {
			return err
		}
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	return nil
}
