package engine

import (
	"net"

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
	// Subscribed says that it listens to some channel.
	Subscribed bool

	attachments [maxAttachments]any
}

const maxAttachments = 4

var attachmentsMade int

// An Attachment is a place in every Session for a feature's own state. Like the
// session's fields, that changes only inside the gate.
type Attachment[T any] struct{ index int }

// NewAttachment takes a place. Call it only to initialise a package's variable.
func NewAttachment[T any]() Attachment[T] {
	attachmentsMade++
	return Attachment[T]{attachmentsMade - 1}
}

// Of returns the session's state, or nil.
func (a Attachment[T]) Of(s *Session) *T {
	state, _ := s.attachments[a.index].(*T)
	return state
}

// Set replaces the session's state.
func (a Attachment[T]) Set(s *Session, state *T) { s.attachments[a.index] = state }

// Type is the client's class: normal, master, replica or pubsub.
func (c *Client) Type() string {
	switch {
	case c.Master:
		return "master"
	case c.Replica:
		return "replica"
	case c.Subscribed:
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
	case s.OnUnixSocket():
		local = s.Link.LocalAddr().String() + ":0"
		return local, local
	}
	return s.Link.RemoteAddr().String(), s.Link.LocalAddr().String()
}

// OnUnixSocket reports whether the client came through the Unix socket.
func (s *Session) OnUnixSocket() bool { return s.Link != nil && s.Link.LocalAddr().Network() == "unix" }

// OnSentinelPort reports whether the client came through sentinel-port.
func (c *Call) OnSentinelPort() bool {
	if c.Session.Link == nil || c.Settings.SentinelPort == 0 {
		return false
	}
	tcp, ok := c.Session.Link.LocalAddr().(*net.TCPAddr)
	return ok && tcp.Port == c.Settings.SentinelPort
}

// Mode is what the server tells the client that it is.
func (c *Call) Mode() string {
	if c.OnSentinelPort() {
		return "sentinel"
	}
	return c.Settings.Mode()
}

// Local reports whether the client is on this machine.
func (s *Session) Local() bool {
	if s.Link == nil {
		return true
	}
	tcp, ok := s.Link.RemoteAddr().(*net.TCPAddr)
	return !ok || tcp.IP.IsLoopback()
}

// OnReset registers work for the next RESET or, failing that, for when the
// session ends. It runs once, as a command that ChangesListeners.
func (s *Session) OnReset(work func(*Call)) { s.onReset = append(s.onReset, work) }

// HasResetWork reports whether Reset ChangesListeners.
func (s *Session) HasResetWork() bool { return len(s.onReset) > 0 }

// Reset makes the call's session as it was when it connected.
func (c *Call) Reset() {
	s := c.Session
	for _, work := range s.onReset {
		work(c)
	}
	s.Discard()
	s.DiscardFieldsets()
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
	s.disconnected.Store(!s.Replaying()) // Or the commands that it has waiting at the gate would yet run.
	s.Kill()
	c.Unblock(s, nil) // Or it could yet be handed an element that nobody will get.
}
