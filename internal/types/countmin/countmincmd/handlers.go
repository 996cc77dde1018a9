package countmincmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/countmin"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
)

const errBadSize engine.Error = "CMS: invalid init arguments"

func open(c *engine.Call, i int, intent engine.Intent) (k *engine.Key, s countmin.Sketch, err error) {
	k, err = sketchcmd.Existing(c, i, intent, countmin.Type, engine.Error("CMS: key does not exist"))
	if err == nil {
		s = countmin.Of(&k.Cell)
	}
	return k, s, err
}

func parseDimensions(c *engine.Call) (width, depth int64, err error) {
	if width, err = c.IntBetween(2, 1, math.MaxInt64, engine.Error("CMS: invalid width")); err != nil {
		return 0, 0, err
	}
	depth, err = c.IntBetween(3, 1, math.MaxInt64, engine.Error("CMS: invalid depth"))
	return width, depth, err
}

func parseTolerances(c *engine.Call) (width, depth int64, err error) {
	excess, ok := sketchcmd.Fraction(c.Args[2])
	if !ok {
		return 0, 0, engine.Error("CMS: invalid overestimation value")
	}
	probability, ok := sketchcmd.Fraction(c.Args[3])
	if !ok {
		return 0, 0, engine.Error("CMS: invalid prob value")
	}
	// Redis works out the depth in single precision, and sketches merge only if they agree on it.
	log := func(f float32) float32 { return float32(math.Log10(float64(f))) }
	columns, rows := math.Ceil(2/excess), math.Ceil(float64(log(float32(probability))/log(0.5)))
	if columns >= math.MaxInt64 || rows < 1 || rows >= math.MaxInt64 {
		return 0, 0, errBadSize
	}
	return int64(columns), int64(rows), nil
}

func creating(parse func(*engine.Call) (width, depth int64, err error)) engine.Handler {
	return func(c *engine.Call) error {
		k := c.Open(1, engine.ForWrite)
		if k.Exists() {
			return engine.Error("CMS: key already exists")
		}
		width, depth, err := parse(c)
		if err != nil {
			return err
		}
		h, size, ok := countmin.NewHeader(uint64(width), uint64(depth))
		switch {
		case width > math.MaxInt64/depth:
			return errBadSize
		case !ok:
			return engine.Error("CMS: Insufficient memory to create the key")
		}
		if err := c.ReserveData(size); err != nil {
			return err
		}
		countmin.Create(&k.Cell, h, size)
		c.Effect("CMS.INITBYDIM").Bytes(k.Name()).Int(width).Int(depth)
		sketchcmd.Changed(k)
		c.Reply.OK()
		return nil
	}
}

func incrBy(c *engine.Call) error {
	if len(c.Args)%2 == 1 {
		return c.Command.ArityError()
	}
	k, s, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	for i := 3; i < len(c.Args); i += 2 {
		if n, ok := number.ParseInt(c.Args[i]); !ok {
			return engine.Error("CMS: Cannot parse number")
		} else if n < 0 {
			return engine.Error("CMS: Number cannot be negative")
		}
	}
	c.Reply.Array(len(c.Args)/2 - 1)
	for i := 2; i < len(c.Args); i += 2 {
		if ahead := i + 2*sketchcmd.Ahead; ahead < len(c.Args) {
			s.Prefetch(c.Args[ahead])
		}
		n, _ := number.ParseInt(c.Args[i+1])
		if estimate := s.Add(c.Args[i], uint64(n)); estimate == countmin.MaxCount {
			c.Reply.Error("CMS: INCRBY overflow")
		} else {
			c.Reply.Int64(int64(estimate))
		}
	}
	sketchcmd.Changed(k)
	return nil
}

func query(c *engine.Call) error {
	_, s, err := open(c, 1, engine.ForRead)
	if err != nil {
		return err
	}
	items := c.Args[2:]
	c.Reply.Array(len(items))
	for i, item := range items {
		if ahead := i + sketchcmd.Ahead; ahead < len(items) {
			s.Prefetch(items[ahead])
		}
		c.Reply.Int64(int64(s.Estimate(item)))
	}
	return nil
}

// parseMerge returns the number of sources, and the index of the first weight or zero.
func parseMerge(c *engine.Call) (sources, firstWeight int, err error) {
	n, ok := number.ParseInt(c.Args[2])
	rest, word := int64(len(c.Args)-3), sketchcmd.Find(c, 3, "weights")
	switch {
	case !ok:
		return 0, 0, engine.Error("CMS: invalid numkeys")
	case n <= 0:
		return 0, 0, engine.Error("CMS: Number of keys must be positive")
	case n == rest && word == 0:
		return int(n), 0, nil
	case word == 0:
		return 0, 0, engine.Error("CMS: wrong number of keys")
	case n > rest || rest != 2*n+1 || !c.Is(3+int(n), "weights"):
		return 0, 0, engine.Error("CMS: wrong number of keys/weights")
	}
	return int(n), 4 + int(n), nil
}

func merge(c *engine.Call) error {
	k, destination, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	n, firstWeight, err := parseMerge(c)
	if err != nil {
		return err
	}
	if err := c.Reserve(n * mem.SizeOf[countmin.Source]()); err != nil {
		return err
	}
	sources := make([]countmin.Source, n)
	for i := range sources {
		source := &sources[i]
		if source.Weight = 1; firstWeight > 0 {
			source.Weight, err = c.IntBetween(firstWeight+i, math.MinInt64, math.MaxInt64, engine.Error("CMS: invalid weight value"))
		}
		if err == nil {
			_, source.Sketch, err = open(c, 3+i, engine.ForRead)
		}
		if err != nil {
			return err
		}
		if source.Grid != destination.Grid {
			return engine.Error("CMS: width/depth is not equal")
		}
	}
	if merged := destination.Merge(sources); !merged {
		return engine.Error("CMS: MERGE overflow")
	}
	sketchcmd.Changed(k)
	c.Reply.OK()
	return nil
}

func info(c *engine.Call) error {
	_, s, err := open(c, 1, engine.ForRead)
	if err != nil {
		return err
	}
	c.Reply.Map(3)
	sketchcmd.Figure(c, "width", s.Width())
	sketchcmd.Figure(c, "depth", s.Depth)
	sketchcmd.Figure(c, "count", s.Total)
	return nil
}
