package tracking

import "github.com/redstartdb/redstart/internal/engine"

// TracksReads reports whether the keys that the session's next command reads would be remembered.
func (s *State) TracksReads() bool {
	return s.On && !s.Broadcast && (!s.OptIn || s.Caching) && (!s.OptOut || !s.Caching)
}

// TracksUnasked reports whether reads are remembered that no CLIENT CACHING has come before.
func (s *State) TracksUnasked() bool { return s.On && !s.Broadcast && !s.OptIn }

// RanElsewhere follows a command of the call's session that another server has run. What that
// may have read is not known here, so a client that could have cached it drops its cache.
func RanElsewhere(c *engine.Call, mayHaveRead bool) {
	state := StateOf(c.Session)
	if !state.On {
		return
	}
	if mayHaveRead && state.TracksReads() {
		c.ReadListeners()
		tell(c, c.Session, nil)
	}
	state.Caching = false
}
