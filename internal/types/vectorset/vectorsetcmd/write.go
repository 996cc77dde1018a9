package vectorsetcmd

import (
	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/vectorset"
)

const (
	defaultBuildBreadth = 200
	// minLenToUnlock is the size from which finding neighbours takes long enough to let go of the key meanwhile.
	minLenToUnlock = 256
	// replayBytes of ordinary writes take about as long to replay as an addition to such a set.
	replayBytes = 16 << 10
)

// An addition is the arguments of VADD.
type addition struct {
	*workspace
	shape            vectorset.Shape
	name, attributes []byte
	breadth          int
}

func (a *addition) parse(c *engine.Call) error {
	a.shape, a.breadth = vectorset.Shape{Element: vector.Quantized, Links: vectorset.DefaultLinks}, defaultBuildBreadth
	i, reduced := 2, 0
	var err error
	if c.Is(i, "reduce") {
		if reduced, err = parsePositive(c, i+1, errBadVector); err != nil {
			return err
		}
		i += 2
	}
	if i, err = a.parseVector(c, i); err != nil || reduced > len(a.input) {
		return errBadVector
	}
	if a.shape.Dim = len(a.input); reduced > 0 {
		a.shape.Dim, a.shape.InputDim = reduced, len(a.input)
	}
	if i == len(c.Args) {
		return c.Command.ArityError()
	}
	a.name = c.Args[i]
	return a.parseOptions(c, i+1)
}

func (a *addition) parseOptions(c *engine.Call, i int) (err error) {
	for ; i < len(c.Args) && err == nil; i++ {
		switch hasValue := i+1 < len(c.Args); {
		case c.Is(i, "cas"): // Neighbours are always found beside other commands.
		case c.Is(i, "noquant"):
			a.shape.Element = vector.Float32
		case c.Is(i, "bin"):
			a.shape.Element = vector.Binary
		case c.Is(i, "q8"):
			a.shape.Element = vector.Quantized
		case hasValue && c.Is(i, "ef"):
			i++
			a.breadth, err = parseBreadth(c, i)
		case hasValue && c.Is(i, "m"):
			i++
			var links int64
			links, err = c.IntBetween(i, vectorset.MinLinks, vectorset.MaxLinks, engine.Error("ERR invalid M"))
			a.shape.Links = int(links)
		case hasValue && c.Is(i, "setattr"):
			i++
			if a.attributes = c.Args[i]; a.attributes == nil {
				a.attributes = []byte{}
			}
		default:
			return engine.Error("ERR invalid option after element")
		}
	}
	return err
}

// prepareFor checks the addition against a set, and readies its vector and the start of its plan.
func (a *addition) prepareFor(c *engine.Call, s *vectorset.Set) error {
	switch reduces := a.shape.InputDim > 0; {
	case a.shape.Element != s.Element:
		return engine.Error("ERR asked quantization mismatch with existing vector set")
	case a.shape.Links != s.Links:
		return engine.Error("ERR asked M value mismatch with existing vector set")
	case s.InputDim == 0 && len(a.input) != s.Dim || s.InputDim > 0 && (!reduces || a.shape.Dim != s.Dim):
		return dimensionError(len(a.input), s.Shape)
	case reduces && s.InputDim == 0:
		return engine.Error("ERR cannot add projection to existing set without projection")
	case s.Len() == vector.MaxLen:
		return engine.Error("ERR the vector set is full")
	}
	if err := a.prepare(s.Shape, s.Projection()); err != nil {
		return err
	}
	s.StartPlan(&a.plan, a.name, a.breadth)
	return c.ReserveData(s.Config().GrowthBytes() + s.GrowthBytes(a.attributes))
}

func (a *addition) create(k *engine.Key) (*vectorset.Set, error) {
	matrixBytes := 4 * a.shape.Dim * a.shape.InputDim
	if err := k.Call.ReserveData(matrixBytes + a.shape.Config().GrowthBytes()); err != nil {
		return nil, err
	}
	if err := k.Call.Reserve(matrixBytes); err != nil {
		return nil, err
	}
	projection := vectorset.NewProjection(a.shape)
	if err := a.prepare(a.shape, projection); err != nil {
		return nil, err
	}
	a.shape.StartPlan(&a.plan, a.name, a.breadth)
	return vectorset.Create(&k.Cell, a.shape, projection), nil
}

// planUnlocked finds the neighbours while others use the key. It returns the set that they are for, which the key may no longer hold.
func (a *addition) planUnlocked(c *engine.Call) (*vectorset.Set, error) {
	if !c.MayUnlock() {
		return nil, nil
	}
	s := vectorset.Of(&c.Open(1, 0).Cell)
	if s == nil || s.Len() < minLenToUnlock || !c.MayUnlock() {
		return nil, nil
	}
	if err := a.prepareFor(c, s); err != nil {
		return nil, err
	}
	if old := s.Find(a.name); old != 0 {
		a.plan.Replace(old.ID())
	}
	searcher := s.Index().Begin()
	c.Unlocked(func() {
		searcher.Plan(&a.plan, &a.vector)
		searcher.End()
	})
	return s, nil
}

func vadd(c *engine.Call) error {
	a := addition{workspace: newWorkspace()}
	defer a.release()
	if err := a.parse(c); err != nil {
		return err
	}
	planned, err := a.planUnlocked(c)
	if err != nil {
		return err
	}
	k, err := write(c)
	if err != nil {
		return err
	}
	s := vectorset.Of(&k.Cell)
	if s == nil {
		s, err = a.create(k)
	} else if s != planned {
		err = a.prepareFor(c, s)
	}
	if err != nil {
		return err
	}
	isNew := s.Put(k.Heap(), a.name, &a.vector, &a.plan, a.attributes)
	if announce(k); s.Len() >= minLenToUnlock {
		c.Engine.SlowReplayBytes.Add(replayBytes)
	}
	c.Reply.Bool(isNew)
	return nil
}

// awaitSearches lets other keys have the shard while long searches of the set come to an end.
func awaitSearches(c *engine.Call) {
	if s := vectorset.Of(&c.Open(1, 0).Cell); s != nil && s.IsHeld() && c.MayUnlock() {
		c.Unlocked(s.TakeTurn)
		s.EndTurn()
	}
}

// write opens argument 1. As in Redis, that disturbs WATCH even if nothing comes of it.
func write(c *engine.Call) (*engine.Key, error) {
	awaitSearches(c)
	k := c.Open(1, engine.ForWrite)
	k.BreakWatches()
	return k.Expect(vectorset.Type)
}

// announce raises no keyspace event, as Redis has none for vector sets.
func announce(k *engine.Key) { k.Changed(0, "") }

// change applies an edit to the element that argument 2 names, and replies whether there is one.
func change(c *engine.Call, edit func(*engine.Key, *vectorset.Set, vectorset.Element) error) error {
	k, err := write(c)
	if err != nil {
		return err
	}
	s := vectorset.Of(&k.Cell)
	e := s.Find(c.Args[2])
	if e != 0 {
		if err := edit(k, s, e); err != nil {
			return err
		}
		announce(k)
	}
	c.Reply.Bool(e != 0)
	return nil
}

func vrem(c *engine.Call) error {
	return change(c, func(k *engine.Key, s *vectorset.Set, e vectorset.Element) error {
		s.Remove(k.Heap(), e)
		return nil
	})
}

func vsetattr(c *engine.Call) error {
	return change(c, func(k *engine.Key, s *vectorset.Set, e vectorset.Element) error {
		attributes := c.Args[3]
		if growth := len(attributes) - len(e.Attributes()) + s.GrowthBytes(attributes); growth > 0 {
			if err := c.ReserveGrowth(growth + len(e.Name())); err != nil {
				return err
			}
		}
		s.SetAttributes(k.Heap(), e, attributes)
		return nil
	})
}
