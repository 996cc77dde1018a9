package main

import (
	"math"
	"os"
	"syscall"
)

// spareAddresses starts the program again under ulimit -v, with one malloc arena. Go's net package links
// glibc, which otherwise takes 64 MB of addresses for each new thread, and so those that the budget counts on.
func spareAddresses() {
	const setting = "MALLOC_ARENA_MAX"
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil || limit.Cur >= math.MaxInt64 || os.Getenv(setting) != "" {
		return
	}
	if program, err := os.Executable(); err == nil && os.Setenv(setting, "1") == nil {
		_ = syscall.Exec(program, os.Args, os.Environ()) // If it fails, the server runs with less to spare.
	}
}
