package main

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/sqlward/sqlward/test/child"
)

// relay shows what a proxy in Go costs when it only copies bytes. It is this program, run with relayCommand.
var relay = peer{"relay", child.NewDir, func(ctx context.Context, at site) (*exec.Cmd, error) {
	self, err := os.Executable()
	return exec.CommandContext(ctx, self, relayCommand, at.addr, at.db.Addr()), err
}}.route()

const relayCommand = "relay"

func serveRelay(addr, upstream string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			server, err := net.Dial("tcp", upstream)
			if err != nil {
				_ = client.Close()
				return
			}
			go pump(client, server)
			pump(server, client)
		}()
	}
}

// pump copies one way. After a short read it waits for more to arrive, and so saves the read that would only say that nothing has.
func pump(to, from net.Conn) {
	defer to.Close()
	raw, err := from.(*net.TCPConn).SyscallConn()
	if err != nil {
		return
	}
	buffer := make([]byte, 64<<10)
	_ = raw.Read(func(fd uintptr) (ended bool) {
		for {
			count, err := syscall.Read(int(fd), buffer)
			if count <= 0 {
				return !errors.Is(err, syscall.EAGAIN)
			}
			if _, err := to.Write(buffer[:count]); err != nil || count < len(buffer) {
				return err != nil
			}
		}
	})
}
