package tracking

import (
	"cmp"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/engine"
)

// A State is how a client wants to hear that keys it may have cached have changed.
type State struct {
	Options
	// Caching is set by CLIENT CACHING, for the client's own next command.
	Caching        bool
	RedirectBroken atomic.Bool
}

// Options are those of CLIENT TRACKING.
type Options struct {
	On, Broadcast, OptIn, OptOut, NoLoop bool
	Redirect                             int64 // the session that hears instead, or zero
	Prefixes                             []string
}

var attachment = engine.NewAttachment[State]()

// StateOf returns a session's State, which may be changed only if it is On.
func StateOf(s *engine.Session) *State { return cmp.Or(attachment.Of(s), &off) }

var off State
