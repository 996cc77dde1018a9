// Package group makes a server a member of a Raft group, which fails over without losing a write.
//
// The leader executes commands at once, as a single server does, and holds their
// replies until a majority has synced the effects (leadership.go). Followers replay
// committed effects (follow.go). A leader that is deposed while its data is ahead
// of the log closes the connections that could have seen so, and rebuilds.
//
// The protocol is package consensus, and connections are package link's. This
// package gives them a clock, goroutines and the engine:
//
//	member.go     the lock around the protocol, its clock and its disk
//	transport.go  messages and snapshots between members
//	join.go       founding a group, and finding one
//	call.go       requests to whoever leads a group
//	guard.go      which commands a member serves
//	compact.go    snapshots
//	view.go       the leader and members, as clients are told
//	admin.go      changing members and leader
//	state.go      replicated state besides keys
//
// The engine's gate is taken before Member.mu, never after.
package group
