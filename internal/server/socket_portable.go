//go:build !linux || race

package server

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func receive(fd uintptr, p []byte) (int, error) {
	n, err := syscall.Read(int(fd), p)
	return max(n, 0), err
}

func send(fd uintptr, p []byte) (int, error) {
	n, err := syscall.Write(int(fd), p)
	return max(n, 0), err
}

func sendParts(fd uintptr, parts [][]byte, _ bool) (int, error) {
	n, err := unix.Writev(int(fd), parts)
	return max(n, 0), err
}
