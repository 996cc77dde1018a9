package server

import (
	"errors"
	"net"
	"syscall"
	"testing"
)

func TestConnectionsToALoopbackListenerAreNotPaced(t *testing.T) {
	config := net.ListenConfig{Control: unpaceLoopback}
	listener, err := config.Listen(t.Context(), "tcp4", "127.0.0.1:0")
	check(t, err)
	client, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	accepted, err := listener.Accept()
	check(t, err)
	raw, err := accepted.(syscall.Conn).SyscallConn()
	check(t, err)
	check(t, raw.Control(func(fd uintptr) {
		if isPaced(int(fd)) {
			t.Error("it is paced")
		}
	}))
	check(t, errors.Join(client.Close(), accepted.Close(), listener.Close()))
}
