package cuckoocmd

import (
	"strings"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/cuckoo"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
)

const maxCapacity = 1 << 30

const (
	errNotFound    engine.Error = "ERR not found"
	errExists      engine.Error = "ERR item exists"
	errBadCapacity engine.Error = "Bad capacity"
	errBadPosition engine.Error = "Invalid position"
)

// create gives a missing key a filter. The journal gets its header, as the command itself may leave parameters to this server's settings.
func create(c *engine.Call, k *engine.Key, h cuckoo.Header) (f cuckoo.Filter, err error) {
	size, _ := h.Size(1) // maxCapacity is far within the limit.
	if err := c.ReserveData(size); err != nil {
		return f, err
	}
	f = cuckoo.Create(&k.Cell, h)
	header := f.DumpHeader()
	c.Effect("CF.LOADCHUNK").Bytes(k.Name()).Int(1).Bytes(header[:])
	return f, nil
}

func openMissing(c *engine.Call) (*engine.Key, error) {
	k, err := c.Write(1, cuckoo.Type)
	if err == nil && k.Exists() {
		err = errExists
	}
	return k, err
}

func parseReserve(c *engine.Call) (h cuckoo.Header, err error) {
	capacity, ok := number.ParseInt(c.Args[2])
	if !ok {
		return h, errBadCapacity
	}
	option := func(word string, n, low, high int64) int64 {
		at := sketchcmd.Find(c, 3, word)
		if at == 0 || err != nil {
			return n
		}
		if n, ok = number.ParseInt(c.Args[min(at+1, len(c.Args)-1)]); !ok {
			err = engine.Errorf("Couldn't parse %s", strings.ToUpper(word))
		} else if n < low || n > high {
			err = engine.Errorf("%s: value must be in the range [%d, %d]", strings.ToUpper(word), low, high)
		}
		return n
	}
	moves := option("maxiterations", c.Settings.CuckooMaxIterations, 1, cuckoo.MaxMoves)
	bucketSize := option("bucketsize", c.Settings.CuckooBucketSize, 1, cuckoo.MaxBucketSize)
	expansion := option("expansion", c.Settings.CuckooExpansionFactor, 0, cuckoo.MaxExpansion)
	switch {
	case err != nil:
		return h, err
	case capacity < 2*bucketSize || capacity > maxCapacity:
		return h, engine.Errorf("Capacity must be in the range [2 * BUCKETSIZE, %d]", maxCapacity)
	}
	return cuckoo.NewHeader(capacity, bucketSize, moves, expansion), nil
}

func reserve(c *engine.Call) error {
	if len(c.Args)%2 == 0 {
		return c.Command.ArityError()
	}
	h, err := parseReserve(c)
	if err != nil {
		return err
	}
	k, err := openMissing(c)
	if err != nil {
		return err
	}
	if _, err := create(c, k, h); err != nil {
		return err
	}
	sketchcmd.Changed(k)
	c.Reply.OK()
	return nil
}

func del(c *engine.Call) error {
	k := c.Open(1, engine.ForWrite)
	if k.Type() != cuckoo.Type {
		return engine.Error("Not found")
	}
	deleted := cuckoo.Of(&k.Cell).Delete(cuckoo.KeyOf(c.Args[2]), c.Reserve)
	if deleted {
		sketchcmd.Changed(k)
	}
	c.Reply.Bool(deleted)
	return nil
}

func compact(c *engine.Call) error {
	k := c.Open(1, engine.ForWrite)
	if k.Type() != cuckoo.Type {
		return engine.Error("Cuckoo filter was not found")
	}
	cuckoo.Of(&k.Cell).Compact(c.Reserve)
	sketchcmd.Changed(k)
	c.Reply.OK()
	return nil
}

// loadChunk takes the position that came with the chunk: 1 for the header, and else one more than the offset of its end.
func loadChunk(c *engine.Call) error {
	position, ok := number.ParseInt(c.Args[2])
	var k *engine.Key
	var err error
	switch {
	case !ok || position == 0:
		err = errBadPosition
	case position == 1:
		k, err = loadHeader(c, c.Args[3])
	default:
		k, err = loadSlots(c, position, c.Args[3])
	}
	if err != nil {
		return err
	}
	sketchcmd.Changed(k)
	c.Reply.OK()
	return nil
}

func loadHeader(c *engine.Call, header []byte) (*engine.Key, error) {
	k, err := openMissing(c)
	if err != nil {
		return nil, err
	}
	if len(header) != cuckoo.DumpHeaderBytes {
		return nil, engine.Error("Invalid header")
	}
	h, tables, ok := cuckoo.ParseHeader([cuckoo.DumpHeaderBytes]byte(header))
	if !ok {
		return nil, engine.Error("Couldn't create filter!")
	}
	size, _ := h.Size(tables)
	if err := c.ReserveData(size); err != nil {
		return nil, err
	}
	for f := cuckoo.Create(&k.Cell, h); f.Tables() < tables; {
		f.Grow()
	}
	return k, nil
}

func loadSlots(c *engine.Call, position int64, chunk []byte) (*engine.Key, error) {
	const errBadChunk engine.Error = "Couldn't load chunk!"
	k, err := sketchcmd.Existing(c, 1, engine.ForWrite, cuckoo.Type, errNotFound)
	if err != nil {
		return nil, err
	}
	if len(chunk) == 0 || position < 0 {
		return nil, errBadChunk
	}
	if _, fits := cuckoo.Of(&k.Cell).Chunks().Write(position-1-int64(len(chunk)), chunk); !fits {
		return nil, errBadChunk
	}
	return k, nil
}
