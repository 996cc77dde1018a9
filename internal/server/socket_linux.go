//go:build !race

package server

import (
	"runtime"
	"syscall"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// The sockets never block, so the scheduler need not be told of these calls.
// recvfrom and sendto also skip the file layer that read and write go through.

func receive(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_RECVFROM, fd, p, 0) }

func send(fd uintptr, p []byte) (int, error) {
	return transfer(syscall.SYS_SENDTO, fd, p, syscall.MSG_NOSIGNAL)
}

func transfer(call, fd uintptr, p []byte, flags uintptr) (int, error) {
	n, _, errno := syscall.RawSyscall6(call, fd, mem.Address(p), uintptr(len(p)), flags, 0, 0)
	runtime.KeepAlive(p)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
