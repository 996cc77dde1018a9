// Package cluster makes groups share the hash slots, behind the commands and redirections of Redis Cluster.
//
// # The map
//
// One group, the director, decides who owns what, and numbers its decisions with
// epochs (package slotmap). Every group keeps the newest map that it has seen in its
// own Raft log, and routes by that alone (state.go, guard.go). Leaders pass maps to
// each other, but only committed ones (exchange.go).
//
// # A move
//
//  1. The director commits a Move (direct.go).
//  2. The source's leader sends the keys of the range, then the tail of its journal
//     (export.go, copy.go). The target's leader commits them, unseen by clients (import.go).
//  3. The source commits that it holds the range back, and sends the rest of the tail.
//     The target commits that it has everything.
//  4. The source reports, and the director commits the new owner, or else the end of the Move.
//  5. Each side learns the outcome from the map. The one that does not own the keys deletes them (sweep.go).
//
// A range never has two servers: the source stops, durably, before the director can
// name the target, and starts again only under an epoch in which the Move is over.
// Every step names its Move by its epoch, and is refused once that is not the
// current one. A Move is tried once, within one term of each side. After any
// failure it is rolled back, and the director starts another.
//
// # Questions to all groups
//
// A command on keys that it does not name, such as TS.MRANGE, asks every group and merges the answers (gather.go).
package cluster
