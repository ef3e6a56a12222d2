package postgres

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/sqlward/sqlward/wire"
)

// noParamValues is a Bind's count of formats and count of values, when it has none.
var noParamValues = []byte{0, 0, 0, 0}

// query takes a simple Query through the steps that Parse, Bind and Execute take one by one.
func (s *session) query(ctx context.Context, message []byte) error {
	if len(message) == headerSize || message[len(message)-1] != 0 {
		return errMalformed
	}
	text := string(message[headerSize : len(message)-1])
	if err := s.closeBatch(ctx); err != nil {
		return err
	}
	s.setStatement("", nil)
	s.setPortal("", nil)
	if s.terms.MayMigrate {
		if statements := s.owner.SplitMigration(text); statements != nil {
			return s.migrate(ctx, text, statements)
		}
	}
	return s.runText(ctx, text, message)
}

func (s *session) runText(ctx context.Context, text string, message []byte) error {
	judged, err := s.judge(ctx, wire.Request{SQL: text, Params: wire.NoParams})
	if err != nil {
		return err
	}
	p, err := s.newPortal(text, judged)
	if err != nil {
		return err
	}
	s.openFor(judged.Order(), "")
	if judged.Order().NeedsPlan {
		confined := s.confine(p)
		if err := s.checkPlan(ctx, p, nil, noParamValues); err != nil {
			return err
		}
		s.release(confined)
	}
	return s.run(ctx, p, message, false)
}

// migrate runs the statements of one Query in turn, in one transaction as the server would.
// Each is judged alone, against the schema that those before it have made.
func (s *session) migrate(ctx context.Context, rest string, statements []string) error {
	for _, text := range statements {
		before, after, _ := strings.Cut(rest, text)
		s.textBefore += utf8.RuneCountInString(before)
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
		rest, s.textBefore = after, s.textBefore+utf8.RuneCountInString(text)
	}
	return nil
}
