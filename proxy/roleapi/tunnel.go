package roleapi

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"

	"github.com/go-json-experiment/json"
)

// TunnelProtocol is what a request for PathWire upgrades to. The server then sends the wire protocol's bytes as they are.
// The client sends frames, so that a tag arrives in order with the statements that it is for:
// a byte for the kind, four for the length, and the payload.
const TunnelProtocol = "sqlward-wire"

const (
	frameData byte = 'd'
	frameTag  byte = 't'

	frameHeaderSize = 5
	maxTagSize      = 16 << 10
)

// A tunnel is the client's end of an upgraded connection.
type tunnel struct {
	net.Conn
	// incoming starts with whatever the HTTP client had read ahead.
	incoming io.Reader
	// pending holds a tag until there is data to send with it.
	pending []byte
}

func (t *tunnel) Read(p []byte) (int, error) { return t.incoming.Read(p) }

func (t *tunnel) Write(p []byte) (int, error) {
	frames := appendFrame(t.pending, frameData, p)
	t.pending = nil
	if _, err := t.Conn.Write(frames); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (t *tunnel) Tag(tag Tag) {
	payload, _ := Encode(tag) // Strings always encode.
	t.pending = appendFrame(nil, frameTag, payload)
}

func appendFrame(frames []byte, kind byte, payload []byte) []byte {
	frames = binary.BigEndian.AppendUint32(append(frames, kind), uint32(len(payload)))
	return append(frames, payload...)
}

// ForwardFrames is the server's end of a tunnel: it plays a client's frames onto a wire until either fails.
func ForwardFrames(wire Wire, frames io.Reader) error {
	var header [frameHeaderSize]byte
	for {
		if _, err := io.ReadFull(frames, header[:]); err != nil {
			return err
		}
		if err := forwardFrame(wire, header[0], frames, int64(binary.BigEndian.Uint32(header[1:]))); err != nil {
			return err
		}
	}
}

func forwardFrame(wire Wire, kind byte, frames io.Reader, size int64) error {
	if kind == frameData {
		_, err := io.CopyN(wire, frames, size)
		return err
	}
	if kind != frameTag || size > maxTagSize {
		return fmt.Errorf("bad tunnel frame: kind %q, %d bytes", kind, size)
	}
	payload := make([]byte, size)
	if _, err := io.ReadFull(frames, payload); err != nil {
		return err
	}
	var tag Tag
	if err := json.Unmarshal(payload, &tag); err != nil {
		return err
	}
	wire.Tag(tag)
	return nil
}
