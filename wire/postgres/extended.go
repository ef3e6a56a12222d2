package postgres

import (
	"context"

	"github.com/sqlward/sqlward/wire"
)

// parse judges a statement as far as its text allows, and passes it on.
func (s *session) parse(ctx context.Context, message []byte) error {
	fields := fieldsOf(message)
	name, text := keyOf(fields.cstring()), string(fields.cstring())
	paramTypes := fields.typeList()
	if !fields.whole() {
		return errMalformed
	}
	if refusal := s.checkNew(targetStatement, name, len(message)); refusal != nil {
		return s.refuseUnjudged(text, refusal)
	}
	// Behind a statement that is then stopped, a named one would be prepared without the client's knowing.
	if name != "" && s.streaming {
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	judged, err := s.judge(ctx, wire.Request{SQL: text, ParamTypes: paramTypes})
	if err != nil {
		if name == "" {
			s.setStatement("", nil) // as when the server fails a Parse
		}
		return err
	}
	s.openFor(judged.Order(), name)
	if standIn := judged.Order().StandIn; standIn.SQL != "" {
		declared := make([]uint32, max(len(paramTypes), standIn.Params))
		copy(declared, paramTypes)
		message = s.parseMessage(name, standIn.SQL, declared)
	}
	statement := &prepared{text: text, paramTypes: paramTypes, size: len(text) + 4*len(paramTypes), judged: judged}
	s.forward(message, expected{sent: msgParse, name: name, statement: statement, oldStatement: s.setStatement(name, statement)})
	return nil
}

// A bindMessage is valid while the client's Bind is being handled.
type bindMessage struct {
	// values holds the parameters' formats and values, as they were sent.
	values []byte
}

func (b *bindMessage) params() []wire.Param {
	fields := reader{rest: b.values}
	formats := fields.take(2 * fields.uint16())
	params := make([]wire.Param, fields.uint16())
	for i := range params {
		params[i].Value, params[i].Null = fields.cell()
		if len(formats) > 0 {
			params[i].Binary = formats[min(2*i+1, len(formats)-1)] != 0 // one format stands for all
		}
	}
	return params
}

// bindPortal judges a statement again, now on its values and its plan, and passes the Bind on.
func (s *session) bindPortal(ctx context.Context, message []byte) error {
	fields := fieldsOf(message)
	name, statementName := keyOf(fields.cstring()), keyOf(fields.cstring())
	values := fields.rest
	fields.take(2 * fields.uint16())
	for range fields.uint16() {
		fields.cell()
	}
	s.bind.values = values[:len(values)-len(fields.rest)]
	fields.take(2 * fields.uint16())
	if !fields.whole() {
		return errMalformed
	}
	statement, err := s.statementNamed(statementName)
	if err != nil {
		return err
	}
	size := len(statement.text) + len(s.bind.values)
	if refusal := s.checkNew(targetPortal, name, size); refusal != nil {
		return s.refuseUnjudged(statement.text, refusal)
	}
	if statement.untyped {
		if statement.paramTypes, err = s.paramTypesOf(ctx, statementName); err != nil {
			return err
		}
		statement.untyped = false
	}
	judged, err := s.judge(ctx, wire.Request{SQL: statement.text, Params: s.boundParams, ParamTypes: statement.paramTypes, Previous: statement.judged})
	if err != nil {
		return err
	}
	if len(s.bind.values) <= wire.MaxKeptValues {
		statement.judged = judged
	}
	p, err := s.newPortal(statement.text, judged)
	if err != nil {
		return err
	}
	if name != "" {
		p.size = size
	}
	s.openFor(judged.Order(), statementName)
	// Planning happens at Bind, and can run a function.
	confined := s.confine(p)
	if err := s.checkPlan(ctx, p, statement.paramTypes, s.bind.values); err != nil {
		return err
	}
	s.forward(message, expected{sent: msgBind, name: name, portal: p, oldPortal: s.setPortal(name, p)})
	s.release(confined)
	return nil
}

// paramTypesOf asks the server which types it has given to a statement's parameters.
func (s *session) paramTypesOf(ctx context.Context, name string) ([]uint32, error) {
	var description []byte
	s.sendOwn(msgDescribe, targetStatement, name, expected{value: &description})
	if err := s.await(ctx); err != nil {
		return nil, err
	}
	if len(description) < headerSize {
		return nil, breakdown{errBadAnswer}
	}
	fields := fieldsOf(description)
	return fields.typeList(), nil
}

func (s *session) describe(message []byte) error {
	fields := fieldsOf(message)
	target, name := fields.uint8(), keyOf(fields.cstring())
	if !fields.whole() || target != targetStatement && target != targetPortal {
		return errMalformed
	}
	reply := expected{sent: msgDescribe}
	var err error
	if target == targetStatement {
		_, err = s.statementNamed(name)
	} else if reply.portal, err = s.portalNamed("portal", name); err == nil {
		reply.portal.described = true
		s.streaming = s.streaming || reply.portal.source().statement.Order().Read // the description can fail its check
	}
	if err == nil {
		s.forward(message, reply)
	}
	return err
}

func (s *session) execute(ctx context.Context, message []byte) error {
	fields := fieldsOf(message)
	name, maxRows := keyOf(fields.cstring()), fields.int32()
	if !fields.whole() {
		return errMalformed
	}
	p, err := s.portalNamed("portal", name)
	if err != nil {
		return err
	}
	if !p.started && s.meaningMoved(p) {
		return s.refuse(p, wire.Refuse(wire.StatementDenied, "a name in the portal's statement was redefined after it was bound; bind it again"))
	}
	if !p.described {
		// No row is sent before its description has been checked.
		p.described = true
		s.sendOwn(msgDescribe, targetPortal, name, expected{portal: p})
	}
	return s.run(ctx, p, message, maxRows > 0)
}

// meaningMoved reports whether a portal whose names the server looks up only when it runs could now mean something else.
func (s *session) meaningMoved(p *portal) bool {
	order := p.statement.Order()
	if p.cursor != nil {
		return s.portals[order.Steps[0].Name] != p.cursor
	}
	return p.epoch != s.epoch && (order.NeedsSession || order.Inner != "" || order.Does(wire.OpSchemaChange))
}

func (s *session) closeName(message []byte) error {
	fields := fieldsOf(message)
	reply := expected{sent: msgClose, target: fields.uint8(), name: keyOf(fields.cstring())}
	switch {
	case fields.whole() && reply.target == targetStatement:
		reply.oldStatement = s.setStatement(reply.name, nil)
	case fields.whole() && reply.target == targetPortal:
		reply.oldPortal = s.setPortal(reply.name, nil)
	default:
		return errMalformed
	}
	s.forward(message, reply)
	return nil
}

func (s *session) flush(ctx context.Context) error {
	if err := s.await(ctx); err != nil {
		return err
	}
	return s.client.Flush()
}
