package tdigestcmd

import (
	"cmp"
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
	"github.com/redstartdb/redstart/internal/types/tdigest"
)

const (
	errWrongKeyword engine.Error = "ERR T-Digest: wrong keyword"
	errOverflow     engine.Error = "ERR T-Digest: overflow detected"
)

func open(c *engine.Call, i int, intent engine.Intent) (*engine.Key, *tdigest.Digest, error) {
	k, err := sketchcmd.Existing(c, i, intent, tdigest.Type, engine.Error("ERR T-Digest: key does not exist"))
	if err != nil {
		return nil, nil, err
	}
	return k, tdigest.Of(&k.Cell), nil
}

func parseCompression(arg []byte) (int, error) {
	n, ok := number.ParseInt(arg)
	switch {
	case !ok:
		return 0, engine.Error("ERR T-Digest: error parsing compression parameter")
	case n <= 0:
		return 0, engine.Error("ERR T-Digest: compression parameter needs to be a positive integer")
	}
	return int(n), nil
}

func create(c *engine.Call) error {
	if len(c.Args) != 2 && len(c.Args) != 4 {
		return c.Command.ArityError()
	}
	k, err := c.Write(1, tdigest.Type)
	compression := 100
	switch {
	case err != nil:
	case k.Exists():
		err = engine.Error("ERR T-Digest: key already exists")
	case len(c.Args) == 2:
	case sketchcmd.Find(c, 2, "compression") == 0:
		err = errWrongKeyword
	default:
		compression, err = parseCompression(c.Args[3])
	}
	if err != nil {
		return err
	}
	if compression > tdigest.MaxCompression {
		return engine.Error("ERR T-Digest: allocation failed")
	}
	k.PutObject(tdigest.Type, tdigest.New(k.Heap(), compression))
	sketchcmd.Changed(k)
	c.Reply.OK()
	return nil
}

func reset(c *engine.Call) error {
	k, d, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	d.Reset(k.Heap())
	sketchcmd.Changed(k)
	c.Reply.OK()
	return nil
}

func parseObservation(arg []byte) (float64, error) {
	x, ok := number.ParseFloat(arg)
	switch {
	case !ok:
		return 0, engine.Error("ERR T-Digest: error parsing val parameter")
	case math.IsInf(x, 0):
		return 0, engine.Error("ERR T-Digest: val parameter needs to be a finite number")
	}
	return x, nil
}

func reserveFor(c *engine.Call, d *tdigest.Digest, values int) error {
	kept, work := d.Growth(values)
	if work == 0 {
		return nil
	}
	if err := c.ReserveData(kept); err != nil {
		return err
	}
	return c.Reserve(work)
}

func add(c *engine.Call) error {
	k, d, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	var few [8]float64
	values, err := parseAll(few[:0], c.Args[2:], parseObservation)
	if err != nil {
		return err
	}
	if int64(len(values)) > math.MaxInt64-d.Observations() {
		return errOverflow
	}
	if err := reserveFor(c, d, len(values)); err != nil {
		return err
	}
	if d.Owed && !c.Session.Replaying() {
		d.Settle(k.Heap())
		k.SideEffect("TDIGEST.CDF").Int(0) // Redis compresses for that too.
	}
	d.Owed = false
	for _, x := range values {
		d.Add(k.Heap(), x)
	}
	sketchcmd.Changed(k)
	c.Reply.OK()
	return nil
}

type mergeOptions struct {
	sources     int
	compression int // zero if not given
	override    bool
}

func parseMerge(c *engine.Call) (o mergeOptions, err error) {
	n, ok := number.ParseInt(c.Args[2])
	switch {
	case !ok:
		return o, engine.Error("ERR T-Digest: error parsing numkeys")
	case n <= 0:
		return o, engine.Error("ERR T-Digest: numkeys needs to be a positive integer")
	case n > int64(len(c.Args)-3):
		return o, c.Command.ArityError()
	}
	o.sources = int(n)
	rest := 3 + o.sources
	o.override = sketchcmd.Find(c, rest, "override") > 0
	switch at := sketchcmd.Find(c, rest, "compression"); {
	case at == len(c.Args)-1:
		err = c.Command.ArityError()
	case at > 0:
		o.compression, err = parseCompression(c.Args[at+1])
	case rest < len(c.Args) && !o.override:
		err = errWrongKeyword
	}
	return o, err
}

func merge(c *engine.Call) error {
	destination, err := c.Write(1, tdigest.Type)
	if err != nil {
		return err
	}
	o, err := parseMerge(c)
	if err != nil {
		return err
	}
	sources := make([]*engine.Key, 0, 8)
	keeps := destination.Exists() && !o.override
	if keeps {
		sources = append(sources, destination)
	}
	largest, nodes := 0, 0
	for i := range o.sources {
		k, d, err := open(c, 3+i, engine.ForRead)
		if err != nil {
			return err
		}
		sources, largest, nodes = append(sources, k), max(largest, d.Compression), nodes+d.Len()
	}
	if keeps {
		d := tdigest.Of(&destination.Cell)
		largest, nodes = d.Compression, nodes+d.Len()
	}
	compression := cmp.Or(o.compression, largest)
	if compression > tdigest.MaxCompression {
		return engine.Error("ERR T-Digest: allocation of destination digest failed")
	}
	if err := c.ReserveData(tdigest.WorkBytes(min(nodes, tdigest.Capacity(compression)))); err != nil {
		return err
	}
	merged, err := combine(destination.Heap(), compression, sources)
	if err != nil {
		return err
	}
	destination.PutObject(tdigest.Type, merged)
	destination.SetExpireAt(0)
	destination.Replaced(0, "")
	c.Reply.OK()
	return nil
}

func combine(heap *mem.Heap, compression int, sources []*engine.Key) (*tdigest.Digest, error) {
	merged := tdigest.New(heap, compression)
	for _, k := range sources {
		d := tdigest.Of(&k.Cell)
		e, err := view(k, d)
		if err == nil {
			if fits := merged.Absorb(heap, d, e.Centroids); !fits {
				err = errOverflow
			}
		}
		if err != nil {
			merged.Free(heap)
			return nil, err
		}
	}
	return merged, nil
}
