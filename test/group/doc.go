// Package group tests groups of real processes: what clients see, changes of
// members, and linearizability under faults. For the long run:
//
//	go test ./test/group -run Faults -rounds 100 -timeout 30m
package group
