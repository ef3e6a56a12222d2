package postgres

import (
	"encoding/binary"
	"math"
)

// Our own statements go through a named statement and portal, because a Query would destroy the
// client's unnamed ones. The client sees nothing of them but an error.

// hidePosition drops an error's position, where our text is not the client's with something before it.
const hidePosition = math.MaxInt32

// own queues a statement of ours.
func (s *session) own(text string) {
	s.parseOwn(text, nil, expected{})
	s.executeOwn(noParamValues, expected{})
}

// ownValue queues a query of ours, whose one value is stored when its reply is read.
func (s *session) ownValue(text string, value *[]byte) {
	s.parseOwn(text, nil, expected{})
	s.executeOwn(noParamValues, expected{value: value})
}

func (s *session) parseOwn(text string, paramTypes []uint32, reply expected) {
	s.sendOwn(msgClose, targetStatement, s.ownName, expected{})
	s.forwardOwn(s.parseMessage(s.ownName, text, paramTypes), reply)
}

// parseMessage is valid until the scratch buffer's next use.
func (s *session) parseMessage(name, text string, paramTypes []uint32) []byte {
	message := binary.BigEndian.AppendUint16(appendStrings(s.begin(msgParse), name, text), uint16(len(paramTypes)))
	for _, id := range paramTypes {
		message = binary.BigEndian.AppendUint32(message, id)
	}
	return setLength(message)
}

func (s *session) executeOwn(values []byte, reply expected) {
	message := append(appendStrings(s.begin(msgBind), s.ownName, s.ownName), values...)
	s.forwardOwn(append(message, 0, 0), reply) // results in text
	message = appendStrings(s.begin(msgExecute), s.ownName)
	s.forwardOwn(append(message, 0, 0, 0, 0), reply) // all the rows
	s.sendOwn(msgClose, targetPortal, s.ownName, expected{})
}

// sendOwn queues a Describe or a Close.
func (s *session) sendOwn(kind, target byte, name string, reply expected) {
	s.forwardOwn(appendStrings(append(s.begin(kind), target), name), reply)
}

// failServer makes the server abort its transaction, after the client was sent an error that the server did not raise.
func (s *session) failServer() {
	if !s.serverFailed && (s.unsynced || s.status == statusInBlock) {
		message := appendStrings(s.begin(msgParse), s.ownName, "sqlward refused a statement")
		s.forwardOwn(append(message, 0, 0), expected{})
		s.serverFailed = true
	}
}

func (s *session) forwardOwn(message []byte, reply expected) {
	reply.sent, reply.own = message[0], true
	s.forward(setLength(message), reply)
}

// begin starts a message in the scratch buffer.
func (s *session) begin(kind byte) []byte {
	if s.scratch == nil {
		s.scratch = make([]byte, 0, 2<<10)
	}
	return append(s.scratch[:0], kind, 0, 0, 0, 0)
}

func appendStrings(message []byte, texts ...string) []byte {
	for _, text := range texts {
		message = append(append(message, text...), 0)
	}
	return message
}
