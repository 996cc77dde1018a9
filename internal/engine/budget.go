package engine

import "github.com/redstartdb/redstart/internal/base/sysmem"

// ErrOutOfMemory refuses what would take more memory than there is. Clients know Redis's text, whichever limit it is.
const ErrOutOfMemory Error = "OOM command not allowed when used memory > 'maxmemory'."

// Reserve asks for memory that the command works in, until it ends. Small amounts
// cost an addition, so a handler that cannot tell the total may ask as it goes.
func (c *Call) Reserve(bytes int) error {
	c.unreserved += bytes
	if uint(c.unreserved) < sysmem.SmallBytes {
		return nil
	}
	return c.reserveWork()
}

func (c *Call) reserveWork() error {
	bytes := c.unreserved
	c.unreserved = 0
	return c.reserve(sysmem.Brief, bytes)
}

// ReserveData asks for memory that the command will store, beyond the size of its arguments. It obeys maxmemory too.
func (c *Call) ReserveData(bytes int) error {
	if uint(bytes) < sysmem.SmallBytes {
		return nil // The check before each command bounds these.
	}
	return c.reserveData(bytes)
}

func (c *Call) reserveData(bytes int) error {
	if c.Session.Replay {
		// It fitted where it first ran, so only the last line stops it.
		return c.reserve(sysmem.Brief, bytes)
	}
	if c.farPastMaxMemory(bytes) {
		return ErrOutOfMemory
	}
	return c.reserve(sysmem.Data, bytes)
}

// farPastMaxMemory reports whether that much more data would be too much even for a moment.
// As in Redis, a command that starts below maxmemory may end above it.
func (c *Call) farPastMaxMemory(bytes int) bool {
	const minMarginBytes = 4 << 20
	limit := c.Settings.MaxMemory
	return limit > 0 && int64(bytes)-max(limit/4, minMarginBytes) > limit-c.Engine.Keyspace.Pool.Used()
}

func (c *Call) reserve(use sysmem.Use, bytes int) error {
	if !c.reservation.Grow(c.Engine.Memory, use, int64(bytes)) {
		return ErrOutOfMemory
	}
	return nil
}

// Keep asks for memory that outlives the command and is not data, such as a subscription or a user.
// Allocate it at once. There is nothing to give back.
func (c *Call) Keep(bytes int) error {
	if !c.worker.kept.Admit(c.Engine.Memory, sysmem.Lasting, int64(bytes)) {
		return ErrOutOfMemory
	}
	return nil
}

// releaseMemory ends the command's reservation.
func (c *Call) releaseMemory() {
	c.unreserved = 0
	if c.reservation.Held() {
		c.reservation.Release()
	}
}
