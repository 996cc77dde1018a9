//go:build !linux

package splice

// A Sender does nothing on this system.
type Sender struct{}

// Available reports whether Send is worth trying.
func (*Sender) Available() bool { return false }

// Send leaves the parts to the caller.
func (*Sender) Send(int, [][]byte, bool) (written int, done bool) { return 0, false }

// Close has nothing to free.
func (*Sender) Close() {}
