// Package conformance holds every registered data type to what all types owe the server: DUMP and RESTORE,
// COPY, RENAME, expiry, eviction, snapshots, the journal, replication, moves of slots, compaction,
// the return of memory, and the refusal of corrupt payloads.
//
// It names no type. The values and commands come from each type's testdata folder (see
// test/workload/load.go), and a type without them fails. To run one type:
//
//	go test ./test/conformance -run /zset
//
// If REDSTART_MODULES_PEER names a program that starts Redis with its modules, their types' samples also move to and from that.
//
// With -tags memcheck, freed memory is poisoned, so that a stale reference shows.
package conformance
