package engine

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
)

// A ParcelLink is a Link that may read a large request into a mem.Parcel.
type ParcelLink interface {
	// Parcel holds the input that is being fed, or is nil.
	Parcel() *mem.Parcel
}

// NewParcel returns memory for a request that is arriving, or nil if its command would keep nothing or memory is short.
func (e *Engine) NewParcel(command []byte, bytes int) *mem.Parcel {
	cmd := e.Visible.Lookup(command)
	if cmd == nil || !cmd.Flags.Has(KeepsParcel) || e.Memory.Room(sysmem.Data) < 4*int64(bytes) {
		return nil
	}
	return e.Keyspace.Pool.NewParcel(bytes)
}

// Parcel returns the mem.Parcel that the arguments lie in, or nil.
func (c *Call) Parcel() *mem.Parcel {
	if link, ok := c.Session.Link.(ParcelLink); ok && c.Origin == FromClient {
		return link.Parcel()
	}
	return nil
}
