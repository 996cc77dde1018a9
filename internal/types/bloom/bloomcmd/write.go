package bloomcmd

import (
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/bloom"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
)

const maxCapacity, maxExpansion = 1 << 30, 32768

const (
	errNotFound   engine.Error = "ERR not found"
	errFull       engine.Error = "ERR non scaling filter is full"
	errCannotGrow engine.Error = "ERR problem inserting into filter"
	errBadData    engine.Error = "ERR received bad data"
)

func defaults(c *engine.Call) bloom.Params {
	s := c.Settings
	return bloom.Params{Capacity: s.BloomInitialSize, Expansion: s.BloomExpansionFactor, ErrorRate: float64(s.BloomErrorRate)}
}

// create gives a missing key a filter, if there is memory for that many items too.
// The journal gets its header, as the command itself may leave parameters to this server's settings.
func create(c *engine.Call, k *engine.Key, p bloom.Params, items int) error {
	p.ErrorRate = min(p.ErrorRate, config.MaxErrorRate)
	l, ok := p.FirstLayer()
	if !ok {
		return engine.Error("ERR could not create filter")
	}
	if err := c.ReserveData(l.Size() + l.Growth(items)); err != nil {
		return err
	}
	f := bloom.Of(&k.Cell)
	f.Push(l)
	if effect := c.Effect("BF.LOADCHUNK"); effect != nil {
		effect.Bytes(k.Name()).Int(1).Bytes(f.AppendHeader(make([]byte, 0, 128)))
	}
	return nil
}

func parseReserve(c *engine.Call) (p bloom.Params, err error) {
	p = defaults(c)
	var ok bool
	if p.ErrorRate, ok = number.ParseFloat(c.Args[2]); !ok {
		return p, engine.Error("ERR bad error rate")
	}
	if p.ErrorRate <= 0 || p.ErrorRate >= 1 {
		return p, engine.Error("ERR error rate must be in the range (0.000000, 1.000000)")
	}
	if p.Capacity, ok = number.ParseInt(c.Args[3]); !ok {
		return p, engine.Error("ERR bad capacity")
	}
	if p.Capacity < 1 || p.Capacity > maxCapacity {
		return p, engine.Errorf("ERR capacity must be in the range [1, %d]", maxCapacity)
	}
	p.NonScaling = sketchcmd.Find(c, 4, "nonscaling") > 0
	switch at := sketchcmd.Find(c, 4, "expansion"); at {
	case 0:
		return p, nil
	case len(c.Args) - 1:
		return p, engine.Error("ERR no expansion")
	default:
		p.Expansion, ok = number.ParseInt(c.Args[at+1])
	}
	switch {
	case !ok:
		return p, engine.Error("ERR bad expansion")
	case p.NonScaling && p.Expansion != 0:
		return p, engine.Error("Nonscaling filters cannot expand")
	case p.Expansion < 0 || p.Expansion > maxExpansion:
		return p, engine.Errorf("ERR expansion must be in the range [0, %d]", maxExpansion)
	}
	return p, nil
}

func reserve(c *engine.Call) error {
	if len(c.Args) > 7 {
		return c.Command.ArityError()
	}
	p, err := parseReserve(c)
	if err != nil {
		return err
	}
	k, err := c.Write(1, bloom.Type)
	if err != nil {
		return err
	}
	if k.Exists() {
		return engine.Error("ERR item exists")
	}
	if err := create(c, k, p, 0); err != nil {
		return err
	}
	sketchcmd.Changed(k)
	c.Reply.OK()
	return nil
}

// openToAdd returns a key whose filter has the memory for the items. A missing one is created, unless p is nil.
func openToAdd(c *engine.Call, p *bloom.Params, items [][]byte) (*engine.Key, error) {
	k, err := c.Write(1, bloom.Type)
	switch {
	case err != nil:
		return nil, err
	case k.Exists():
		return k, reserveGrowth(c, bloom.Of(&k.Cell), items)
	case p == nil:
		return nil, errNotFound
	}
	if err := create(c, k, *p, len(items)); err != nil {
		return nil, err
	}
	c.Effect("BF.MADD").Bytes(k.Name()).Bytes(items...)
	return k, nil
}

func reserveGrowth(c *engine.Call, f bloom.Filter, items [][]byte) error {
	last := f.Last()
	if last.Room() >= uint64(len(items)) || !last.Scales() {
		return nil
	}
	fresh := 0
	for _, item := range items {
		if !f.Has(item) {
			fresh++
		}
	}
	return c.ReserveData(last.Growth(fresh))
}

var failures = [...]engine.Error{bloom.Full: errFull, bloom.CannotGrow: errCannotGrow}

func add(c *engine.Call) error {
	p := defaults(c)
	k, err := openToAdd(c, &p, c.Args[2:])
	if err != nil {
		return err
	}
	f := bloom.Of(&k.Cell)
	outcome := f.Add(c.Args[2])
	if outcome == bloom.Added {
		sketchcmd.Changed(k)
	} else if outcome != bloom.Present && !c.Session.Replaying() { // Redis sends its replicas these failures too.
		return failures[outcome]
	}
	c.Reply.Bool(outcome == bloom.Added)
	return nil
}

func madd(c *engine.Call) error {
	p := defaults(c)
	return addAll(c, &p, c.Args[2:])
}

// addAll ends its reply early, with an error, when the filter is full.
func addAll(c *engine.Call, p *bloom.Params, items [][]byte) error {
	k, err := openToAdd(c, p, items)
	if err != nil {
		return err
	}
	f, start, replied, changed := bloom.Of(&k.Cell), c.Reply.Mark(), 0, false
	c.Reply.Array(len(items))
	for outcome := bloom.Added; replied < len(items) && outcome != bloom.Full; replied++ {
		if ahead := replied + sketchcmd.Ahead; ahead < len(items) {
			f.PrefetchAdd(items[ahead])
		}
		outcome = f.Add(items[replied])
		changed = changed || outcome == bloom.Added
		if failure := failures[outcome]; failure != "" {
			c.Reply.Error(string(failure))
		} else {
			c.Reply.Bool(outcome == bloom.Added)
		}
	}
	c.Reply.Recount(start, len(items), replied)
	if changed {
		sketchcmd.Changed(k)
	}
	return nil
}

func insert(c *engine.Call) error {
	p := defaults(c)
	creation := &p
	for i := 2; i < len(c.Args); i++ {
		var err error
		switch word := c.Args[i]; sketchcmd.Letter(word, 0) {
		case 'i':
			if items := c.Args[i+1:]; len(items) > 0 {
				return addAll(c, creation, items)
			}
		case 'n':
			if sketchcmd.Letter(word, 2) == 'c' {
				creation = nil
			} else {
				p.NonScaling = true
			}
		case 'c', 'e':
			i++
			err = parseParam(c, word, i, &p)
		default:
			err = engine.Error("Unknown argument received")
		}
		if err != nil {
			return err
		}
	}
	return c.Command.ArityError()
}

// parseParam parses argument i, which follows CAPACITY, ERROR or EXPANSION.
func parseParam(c *engine.Call, word []byte, i int, p *bloom.Params) (err error) {
	switch {
	case i == len(c.Args):
		return c.Command.ArityError()
	case sketchcmd.Letter(word, 0) == 'c':
		p.Capacity, err = c.IntBetween(i, 1, maxCapacity, engine.Error("Bad capacity"))
	case sketchcmd.Letter(word, 1) != 'r':
		p.Expansion, err = c.IntBetween(i, 0, maxExpansion, engine.Error("Bad expansion"))
	default:
		var ok bool
		if p.ErrorRate, ok = sketchcmd.Fraction(c.Args[i]); !ok {
			err = engine.Error("Bad error rate")
		}
	}
	return err
}

// loadChunk takes the iterator that came with the chunk: 1 for the header, and else one more than the offset of its end.
func loadChunk(c *engine.Call) error {
	iterator, ok := number.ParseInt(c.Args[2])
	if !ok {
		return engine.Error("ERR Second argument must be numeric")
	}
	k, err := c.Write(1, bloom.Type)
	switch chunk := c.Args[3]; {
	case err != nil:
	case k.Exists():
		err = loadBits(bloom.Of(&k.Cell), iterator, chunk)
	case iterator == 1:
		err = loadHeader(c, bloom.Of(&k.Cell), chunk)
	default:
		err = errNotFound
	}
	if err != nil {
		return err
	}
	sketchcmd.Changed(k)
	c.Reply.OK()
	return nil
}

func loadHeader(c *engine.Call, f bloom.Filter, header []byte) error {
	if err := c.Reserve(3 * len(header)); err != nil {
		return err
	}
	layers, size := bloom.ParseHeader(header)
	if layers == nil {
		return errBadData
	}
	if err := c.ReserveData(size); err != nil {
		return err
	}
	for _, l := range layers {
		f.Push(l)
	}
	return nil
}

func loadBits(f bloom.Filter, iterator int64, chunk []byte) error {
	if iterator <= 0 || iterator < int64(len(chunk)) {
		return errBadData
	}
	switch found, fits := f.Chunks().Write(iterator-1-int64(len(chunk)), chunk); {
	case !found:
		return engine.Error("ERR invalid offset - no link found")
	case !fits:
		return engine.Error("ERR invalid chunk - Too big for current filter")
	}
	return nil
}
