package mysql

import (
	"encoding/json"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// checkPlan has the guard judge the plan that the server makes for the statement's own values.
func (s *session) checkPlan(r *run) error {
	if !r.order.NeedsPlan {
		return nil
	}
	sql := s.owner.Explain + r.text
	if r.order.Inner != "" {
		sql = s.owner.Explain + r.order.Inner
	}
	s.rowCount.lost = true
	s.mayQuoteSecrets = true // MySQL leaves a note with the values that it read while planning
	began := time.Now()
	var plan table
	var params []wire.Param
	var err error
	if r.prepared != nil {
		params = r.prepared.params()
		plan, err = s.explainPrepared(sql, r.prepared)
	} else if err = s.send(s.textCommand(mysql.COM_QUERY, sql), s.terms.Limits.Time); err == nil {
		plan, err = s.receiveTable(false)
	}
	if err = s.settle(r, began, err); err != nil {
		return err
	}
	return r.statement.CheckPlan(s.encodePlan(plan), params)
}

func (s *session) encodePlan(plan table) []byte {
	steps := make([]map[string]string, len(plan.rows))
	for i, row := range plan.rows {
		steps[i] = make(map[string]string, len(row))
		for j, value := range row {
			steps[i][s.rows.columns[j].name] = string(s.output.decode([]byte(value)))
		}
	}
	encoded, _ := json.Marshal(steps) // strings always encode
	return encoded
}

// explainPrepared gets the plan of p with its values, in the database where it was prepared.
func (s *session) explainPrepared(sql string, p *prepared) (plan table, err error) {
	moved := p.database != s.database && p.database != ""
	if moved {
		if err := s.own(useStatement(p.database)); err != nil {
			return plan, err
		}
	}
	id, _, err := s.sendPrepare(sql, func([]byte) {})
	if err == nil {
		if err = s.sendExecute(id, p, s.terms.Limits.Time); err == nil {
			plan, err = s.receiveTable(true)
		}
		writePacket(s.server, 0, statementCommand(nil, mysql.COM_STMT_CLOSE, id)) // it has no answer
	}
	if moved && !endsSession(err) {
		s.watch.End()
		err = firstBreakdown(err, mustWork(s.own(useStatement(s.database))))
	}
	return plan, err
}

// checkWritePlan undoes what a stored function changes during planning, since no server plans a write in a read-only transaction.
func (s *session) checkWritePlan(r *run) error {
	if !r.order.NeedsPlan || !r.order.RunsUserCode {
		return s.checkPlan(r)
	}
	if err := s.own("SAVEPOINT " + planSavepoint); err != nil {
		return err
	}
	if err := s.checkPlan(r); err != nil {
		return err
	}
	return s.own("ROLLBACK TO SAVEPOINT " + planSavepoint)
}
