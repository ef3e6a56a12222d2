package proxy

import (
	"context"
	"errors"
	"time"
)

// budgetSync is how often the processes that share a store tell each other what their roles have used.
const budgetSync = 500 * time.Millisecond

// shareBudgets starts that exchange when a role with a budget first logs in. No statement ever waits for it.
func (s *Server) shareBudgets() {
	s.sharesBudgets.Do(func() {
		_ = s.syncBudgets() // the next try reports it
		s.spawn(func() {
			s.repeat(budgetSync, s.syncBudgets, "cannot share what roles have used of their budgets, so each process counts alone for now")
			if err := s.syncBudgets(); err != nil {
				s.log.Warn("the last moment's use of the budgets is not stored", "error", err)
			}
		})
	})
}

// syncBudgets outlives the server by a moment, so that a restart refills no budget.
func (s *Server) syncBudgets() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.life), storeTimeout)
	defer cancel()
	now := s.lineup.Load()
	var errs []error
	for _, role := range now.config.Roles {
		used := now.accounts[role.Name].usage
		if role.Limits.StatementsPerMinute > 0 {
			errs = append(errs, s.syncWindow(ctx, role.Name, "statements", used, &used.statements))
		}
		if role.Limits.RowsPerHour > 0 {
			errs = append(errs, s.syncWindow(ctx, role.Name, "rows", used, &used.rows))
		}
	}
	return errors.Join(errs...)
}

// syncWindow adds this process's new counts to the store's, then takes in everyone else's.
func (s *Server) syncWindow(ctx context.Context, role, unit string, owner *usage, w *window) error {
	locked := func(change func()) {
		owner.mu.Lock()
		defer owner.mu.Unlock()
		change()
	}
	var unstored []tally
	locked(func() { unstored = w.unstored() })
	for _, t := range unstored {
		_, err := s.state.ExecContext(ctx, `INSERT INTO sqlward_budgets VALUES ($1, $2, $3, $4)
			ON CONFLICT (role_name, unit, counts_until) DO UPDATE SET used = sqlward_budgets.used + excluded.used`, role, unit, t.until.UnixMilli(), t.count)
		if err != nil {
			return err
		}
		locked(func() { w.noteStored(t.until, t.count) })
	}

	now, stale := time.Now().UnixMilli(), false
	var until, used int64
	err := s.state.EachRow(ctx, "SELECT counts_until, used FROM sqlward_budgets WHERE role_name = $1 AND unit = $2", []any{&until, &used}, func() {
		if until <= now {
			stale = true
			return
		}
		locked(func() { w.adopt(time.UnixMilli(until), used) })
	}, role, unit)
	if err == nil && stale {
		_, err = s.state.ExecContext(ctx, "DELETE FROM sqlward_budgets WHERE counts_until <= $1", now)
	}
	return err
}
