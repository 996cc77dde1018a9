// Package forward lets a follower serve every command: it takes writes to the leader, and asks how far it must have come to read.
//
// A follower has one connection to the leader, the uplink, for all its clients. For each
// client that has used it, the leader keeps a session of its own, a guest.
//
// When a command must run on the leader, the follower sends it together with the input
// that follows it, unparsed, and the session's state. The leader runs as much of that as
// it can, and answers with the replies and the number of bytes that it has used. Only then
// does the follower let go of those bytes. So what a leader has turned down is known not
// to have run, and is offered to the next. A batch that is never answered may have run,
// so its client is disconnected.
//
// A transaction is queued on the follower and travels with its EXEC. One that a batch
// holds only in part is turned down. Watches are the only state that lives on the
// leader, and they count as broken when they are lost with it.
//
//	wire.go       the messages, and the connection that carries them
//	forwarder.go  the follower's side: the sessions that wait, and reads
//	uplink.go     its connection to the leader
//	proxy.go      its part of one session
//	host.go       the leader's side of an uplink
//	guest.go      its part of one session
package forward
