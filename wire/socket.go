package wire

import (
	"io"
	"net"
	"runtime"
	"syscall"
	"unsafe"
)

// A socket reads and writes a connection without telling Go's scheduler that the call might block, which on
// a non-blocking socket it never does. Being told, the scheduler wakes its monitor thread and hands the
// processor to another, which for short messages costs about as much as all of sqlward's own work.
type socket struct {
	raw syscall.RawConn
	// attempt is s.try, bound once. The other fields are its arguments and results.
	attempt func(fd uintptr) bool
	call    uintptr
	data    []byte
	count   int
	errno   syscall.Errno
}

// fastest gives the quickest way to read and write a connection from one goroutine.
func fastest(conn net.Conn) io.ReadWriter {
	switch conn.(type) {
	case *net.TCPConn, *net.UnixConn:
		// Only Linux promises that system calls keep their numbers.
		if raw, err := conn.(syscall.Conn).SyscallConn(); err == nil && runtime.GOOS == "linux" {
			s := &socket{raw: raw}
			s.attempt = s.try
			return s
		}
	}
	return conn
}

func (s *socket) Read(data []byte) (int, error) {
	count, err := s.do(s.raw.Read, syscall.SYS_READ, data)
	if count == 0 && err == nil {
		return 0, io.EOF
	}
	return count, err
}

func (s *socket) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var count int
		count, err = s.do(s.raw.Write, syscall.SYS_WRITE, data[written:])
		written += count
	}
	return written, err
}

func (s *socket) do(untilReady func(func(uintptr) bool) error, call uintptr, data []byte) (int, error) {
	s.call, s.data = call, data
	err := untilReady(s.attempt)
	s.data = nil
	switch {
	case err != nil:
		return 0, err
	case s.errno != 0:
		return 0, s.errno
	}
	return s.count, nil
}

func (s *socket) try(fd uintptr) (done bool) {
	for {
		count, _, errno := syscall.RawSyscall(s.call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(s.data))), uintptr(len(s.data)))
		if s.count, s.errno = int(count), errno; errno != syscall.EINTR {
			return errno != syscall.EAGAIN
		}
	}
}
