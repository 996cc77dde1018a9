package index

import (
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A generation has the keys of a shard that were changed between two of its cuts, as they were before.
// It is freed once every view is of the later cut or after it.
type generation struct {
	// until is the number of the later cut, or zero while that is to come.
	until uint64
	store value.Store
	// cells has nil for a key that there was no memory to save.
	cells   map[uint32]*value.Cell
	ids     map[string]uint32
	charged int
	freed   atomic.Bool
}

func (sh *shard) openGeneration() *generation {
	if n := len(sh.saved); n > 0 && sh.saved[n-1].until == 0 {
		return sh.saved[n-1]
	}
	return nil
}

func (s *store) save(sh *shard, k *engine.Key) {
	g := sh.openGeneration()
	if g == nil {
		g = &generation{cells: map[uint32]*value.Cell{}, ids: map[string]uint32{}}
		g.store.Init(k.Heap(), s.engine.Keyspace.Reclaimer)
		sh.saved = append(sh.saved, g)
	}
	id := sh.idOf(k.Name(), k.Hash())
	_, hasID := g.cells[id]
	if _, hasName := g.ids[string(k.Name())]; hasID || hasName {
		return
	}
	name := string(k.Name())
	var saved *value.Cell
	if size := k.ExpandedSize(); size < sysmem.SmallBytes || s.engine.Memory.Admit(sysmem.Brief, int64(size)) {
		saved = new(value.Cell)
		g.store.Open(saved, mem.StringBytes(name), k.Hash())
		saved.CopyFrom(&k.Cell)
	}
	g.cells[id], g.ids[name] = saved, id
	bytes := mem.SizeOf[value.Cell]() + twinBytes(name)
	g.charged += bytes
	k.Heap().Charge(bytes)
}

// closeGeneration returns the generation that a cut ends, if any.
func (sh *shard) closeGeneration(cut uint64) *generation {
	for len(sh.saved) > 0 && sh.saved[0].freed.Load() {
		sh.saved[0], sh.saved = nil, sh.saved[1:]
	}
	g := sh.openGeneration()
	if g != nil {
		g.until = cut
	}
	return g
}

// generationsOf returns those with what has changed since the view began, the oldest first.
func (v *View) generationsOf(sh *shard) []*generation {
	if v.nested {
		return nil
	}
	saved, cut := sh.saved, v.snapshot.cut
	for len(saved) > 0 && saved[0].until != 0 && saved[0].until <= cut {
		saved = saved[1:]
	}
	return saved
}

// savedKey returns the key that had an ID when the view began, if that has changed since. It is nil if it is lost.
func (v *View) savedKey(sh *shard, id uint32) (cell *value.Cell, changed bool) {
	for _, g := range v.generationsOf(sh) {
		if cell, changed = g.cells[id]; changed {
			break
		}
	}
	return cell, changed
}

func (g *generation) free(heap *mem.Heap) {
	g.store.Free(heap)
	heap.Charge(-g.charged)
	g.cells, g.ids = nil, nil
	g.freed.Store(true)
}
