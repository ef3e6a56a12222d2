package mysql

import (
	"bytes"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// MariaDB's extended types add one string to each column's definition, by which its drivers know JSON and UUID from text.
// Each side announces its extensions by clearing LONG_PASSWORD, and puts them in four bytes that MySQL leaves zero.
const (
	extendedTypes = 1 << 3
	// The places of the capabilities and extensions in a greeting, after its version, and of the extensions in the answer.
	greetingCapabilities = 13
	greetingExtensions   = 27
	answerExtensions     = 28
)

// afterVersion gives the rest of a greeting's payload, or nil if that is too short to hold extensions.
func afterVersion(greeting []byte) []byte {
	if _, rest, _ := bytes.Cut(greeting, []byte{0}); len(rest) > greetingExtensions {
		return rest
	}
	return nil
}

// OffersExtendedTypes reads a server's first packet.
func OffersExtendedTypes(packet []byte) bool {
	rest := afterVersion(packet[min(headerSize, len(packet)):])
	return rest != nil && hasExtendedTypes(rest[greetingCapabilities], rest[greetingExtensions])
}

// AskForExtendedTypes amends a copy of a client's first packet.
func AskForExtendedTypes(packet []byte) []byte {
	packet = bytes.Clone(packet)
	announceExtendedTypes(&packet[headerSize], &packet[headerSize+answerExtensions])
	return packet
}

func offerExtendedTypes(greeting []byte) {
	rest := afterVersion(greeting)
	announceExtendedTypes(&rest[greetingCapabilities], &rest[greetingExtensions])
}

func asksForExtendedTypes(packet []byte) bool {
	return len(packet) > headerSize+answerExtensions && hasExtendedTypes(packet[headerSize], packet[headerSize+answerExtensions])
}

func hasExtendedTypes(capabilities, extensions byte) bool {
	return uint32(capabilities)&mysql.CLIENT_LONG_PASSWORD == 0 && extensions&extendedTypes != 0
}

func announceExtendedTypes(capabilities, extensions *byte) {
	*capabilities &^= byte(mysql.CLIENT_LONG_PASSWORD)
	*extensions = extendedTypes
}
