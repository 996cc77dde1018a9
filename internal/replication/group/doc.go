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
//	guard.go      which commands a member serves, and which it has package forward take to the leader
//	route.go      where each command can run
//	users.go      users, as part of the group's state
//	compact.go    snapshots
//	view.go       the leader and members, as clients are told
//	profile.go    what members tell each other of themselves, and which are down
//	oldcopy.go    noticing an old copy of the directory
//	admin.go      changing members and leader
//	state.go      replicated state besides keys
//
// The engine's gate is taken before Member.mu, never after.
package group
