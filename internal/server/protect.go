package server

import "time"

const protectedModeReply = "-DENIED Redis is running in protected mode because protected mode is enabled and no password is set " +
	"for the default user. In this mode connections are only accepted from the loopback interface. To serve other machines, " +
	"set requirepass, or set protected-mode to no if only trusted clients can reach this one.\r\n"

// turnAwayStranger ends a connection from another machine if anyone could use the server without a password.
func (c *conn) turnAwayStranger() {
	e := c.session.Engine
	if !e.Config.Load().ProtectedMode || !e.ACL.Default().NoPassword() || c.session.Local() {
		return
	}
	e.Counters.RejectedConnections.Add(1)
	_ = c.SetDeadline(time.Now().Add(lingerTime))
	_, _ = c.Write([]byte(protectedModeReply)) // The connection ends either way.
	c.ended = errQuit
}
