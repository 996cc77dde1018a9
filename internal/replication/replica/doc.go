// Package replica speaks Redis's replication protocol, as a master and as a replica.
//
// # The stream
//
// A history is a stream of effects with an id. An offset counts its bytes, and
// the same id and offset mean the same data on every server (history.go). A master's stream is
// its journal, which it taps; a replica's is its master's bytes, once applied. Either
// way the recent part is in a backlog, from which each replica is sent the rest
// at its own pace, or from the journal's files if it is far behind (backlog.go, cursor.go).
//
// A replica's own journal is not the stream: it records what the commands did
// there, and each entry ends in a note of the offset, so that a restart can resume.
//
// # The parts
//
//	node.go                        the role, and all that follows from it
//	serve.go, snapshot.go          the master's end of a link
//	spool.go, files.go             a snapshot on its way, and the bounds on open files
//	link.go, receive.go, apply.go  the replica's end
//	own.go                         the expiry of what clients write to a replica
//	wait.go, failover.go           what waits for replicas to catch up
//
// # Locks
//
// The order is the engine's gate, Node.mu, backlog.mu. Node.trailer is held through a run of the
// master's commands, or else with the gate held exclusively. The role and the history
// change only with the gate held exclusively as well, so no command sees a change halfway.
package replica
