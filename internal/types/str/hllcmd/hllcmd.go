// Package hllcmd holds the HyperLogLog commands, whose values are strings.
package hllcmd

import (
	"sync"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/str"
	"github.com/redstartdb/redstart/internal/types/str/hll"
)

const (
	errNotSketch engine.Error = "WRONGTYPE Key is not a valid HyperLogLog string value."
	errCorrupt   engine.Error = "INVALIDOBJ Corrupted HLL object detected"
)

// Commands declares the family.
func Commands() []*engine.Command {
	const grows = engine.Write | engine.DenyOOM
	return []*engine.Command{{
		Name: "pfadd", Arity: -2, Flags: grows | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Insert), Run: pfadd,
		Syntax: "key [element ...]", Complexity: "O(1) for each element", Summary: "Notes elements in a sketch that counts the distinct ones.",
	}, {
		Name: "pfcount", Arity: -2, Flags: engine.ReadOnly | engine.MayReplicate, Run: pfcount,
		Keys:   engine.KeyRange(1, -1, 1, engine.RW|engine.Access),
		Syntax: "key [key ...]", Complexity: "O(N) for N keys", Summary: "Estimates how many distinct elements some sketches have seen between them.",
	}, {
		Name: "pfmerge", Arity: -2, Flags: grows, Run: pfmerge,
		Keys:   append(engine.OneKey(1, engine.RW|engine.Access|engine.Insert), engine.KeyRange(2, -1, 1, engine.RO|engine.Access)...),
		Syntax: "destkey [sourcekey ...]", Complexity: "O(N) for N keys", Summary: "Adds to a sketch all that others have seen.",
	}}
}

var emptySketch = []byte(hll.Empty)

// open returns the sketch of argument i. That of a missing key is empty, shared and sparse.
func open(c *engine.Call, i int, intent engine.Intent) (*engine.Key, []byte, error) {
	k, err := c.Open(i, intent).Expect(value.String)
	if err != nil || !k.Exists() {
		return k, emptySketch, err
	}
	sketch := str.Of(&k.Cell).Element().Text
	if !hll.Valid(sketch) {
		return nil, nil, errNotSketch
	}
	return k, sketch, nil
}

// A draft is a copy of a sketch that can grow, and is stored only if all goes well.
type draft struct{ sketch []byte }

var drafts = sync.Pool{New: func() any { return new(draft) }}

func newDraft(sketch []byte) *draft {
	d := drafts.Get().(*draft)
	d.sketch = append(d.sketch[:0], sketch...)
	return d
}

func (d *draft) store(k *engine.Key) {
	str.Of(&k.Cell).Set(d.sketch, k.ExpireAt())
	k.Changed(config.EventString, "pfadd")
}

func pfadd(c *engine.Call) error {
	k, sketch, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	var changed bool
	if hll.IsDense(sketch) {
		_, changed, err = addElements(c, str.Of(&k.Cell).Edit(0, len(sketch)))
		if changed {
			k.Changed(config.EventString, "pfadd")
		}
	} else {
		d := newDraft(sketch)
		defer drafts.Put(d)
		d.sketch, changed, err = addElements(c, d.sketch)
		if changed = changed || !k.Exists(); changed && err == nil {
			d.store(k)
		}
	}
	c.Reply.Flag(changed)
	return err
}

func addElements(c *engine.Call, sketch []byte) (_ []byte, changed bool, err error) {
	for _, element := range c.Args[2:] {
		var raised bool
		if sketch, raised, err = hll.Add(sketch, element, c.Settings.HLLSparseMaxBytes); err != nil {
			return sketch, false, errCorrupt
		}
		changed = changed || raised
	}
	return sketch, changed, nil
}

func pfcount(c *engine.Call) error {
	if len(c.Args) > 2 {
		return countUnion(c)
	}
	k, sketch, err := open(c, 1, engine.ForRead)
	if err != nil {
		return err
	}
	count, fresh := hll.Cached(sketch)
	if !k.Exists() {
		count = 0
	} else if !fresh {
		if count, err = hll.Count(sketch); err != nil {
			return errCorrupt
		}
		// The format keeps the count in the string, where GET shows it: so this is a write,
		// which a server that must change nothing on its own account does without.
		if c.Session.Replaying() || !c.Engine.ExpiryHeld() {
			k.WillChange()
			hll.SetCached(str.Of(&k.Cell).Edit(0, hll.HeaderBytes), count)
			k.Changed(0, "pfcount")
		}
	}
	c.Reply.Int64(int64(count))
	return nil
}

func countUnion(c *engine.Call) error {
	var union hll.Union
	if err := gather(c, &union); err != nil {
		return err
	}
	c.Reply.Int64(int64(union.Count()))
	return nil
}

// gather adds the sketches of all the arguments.
func gather(c *engine.Call, union *hll.Union) error {
	for i := 1; i < len(c.Args); i++ {
		k, sketch, err := open(c, i, engine.ForRead)
		if err != nil {
			return err
		}
		if k.Close(); union.Add(sketch) != nil {
			return errCorrupt
		}
	}
	return nil
}

func pfmerge(c *engine.Call) error {
	var union hll.Union
	if err := gather(c, &union); err != nil {
		return err
	}
	k, sketch, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	d := newDraft(sketch)
	defer drafts.Put(d)
	if d.sketch, err = union.Store(d.sketch, c.Settings.HLLSparseMaxBytes); err != nil {
		return errCorrupt
	}
	d.store(k)
	c.Reply.OK()
	return nil
}
