package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"

	"github.com/sqlward/sqlward/proxy/engine"
)

// describeFailure says why the upstream can't be used, without its address or account, which are not a client's to know.
// The whole error goes to the log.
func describeFailure(err error) string {
	if explained, ok := errors.AsType[engine.Failure](err); ok {
		return explained.Reason
	}
	if syscall, ok := errors.AsType[*os.SyscallError](err); ok {
		return "it is unreachable (" + syscall.Err.Error() + ")"
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "it is unreachable (its host name was not found)"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its TLS certificate is not trusted"
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return "it did not answer in time"
	}
	return "talking to it failed; sqlward's log has the error"
}
