package policy

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"unicode/utf8"
)

// A Mask says what stands in for a sensitive value.
type Mask string

// The masks, named as in the config file.
const (
	Redact    Mask = "redact"
	Last4     Mask = "last4"
	Pseudonym Mask = "pseudonym"
)

// Masks lists them all, the default first.
var Masks = []Mask{Redact, Last4, Pseudonym}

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

const (
	// RedactedText is the stand-in for redacted text.
	RedactedText = "[redacted]"
	// last4MinLength is the shortest value of which last4 hides at least half.
	last4MinLength = 8
)

// A Masker makes stand-ins for sensitive values. It serves one goroutine at a time.
type Masker struct {
	cipher cipher.Block
	// sum is a field because a local that is passed to the cipher would be allocated for each value.
	sum [aes.BlockSize]byte
}

// NewMasker returns a masker whose pseudonyms depend on key, which may have any length.
func NewMasker(key []byte) *Masker {
	derived := sha256.Sum256(key)
	block, err := aes.NewCipher(derived[:])
	if err != nil {
		panic(err) // only for a wrong key length
	}
	return &Masker{cipher: block}
}

// Apply appends the stand-in for a value that is not NULL to dst. Both are in the type's canonical text.
// If the mask has no stand-in of that class, it returns dst as it was, and null.
func (m *Masker) Apply(dst []byte, mask Mask, class Class, value []byte) (out []byte, null bool) {
	switch {
	case mask == Pseudonym:
		return m.appendPseudonym(dst, class, value)
	case class != ClassText:
		return dst, true
	case mask == Last4:
		return appendLast4(dst, value), false
	}
	return append(dst, RedactedText...), false
}

func appendLast4(dst, value []byte) []byte {
	start, shown := len(value), 0
	for characters := 1; characters <= last4MinLength; characters++ {
		if start == 0 {
			return append(dst, RedactedText...)
		}
		_, size := utf8.DecodeLastRune(value[:start])
		if start -= size; characters == 4 {
			shown = start
		}
	}
	return append(append(dst, "****"...), value[shown:]...)
}

func (m *Masker) appendPseudonym(dst []byte, class Class, value []byte) (out []byte, null bool) {
	switch class {
	case ClassText:
		return hex.AppendEncode(append(dst, "anon_"...), m.digest(value)[:6]), false
	case ClassUUID:
		return appendUUID(dst, m.digest(value)), false
	case ClassInt8:
		return m.appendInteger(dst, value, math.MaxInt8), false
	case ClassInt16:
		return m.appendInteger(dst, value, math.MaxInt16), false
	case ClassInt24:
		return m.appendInteger(dst, value, 1<<23-1), false
	case ClassInt32, ClassInt64:
		// A value that either column could hold gets a pseudonym that either can, so that keys still match across them.
		if class == ClassInt32 || fits32Bits(value) {
			return m.appendInteger(dst, value, math.MaxInt32), false
		}
		return m.appendInteger(dst, value, math.MaxInt64), false
	default:
		return dst, true
	}
}

func (m *Masker) appendInteger(dst, value []byte, bits uint64) []byte {
	return strconv.AppendUint(dst, binary.BigEndian.Uint64(m.digest(value))&bits, 10)
}

// fits32Bits reports whether a signed or unsigned 32-bit column could hold an integer.
func fits32Bits(integer []byte) bool {
	if len(integer) > len("-2147483648") {
		return false
	}
	n, err := strconv.ParseInt(string(integer), 10, 64)
	return err == nil && math.MinInt32 <= n && n <= math.MaxUint32
}

// appendUUID writes random bytes as a uuid of version 4, which every validator accepts.
func appendUUID(dst, random []byte) []byte {
	random[6] = random[6]&0x0f | 0x40
	random[8] = random[8]&0x3f | 0x80
	for _, size := range [...]int{4, 2, 2, 2} {
		dst = append(hex.AppendEncode(dst, random[:size]), '-')
		random = random[size:]
	}
	return hex.AppendEncode(dst, random)
}

// digest is AES CBC-MAC over the value's length and then its bytes. The length comes first so that no input is
// a prefix of another, which makes it a pseudorandom function. The result lasts until the next call.
func (m *Masker) digest(value []byte) []byte {
	sum := m.sum[:]
	clear(sum)
	binary.BigEndian.PutUint64(sum, uint64(len(value)))
	value = value[copy(sum[8:], value):]
	m.cipher.Encrypt(sum, sum)
	for len(value) > 0 {
		value = value[subtle.XORBytes(sum, sum, value):]
		m.cipher.Encrypt(sum, sum)
	}
	return sum
}
