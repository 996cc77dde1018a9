package vfs

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
)

// AfterKill returns a copy of the file system as the next process finds it if this one
// dies now: nothing is lost, and what was not synced still is not.
func (s *Sim) AfterKill() *Sim {
	s.mu.Lock()
	defer s.mu.Unlock()
	copies := map[*node]*node{}
	copyOf := func(n *node) *node {
		if copies[n] == nil {
			copies[n] = &node{n.isDir, n.modified, slices.Clone(n.data), slices.Clone(n.durable), slices.Clone(n.pending)}
		}
		return copies[n]
	}
	after := NewSim()
	for name, n := range s.names {
		after.names[name] = copyOf(n)
	}
	for name, n := range s.durable {
		after.durable[name] = copyOf(n)
	}
	for _, c := range s.pending {
		c.node = copyOf(c.node)
		after.pending = append(after.pending, c)
	}
	return after
}

// AfterPowerCut returns a copy of the file system as it might be found if power
// failed now. The seed decides how much of what was not synced survives, and which parts.
func (s *Sim) AfterPowerCut(seed uint64) *Sim {
	s.mu.Lock()
	defer s.mu.Unlock()
	random := rand.New(rand.NewPCG(seed, 0))
	odds := []float64{0, 0.5, 0.9}[random.IntN(3)]
	survives := func() bool { return random.Float64() < odds }

	names := maps.Clone(s.durable)
	for _, c := range s.pending {
		if survives() {
			c.apply(names)
		}
	}
	after := NewSim()
	for _, name := range slices.Sorted(maps.Keys(names)) { // Parents sort first.
		if after.names[filepath.Dir(name)] != nil {
			data := names[name].tear(survives)
			after.names[name] = &node{isDir: names[name].isDir, modified: names[name].modified, data: data, durable: slices.Clone(data)}
		}
	}
	after.durable = maps.Clone(after.names)
	return after
}

// tear returns the file's contents with each sector as it was at some moment since the last sync.
func (n *node) tear(survives func() bool) []byte {
	data := slices.Clone(n.durable)
	stale := map[int64]bool{}
	for _, c := range n.pending {
		if c.data == nil && survives() {
			data = c.apply(data)
		}
		for len(c.data) > 0 {
			sector := c.offset / SectorSize
			length := min(int64(len(c.data)), SectorSize-c.offset%SectorSize)
			if stale[sector] = stale[sector] || !survives(); !stale[sector] {
				data = dataChange{c.offset, c.data[:length]}.apply(data)
			}
			c = dataChange{c.offset + length, c.data[length:]}
		}
	}
	return data
}
