// Package redstarttest gives tests a real, in-memory Redstart with a clock that they control.
package redstarttest

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart"
)

// A Server is a running Redstart whose clock stands still until Advance moves it.
// Timeouts of blocking commands and of connections run on real time.
type Server struct {
	*redstart.Server
	unixNanos atomic.Int64
}

// Run starts a Server on a free loopback port, and closes it when the test
// ends. Any args are settings, as the redstart command takes them.
func Run(t testing.TB, args ...string) *Server {
	t.Helper()
	s := new(Server)
	s.unixNanos.Store(time.Now().UnixNano())
	var err error
	if s.Server, err = redstart.Start(redstart.Options{Args: args, Clock: s.Now}); err != nil {
		t.Fatalf("starting Redstart: %v", err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("closing Redstart: %v", err)
		}
	})
	return s
}

// Now is the time on the Server's clock.
func (s *Server) Now() time.Time { return time.Unix(0, s.unixNanos.Load()) }

// Advance moves the Server's clock. As on Redis, a key lasts through the
// millisecond of its expiry, so go past that to see it gone.
func (s *Server) Advance(d time.Duration) { s.unixNanos.Add(int64(d)) }
