// Package operation tests the redstart program as an operator meets it: flags, log,
// pidfile, signals and limits. testdata/expensive.txt has every command at its most expensive,
// for the test of the memory limit. The benchmarks measure the idle footprint, and run the server
// in 1 GB against clients that would exhaust it:
//
//	go test ./test/operation -bench . -benchtime 1x [-cgroup DIR]
//
// DIR is a control group, made beforehand, with a memory limit of 1 GB. Without
// one the server is told of that limit, and its peak is checked afterwards.
package operation
