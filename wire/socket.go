package wire

import (
	"io"
	"net"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A socket reads and writes a connection without telling Go's scheduler that the call might block, which on
// a non-blocking socket it never does. Being told, the scheduler wakes its monitor thread and hands the
// processor to another, which for short messages costs about as much as all of sqlward's own work.
type socket struct {
	raw syscall.RawConn
	// These are method values, made once because each costs an allocation.
	receive, send, sendThenReceive func(fd uintptr) (done bool)

	// The arguments and results of the call in progress.
	unsent, room []byte
	received     int
	errno        syscall.Errno
}

// socketOf gives nil for a connection that must be used through its own methods.
func socketOf(conn net.Conn) *socket {
	switch conn := conn.(type) {
	case transport:
		return socketOf(conn.Conn)
	case *net.TCPConn, *net.UnixConn:
		// Only Linux promises that system calls keep their numbers.
		if raw, err := conn.(syscall.Conn).SyscallConn(); err == nil && runtime.GOOS == "linux" {
			s := &socket{raw: raw}
			s.receive, s.send, s.sendThenReceive = s.tryReceive, s.trySend, s.trySendThenReceive
			return s
		}
	}
	return nil
}

// Quickly gives the quickest way to read and write a connection. One goroutine may read while another writes.
func Quickly(conn net.Conn) (io.Reader, io.Writer) {
	if reader, writer := socketOf(conn), socketOf(conn); reader != nil && writer != nil {
		return reader, writer
	}
	return conn, conn
}

func (s *socket) Read(room []byte) (int, error) {
	s.room, s.received = room, 0
	err := s.result(s.raw.Read(s.receive))
	if s.room = nil; s.received == 0 && err == nil {
		return 0, io.EOF
	}
	return s.received, err
}

func (s *socket) Write(data []byte) (int, error) {
	s.unsent = data
	err := s.result(s.raw.Write(s.send))
	sent := len(data) - len(s.unsent)
	s.unsent = nil
	return sent, err
}

// ask sends a request and waits for the first of its answer. That saves the read which, just after the write,
// would find nothing. It may do less, and reports no error: the plain calls that follow will meet it again.
//
// Bytes that came before the request are seen only with those that come after it, so the peer must owe an answer.
func (s *socket) ask(request, room []byte) (sent, received int) {
	s.unsent, s.room, s.received = request, room, 0
	_ = s.result(s.raw.Read(s.sendThenReceive))
	sent, s.unsent, s.room = len(request)-len(s.unsent), nil, nil
	return sent, s.received
}

func (s *socket) result(err error) error {
	if errno := s.errno; err == nil && errno != 0 {
		err = errno
	}
	s.errno = 0
	return err
}

func (s *socket) tryReceive(fd uintptr) (done bool) {
	s.received, done = s.call(unix.SYS_RECVFROM, fd, s.room)
	return done
}

func (s *socket) trySend(fd uintptr) (done bool) {
	for done = true; len(s.unsent) > 0 && done && s.errno == 0; {
		var sent int
		sent, done = s.call(unix.SYS_SENDTO, fd, s.unsent)
		s.unsent = s.unsent[sent:]
	}
	return done
}

// trySendThenReceive runs after the poller has been armed for reading, so the answer can't arrive unnoticed.
func (s *socket) trySendThenReceive(fd uintptr) (done bool) {
	if len(s.unsent) == 0 {
		return s.tryReceive(fd)
	}
	s.trySend(fd)
	return len(s.unsent) > 0
}

// call uses recvfrom and sendto, which skip the checks that read and write make on files.
func (s *socket) call(number, fd uintptr, data []byte) (count int, done bool) {
	for {
		result, _, errno := syscall.RawSyscall6(number, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), 0, 0, 0)
		switch errno {
		case 0:
			return int(result), true
		case syscall.EAGAIN:
			return 0, false
		case syscall.EINTR:
		default:
			s.errno = errno
			return 0, true
		}
	}
}
