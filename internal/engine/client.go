package engine

import (
	"fmt"
	"net"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/acl"
)

// Client is what the CLIENT commands know of a Session beyond what dispatch needs.
type Client struct {
	User                              *acl.User
	Name, LibraryName, LibraryVersion string

	NoEvict    bool
	Monitoring bool
	// ReadsFollower is set by READONLY: the client accepts a follower's data, which may be behind.
	ReadsFollower bool
	// Replica marks a connection from a replica, and Master the one to this server's master.
	Replica, Master bool

	// These change only with the gate held exclusively, so others may read them.
	Subscriptions Subscriptions
	Tracking      Tracking
}

// A SubscriptionKind says what a subscription names.
type SubscriptionKind int

// The kinds of subscription.
const (
	ToChannel SubscriptionKind = iota
	ToPattern
	ToShardChannel
	SubscriptionKinds
)

// Subscriptions are the names that a client listens to, by kind.
type Subscriptions [SubscriptionKinds]map[string]struct{}

// Counts returns how many there are of each kind.
func (s *Subscriptions) Counts() (channels, patterns, shardChannels int) {
	return len(s[ToChannel]), len(s[ToPattern]), len(s[ToShardChannel])
}

// All yields each channel, shard channel and pattern.
func (s *Subscriptions) All(yield func(name []byte, pattern bool) bool) {
	for kind, names := range s {
		for name := range names {
			if !yield([]byte(name), SubscriptionKind(kind) == ToPattern) {
				return
			}
		}
	}
}

// Subscribed reports whether the client has any subscription.
func (c *Client) Subscribed() bool {
	channels, patterns, shardChannels := c.Subscriptions.Counts()
	return channels+patterns+shardChannels > 0
}

// Tracking is how a client wants to hear that keys it may have cached have changed.
type Tracking struct {
	TrackingOptions
	// Caching is set by CLIENT CACHING, for the client's own next command.
	Caching        bool
	RedirectBroken atomic.Bool
}

// TrackingOptions are those of CLIENT TRACKING.
type TrackingOptions struct {
	On, Broadcast, OptIn, OptOut, NoLoop bool
	Redirect                             int64 // the session that hears instead, or zero
	Prefixes                             []string
}

// Type is the client's class: normal, master, replica or pubsub.
func (c *Client) Type() string {
	switch {
	case c.Master:
		return "master"
	case c.Replica:
		return "replica"
	case c.Subscribed():
		return "pubsub"
	}
	return "normal"
}

// Addresses returns the client's end of the connection and the server's. For a
// Unix socket both are its path and ":0".
func (s *Session) Addresses() (remote, local string) {
	switch {
	case s.Link == nil:
		return "", ""
	case s.onUnixSocket():
		local = s.Link.LocalAddr().String() + ":0"
		return local, local
	}
	return s.Link.RemoteAddr().String(), s.Link.LocalAddr().String()
}

func (s *Session) onUnixSocket() bool { return s.Link != nil && s.Link.LocalAddr().Network() == "unix" }

// Local reports whether the client is on this machine.
func (s *Session) Local() bool {
	if s.Link == nil {
		return true
	}
	tcp, ok := s.Link.RemoteAddr().(*net.TCPAddr)
	return !ok || tcp.IP.IsLoopback()
}

// OnReset registers work for the next RESET or, failing that, for when the
// session ends. It runs once, with the gate held exclusively.
func (s *Session) OnReset(work func(*Call)) { s.onReset = append(s.onReset, work) }

// HasResetWork reports whether Reset needs the gate exclusively.
func (s *Session) HasResetWork() bool { return len(s.onReset) > 0 }

// Reset makes the call's session as it was when it connected.
func (c *Call) Reset() {
	s := c.Session
	for _, work := range s.onReset {
		work(c)
	}
	s.Discard()
	c.Select(0)
	s.LogOut()
	s.SetRESP3(false)
	s.onReset, s.Name, s.ReadsFollower = nil, "", false
	s.Muted, s.SkipReplies, s.NoTouch, s.NoEvict = false, 0, false, false
}

// Disconnect ends a client's connection: the caller's own after its reply, and
// another's, for an Exclusive command, at once.
func (c *Call) Disconnect(s *Session) {
	if s == c.Session {
		s.Quitting = true
		return
	}
	s.disconnected.Store(!s.Replay) // Or the commands that it has waiting at the gate would yet run.
	s.Kill()
	c.Unblock(s, nil) // Or it could yet be handed an element that nobody will get.
}

// Describe returns the session's line in CLIENT LIST, without its line break.
func (s *Session) Describe(now int64) string {
	remote, local := s.Addresses()
	channels, patterns, shardChannels := s.Subscriptions.Counts()
	queued, queuedBytes := s.Queued()
	input, output, events := s.InputBytes.Load(), int64(0), "r"
	if s.Out != nil && s.Out.Queued() > 0 {
		output, events = s.Out.Queued(), "rw"
	}
	command, redirect, protocol := "NULL", int64(-1), 2
	descriptor := -1
	if socket, ok := s.Link.(interface{ Descriptor() int }); ok {
		descriptor = socket.Descriptor()
	}
	if s.LastCommand != nil {
		command = s.LastCommand.FullName
	}
	if s.Tracking.On {
		redirect = s.Tracking.Redirect
	}
	if s.Reply.RESP3 {
		protocol = 3
	}
	// A connection owns no buffers, so the fields for their sizes are always zero.
	return fmt.Sprintf("id=%d addr=%s laddr=%s fd=%d name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d watch=%d "+
		"qbuf=%d qbuf-free=0 argv-mem=0 multi-mem=%d rbs=0 rbp=0 obl=0 oll=0 omem=%d tot-mem=%d events=%s cmd=%s user=%s "+
		"redir=%d resp=%d lib-name=%s lib-ver=%s io-thread=0 tot-net-in=%d tot-net-out=%d tot-cmds=%d",
		s.ID, remote, local, descriptor, s.Name, (now-s.CreatedAt)/1000, max(now-s.ActiveAt, 0)/1000, s.flagLetters(), s.DB,
		channels, patterns, shardChannels, queued, len(s.watches),
		max(input-int64(queuedBytes), 0), queuedBytes, output, s.HeldBytes(), events, command, s.User.Name(),
		redirect, protocol, s.LibraryName, s.LibraryVersion, s.BytesIn.Load(), s.BytesOut.Load(), s.Commands)
}

func (s *Session) flagLetters() string {
	const letters = "OSMPxbtRBdcUreT"
	var set []byte
	for i, on := range [len(letters)]bool{
		s.Monitoring, s.Replica, s.Master, s.Subscribed(), s.transaction != nil, s.Blocked() || s.Postponed(),
		s.Tracking.On, s.Tracking.RedirectBroken.Load(), s.Tracking.Broadcast,
		s.watchBroken.Load(), s.Quitting, s.onUnixSocket(), s.ReadsFollower, s.NoEvict, s.NoTouch,
	} {
		if on {
			set = append(set, letters[i])
		}
	}
	if set == nil {
		return "N"
	}
	return string(set)
}
