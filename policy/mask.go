package policy

// A Mask says what stands in for a sensitive value.
type Mask string

// The masks, named as in the config file.
const (
	Redact    Mask = "redact"
	Last4     Mask = "last4"
	Pseudonym Mask = "pseudonym"
)

// A Class is as much of a column's type as a mask needs to know.
type Class uint8

// The classes of type. A mask turns a value of ClassOther into NULL.
const (
	ClassOther Class = iota
	ClassText
	ClassUUID
	ClassInt8
	ClassInt16
	ClassInt24
	ClassInt32
	ClassInt64
)
