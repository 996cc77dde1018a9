package server

import (
	"net/netip"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// BBR, where it is the system's congestion control, spaces the packets of a long reply with a timer. That can cost more than sending them.

// unpaceLoopback gives a listener on loopback, which has no congestion, the plainest control. A connection cannot stop pacing later.
func unpaceLoopback(_, address string, listener syscall.RawConn) error {
	if bound, err := netip.ParseAddrPort(address); err != nil || !bound.Addr().IsLoopback() {
		return nil
	}
	return listener.Control(func(fd uintptr) {
		if isPaced(int(fd)) {
			_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // If that is forbidden, pacing stays.
		}
	})
}

func isPaced(socket int) bool {
	name, _ := unix.GetsockoptString(socket, unix.IPPROTO_TCP, unix.TCP_CONGESTION) // It fails for a Unix socket.
	return strings.HasPrefix(name, "bbr")
}
