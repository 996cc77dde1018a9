package cuckoocmd

import (
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/cuckoo"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
)

const errCannotGrow engine.Error = "ERR Insufficient memory"

// An adder runs one of the four commands that add items.
type adder struct {
	onlyNew bool

	c       *engine.Call
	key     *engine.Key
	filter  cuckoo.Filter
	created bool
	changed bool
	grown   int // bytes that are too few to have been asked for
	wasted  int // moves that found no room
}

// A command may waste baseWaste moves, and wastePerItem more for each item that it has tried. It then refuses the
// rest, as with the highest cf-max-iterations each item that finds no room takes a millisecond.
const baseWaste, wastePerItem = 1 << 20, 128

// The outcomes for an item, as CF.INSERTNX replies.
const (
	noRoom  = -1
	present = 0
	added   = 1
)

// open creates a missing filter, unless the capacity is zero.
func (a *adder) open(c *engine.Call, capacity int64) (err error) {
	a.c = c
	if a.key, err = c.Write(1, cuckoo.Type); err != nil {
		return err
	}
	s, tables := c.Settings, 1
	if a.key.Exists() {
		a.filter = cuckoo.Of(&a.key.Cell)
		tables = a.filter.Tables()
	} else if capacity == 0 {
		return errNotFound
	}
	switch {
	case tables >= s.CuckooMaxExpansions && !c.Session.Replaying():
		return engine.Error("Maximum expansions reached")
	case a.key.Exists():
		return nil
	case capacity < 2*s.CuckooBucketSize:
		return engine.Error("ERR Could not create filter")
	}
	a.filter, err = create(c, a.key, cuckoo.NewHeader(capacity, s.CuckooBucketSize, s.CuckooMaxIterations, s.CuckooExpansionFactor))
	a.created, a.changed = true, true
	return err
}

// put fails only if the filter should grow and may not. It has then changed nothing.
func (a *adder) put(item []byte) (outcome int, err error) {
	k := cuckoo.KeyOf(item)
	if a.onlyNew && a.filter.Has(k) {
		return present, nil
	}
	for !a.filter.Insert(k) {
		a.wasted += int(a.filter.Moves)
		if a.filter.Expansion == 0 {
			return noRoom, nil
		}
		if err := a.grow(); err != nil {
			return noRoom, err
		}
	}
	a.changed = true
	return added, nil
}

func (a *adder) grow() error {
	// As in Redis, a command that has begun may pass cf-max-expansions. But each table slows every insertion.
	const maxExcess = 1000
	size, ok := a.filter.Growth()
	if !ok || a.filter.Tables() >= a.c.Settings.CuckooMaxExpansions+maxExcess && !a.c.Session.Replaying() {
		return errCannotGrow
	}
	mustFinish := a.changed && a.c.Session.Replaying() // It would be replayed again, on top of its first part.
	if err := a.c.ReserveData(a.grown + size); err != nil && !mustFinish {
		return err
	}
	if a.grown += size; a.grown >= sysmem.SmallBytes {
		a.grown = 0
	}
	a.filter.Grow()
	return nil
}

// finish announces the changes, which came from the first few of the command's items.
func (a *adder) finish(done [][]byte, all bool) {
	if !a.changed {
		return
	}
	if a.created || !all {
		name := "CF.INSERT"
		if a.onlyNew {
			name = "CF.INSERTNX"
		}
		a.c.Effect(name).Bytes(a.key.Name()).String("ITEMS").Bytes(done...)
	}
	sketchcmd.Changed(a.key)
}

func (a adder) add(c *engine.Call) error {
	if err := a.open(c, c.Settings.CuckooInitialSize); err != nil {
		return err
	}
	outcome, err := a.put(c.Args[2])
	switch {
	case err != nil:
		return err
	case outcome == noRoom:
		return engine.Error("Filter is full")
	}
	a.finish(c.Args[2:], true)
	c.Reply.Bool(outcome == added)
	return nil
}

func (a adder) insert(c *engine.Call) error {
	capacity, items, err := parseInsert(c)
	if err != nil {
		return err
	}
	if err := a.open(c, capacity); err != nil {
		return err
	}
	c.Reply.Array(len(items))
	done := 0
	for ; done < len(items); done++ {
		if a.wasted > baseWaste+wastePerItem*done && !c.Session.Replaying() {
			break
		}
		if ahead := done + sketchcmd.Ahead; ahead < len(items) {
			a.filter.Prefetch(items[ahead])
		}
		outcome, err := a.put(items[done])
		if err != nil && err != errCannotGrow && !a.changed {
			return err
		}
		if err != nil {
			break
		}
		a.reply(outcome)
	}
	for range items[done:] { // A replay might find the memory, so these are kept from the journal.
		a.reply(noRoom)
	}
	a.finish(items[:done], done == len(items))
	return nil
}

func (a *adder) reply(outcome int) {
	if w := a.c.Reply; w.RESP3 && !a.onlyNew {
		w.Bool(outcome == added)
	} else {
		w.Int(outcome)
	}
}

// parseInsert returns a capacity of zero for NOCREATE.
func parseInsert(c *engine.Call) (capacity int64, items [][]byte, err error) {
	capacity, creates := c.Settings.CuckooInitialSize, true
	for i := 2; i < len(c.Args) && items == nil; i++ {
		switch sketchcmd.Letter(c.Args[i], 0) {
		case 'i':
			items = c.Args[i+1:]
		case 'n':
			creates = false
		case 'c':
			if i++; i == len(c.Args) {
				break
			}
			var ok bool
			if capacity, ok = number.ParseInt(c.Args[i]); !ok {
				return 0, nil, errBadCapacity
			}
			if (capacity < 2*c.Settings.CuckooBucketSize || capacity > maxCapacity) && !c.Session.Replaying() {
				return 0, nil, engine.Errorf("Capacity must be in the range [cf-bucket-size * 2, %d]", maxCapacity)
			}
		default:
			return 0, nil, engine.Error("Unknown argument received")
		}
	}
	if len(items) == 0 {
		return 0, nil, c.Command.ArityError()
	}
	if !creates {
		capacity = 0
	}
	return min(capacity, maxCapacity), items, nil
}
