package dumpcmd

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

var payloads = sync.Pool{New: func() any { return new([]byte) }}

func dump(c *engine.Call) error {
	k := c.Open(1, engine.ForRead)
	if !k.Exists() {
		c.Reply.Null()
		return nil
	}
	const maxKeptBytes = 4 << 20
	size := rdb.DumpBytes(&k.Cell)
	if err := c.Reserve(size + size/4); err != nil {
		return err
	}
	payload := payloads.Get().(*[]byte)
	*payload = rdb.AppendUnlinkedDump(slices.Grow((*payload)[:0], size), &k.Cell)
	if c.Reply.Bulk(*payload); cap(*payload) <= maxKeptBytes {
		payloads.Put(payload)
	}
	return nil
}

type restoreOptions struct {
	replace, absolute      bool
	idleSeconds, frequency int64 // negative if not given
}

func parseRestore(c *engine.Call) (o restoreOptions, err error) {
	o.idleSeconds, o.frequency = -1, -1
	for i := 4; i < len(c.Args) && err == nil; i++ {
		switch hasValue := i+1 < len(c.Args); {
		case c.Is(i, "replace"):
			o.replace = true
		case c.Is(i, "absttl"):
			o.absolute = true
		case c.Is(i, "idletime") && hasValue && o.frequency < 0:
			i++
			o.idleSeconds, err = intUpTo(c, i, math.MaxInt64, "ERR Invalid IDLETIME value, must be >= 0")
		case c.Is(i, "freq") && hasValue && o.idleSeconds < 0:
			i++
			o.frequency, err = intUpTo(c, i, math.MaxUint8, "ERR Invalid FREQ value, must be >= 0 and <= 255")
		default:
			err = engine.ErrSyntax
		}
	}
	return o, err
}

func intUpTo(c *engine.Call, i int, most int64, outOfRange engine.Error) (int64, error) {
	n, err := c.Int(i)
	if err == nil && (n < 0 || n > most) {
		err = outOfRange
	}
	return n, err
}

func restore(c *engine.Call) error {
	o, err := parseRestore(c)
	if err != nil {
		return err
	}
	k := c.Open(1, engine.ForWrite)
	if k.Exists() && !o.replace {
		return engine.Error("BUSYKEY Target key name already exists.")
	}
	expireAt, err := intUpTo(c, 2, math.MaxInt64, "ERR Invalid TTL value, must be >= 0")
	if err != nil {
		return err
	}
	if expireAt != 0 && !o.absolute {
		expireAt += c.Now // As on Redis, an overflow lands in the past.
	}
	room := asides.Get().(*aside)
	defer room.release()
	loaded, err := room.load(k, c.Args[3])
	if err != nil {
		return err
	}
	if c.Reply.OK(); expireAt != 0 && c.AlreadyDue(expireAt) {
		if loaded.Delete(); k.Remove() {
			c.Effect("DEL").Bytes(k.Name())
		}
		return nil
	}
	if err := k.ReserveFor(loaded); err != nil {
		loaded.Delete()
		return err
	}
	k.MoveFrom(loaded)
	k.SetExpireAt(expireAt)
	k.SetAccess(c.Access().Restored(o.idleSeconds, int(o.frequency)))
	c.Effect("RESTORE").Bytes(k.Name()).Int(expireAt).Bytes(c.Args[3:]...).String("ABSTTL")
	k.Replaced(config.EventGeneric, "restore")
	return nil
}

// An aside is a store of its own for decoding a payload, so that a bad one leaves
// the key as it is. The store takes no memory once its cell is deleted or moved.
type aside struct {
	store value.Store
	cell  value.Cell
	dump  rdb.Dump
}

var asides = sync.Pool{New: func() any { return new(aside) }}

// release keeps neither the payload nor what it expanded to.
func (a *aside) release() {
	a.dump = rdb.Dump{}
	asides.Put(a)
}

func (a *aside) load(k *engine.Key, payload []byte) (*value.Cell, error) {
	cell := &a.cell
	a.store.Init(k.Heap(), k.Call.Engine.Keyspace.Reclaimer)
	a.store.Open(cell, nil, 0)
	v, err := a.dump.Open(payload)
	if errors.Is(err, rdb.ErrFooter) {
		return nil, engine.Error("ERR DUMP payload version or checksum are wrong")
	}
	if err == nil {
		if err := a.reserve(k.Call, v.Type, payload); err != nil {
			return nil, err
		}
	}
	// Fields that are due are loaded too, so that a replay gives the same hash.
	if err != nil || v.Load(cell, 0, 0) != nil || !cell.Exists() {
		return nil, engine.Error("ERR Bad data format")
	}
	return cell, nil
}

// reserve asks for what loading takes beyond the size of the payload, which may be compressed and packed.
func (a *aside) reserve(c *engine.Call, t value.Type, payload []byte) error {
	const (
		harmlessBytes          = 2 << 10 // even if they expand a thousandfold
		textBytes, numberBytes = 48, 24  // that an element takes beside its own
		packFactor             = 12      // by which the shortest distinct elements grow when they leave a pack
		sortFactor             = 3
	)
	if len(payload) <= harmlessBytes {
		return nil
	}
	e := a.dump.Extent()
	data := e.Bytes + e.Bytes/8 + e.Texts*textBytes + e.Numbers*numberBytes
	switch {
	case rdb.CodecOf(t).Flat:
		data = e.Bytes + e.Bytes/2
	case t == value.Stream:
		data += e.Bytes // Pending entries are plain bytes.
	case t != value.String && t != value.List && e.Texts == 1:
		data = e.Bytes * packFactor
	}
	work := e.Compressed * 5 / 2
	if t == value.ZSet {
		work += sortFactor * data
	}
	if err := c.ReserveData(max(data-len(payload), 0)); err != nil {
		return err
	}
	if err := c.Reserve(work); err != nil {
		return err
	}
	return c.ReserveData(a.dump.Unpacked())
}
