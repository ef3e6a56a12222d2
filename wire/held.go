package wire

// A Held comes from Guard.Judge in place of a refusal, for a statement that has its values and needs a person.
// The protocol reads what else the statement's meaning depends on, and answers with the error of Propose.
type Held struct { //nolint:errname // it is not yet a failure
	StandIn StandIn
	Propose func(Binding) error
}

func (*Held) Error() string { return "the statement needs a person's approval" }

// A Binding is the part of a statement's meaning that only its session knows.
type Binding struct {
	Settings []Setting
	// ParamTypes are in the protocol's own numbers. A missing or zero one is left to the server.
	ParamTypes []uint32
}
