//go:build !race

package server

import (
	"runtime"
	"sync"
	"syscall"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// The sockets never block, so the scheduler need not be told of these calls.
// recvfrom and sendto also skip the file layer that read and write go through.

func receive(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_RECVFROM, fd, p, 0) }

func send(fd uintptr, p []byte) (int, error) {
	return transfer(syscall.SYS_SENDTO, fd, p, syscall.MSG_NOSIGNAL)
}

// An iovec is the kernel's. The pool keeps them off the stack, which may move.
type iovec struct{ start, length uintptr }

var iovecs = sync.Pool{New: func() any { return new([maxParts]iovec) }}

func sendParts(fd uintptr, parts [][]byte, more bool) (int, error) {
	if more && len(parts) == 1 {
		return transfer(syscall.SYS_SENDTO, fd, parts[0], syscall.MSG_NOSIGNAL|syscall.MSG_MORE)
	}
	list := iovecs.Get().(*[maxParts]iovec)
	defer iovecs.Put(list)
	for i, part := range parts {
		list[i] = iovec{mem.Address(part), uintptr(len(part))}
	}
	n, _, errno := syscall.RawSyscall(syscall.SYS_WRITEV, fd, mem.Address(mem.BytesOf(list)), uintptr(len(parts)))
	runtime.KeepAlive(parts)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func transfer(call, fd uintptr, p []byte, flags uintptr) (int, error) {
	n, _, errno := syscall.RawSyscall6(call, fd, mem.Address(p), uintptr(len(p)), flags, 0, 0)
	runtime.KeepAlive(p)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
