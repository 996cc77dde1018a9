//go:build !linux

package server

import "syscall"

func unpaceLoopback(_, _ string, _ syscall.RawConn) error { return nil }

func isPaced(int) bool { return false }
