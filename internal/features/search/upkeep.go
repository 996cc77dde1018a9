package search

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// stepKeys is about how many keys a build looks at under one lock.
const stepKeys = 256

// buildStep indexes the next few keys of a shard that is owned, unless there is no memory for that. It reports whether there are more.
func (x *Index) buildStep(c *engine.Call, id keyspace.ShardID) (more bool, err error) {
	part, ahead, size := c.Part(DB, id), x.cursors[id], 0
	part.Walk(&ahead, stepKeys, func(cell *value.Cell) {
		if cell.Type() == value.Hash && x.covers(cell.Name()) {
			size += x.documentBytes(cell)
		}
	})
	if size > 0 && (c.Engine.IsOverfull() || !c.Engine.Memory.Admit(sysmem.Lasting, int64(size))) {
		return true, engine.ErrOutOfMemory
	}
	part.Walk(&x.cursors[id], stepKeys, func(cell *value.Cell) {
		if cell.Type() == value.Hash && x.covers(cell.Name()) {
			x.update(cell, table.Hash(cell.Name()), false, anyField, false)
		}
	})
	x.partitions[id%partitions].settle()
	return x.cursors[id] != keyspace.EndCursor, nil
}

func (p *partition) settle() {
	p.Lock()
	defer p.Unlock()
	p.heap.Settle()
}

// documentBytes estimates what indexing a hash takes. It looks only into a large one.
func (x *Index) documentBytes(cell *value.Cell) int {
	const codeBytes, largeBytes = 8, 1 << 10
	size := codeBytes * (1 + len(x.Fields))
	for i := 0; i < len(x.Fields) && cell.Size() > largeBytes; i++ {
		size += x.Fields[i].indexedBytes(hash.At(cell, 0).Get(mem.StringBytes(x.Fields[i].Identifier)))
	}
	return size
}

// indexedBytes is the most that the dictionary and the postings take for a text of the field.
func (f *Field) indexedBytes(text []byte) int {
	const copies, tagBytes = 3, 256
	if f.Numeric {
		return 0
	}
	return copies*len(text) + tagBytes*(1+bytes.Count(text, []byte{f.Separator}))
}

// finishBuild indexes all keys that are left, with the gate held exclusively.
func (x *Index) finishBuild(c *engine.Call) error {
	for id := 0; id < keyspace.Shards && !x.ready; {
		more, err := x.buildStep(c, keyspace.ShardID(id))
		if err != nil {
			return err
		}
		if !more {
			id++
		}
	}
	x.ready = true
	return nil
}

func (x *Index) progress() float64 {
	if x.ready {
		return 1
	}
	var sum keyspace.Cursor
	for _, cursor := range x.cursors {
		sum += cursor
	}
	return min(float64(sum)/float64(keyspace.Shards*keyspace.EndCursor), 0.999)
}

// beginUpkeep returns the blocks that were not written to since the last time, and whose postings
// lag. Settling the others would be wasted unless a query comes, which then does it.
func (x *Index) beginUpkeep() (quiet []locatedBlock) {
	again := !x.sweep()
	for b := range x.places {
		if b.written {
			b.written, again = false, true
		} else if b.lagging() {
			quiet = append(quiet, b)
		}
	}
	for i := range x.partitions {
		x.partitions[i].heap.Settle()
	}
	x.needsUpkeep.Store(again || len(quiet) > 0)
	return quiet
}

func (b *block) lagging() bool {
	for i := range b.fields {
		if b.fields[i].postings.lagging() {
			return true
		}
	}
	return false
}

// settleOne brings the postings of one field of a block up to date, and reports false if all were.
func (x *Index) settleOne(b locatedBlock) bool {
	for i := range b.fields {
		if c := &b.fields[i]; c.postings.lagging() {
			c.settle(b.home.heap, x.dictionaries[i])
			return true
		}
	}
	return false
}

// sweep rids the dictionaries of unused texts, once enough writes have been made to
// pay for a pass over the columns. It reports false if it has to go on next time.
func (x *Index) sweep() (done bool) {
	const minWorthBytes = 64 << 10
	replaced, docs := 0, 0
	for i := range x.partitions {
		replaced += x.partitions[i].replaced
	}
	for b := range x.places {
		docs += b.docs
	}
	if replaced <= docs/2 {
		return true
	}
	done = true
	for field, d := range x.dictionaries {
		if d != nil && d.charged > mem.SizeOf[dictionary]()+minWorthBytes {
			done = d.sweep(x.usesOf(field)) && done
		}
	}
	for i := 0; i < partitions && done; i++ {
		x.partitions[i].replaced = 0
	}
	return done
}

// usesOf counts how often columns and notes have each code of a TAG field.
func (x *Index) usesOf(field int) []uint32 {
	uses, room := make([]uint32, len(x.dictionaries[field].byCode)), make([]uint16, blockDocs)
	for b := range x.places {
		c := &b.fields[field]
		c.tally(uses, b.live.View().LowsIn(room))
		for _, n := range c.postings.notes {
			uses[n.old]++
		}
	}
	return uses
}
