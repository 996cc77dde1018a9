package engine

// SetRelaying says whether replicas read the journal, which must then get published messages too.
func (e *Engine) SetRelaying(on bool) { e.relaying.Store(on) }

// Relay passes a command that changes no data on to replicas, if there are any and the journal has room.
func (c *Call) Relay() {
	if c.Engine.relaying.Load() && c.AdmitEffects(c.requestBytes()) == nil {
		c.changed = true
	}
}
