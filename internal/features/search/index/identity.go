package index

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A copy of each key's name would be larger than the rest of a small document. So its ID within its shard is
// the top 31 bits of the key's hash, which are enough to look it up in the keyspace's own table.
//
// Of the keys that have those bits alike, at most one goes by them. One that arrives while another is
// there is a twin, and has an odd ID that stands for its name until it leaves: one in a million keys.

type twins struct {
	ids   map[string]uint32
	names map[uint32]string
}

func plainID(hash uint64) uint32 { return uint32(hash>>32) &^ 1 }

func twinBytes(name string) int {
	const mapEntryBytes = 40
	return len(name) + 2*mapEntryBytes
}

func (t *twins) idOf(name []byte) (id uint32, isTwin bool) {
	if t != nil {
		id, isTwin = t.ids[string(name)]
	}
	return id, isTwin
}

func (t *twins) free(pool *mem.Pool) {
	if t != nil {
		for name := range t.ids {
			pool.Charge(-twinBytes(name))
		}
	}
}

func (sh *shard) idOf(name []byte, hash uint64) uint32 {
	if id, isTwin := sh.twins.idOf(name); isTwin {
		return id
	}
	return plainID(hash)
}

// enroll makes a key a twin if it must be one.
func (s *store) enroll(sh *shard, part *keyspace.Part, name []byte, hash uint64) {
	var other value.Cell
	if _, isTwin := sh.twins.idOf(name); isTwin || !s.findPlain(&other, sh, part, plainID(hash), &name) {
		return
	}
	if sh.twins == nil {
		sh.twins = &twins{map[string]uint32{}, map[uint32]string{}}
	}
	id := plainID(hash) + 1
	for _, taken := sh.twins.names[id]; taken; _, taken = sh.twins.names[id] {
		id += 2
	}
	kept := string(name)
	sh.twins.ids[kept], sh.twins.names[id] = id, kept
	s.memory.Pool.Charge(twinBytes(kept))
}

// retire returns the ID that a key had until it was deleted.
func (sh *shard) retire(name []byte, hash uint64, pool *mem.Pool) uint32 {
	id, isTwin := sh.twins.idOf(name)
	if !isTwin {
		return plainID(hash)
	}
	delete(sh.twins.ids, string(name))
	delete(sh.twins.names, id)
	pool.Charge(-twinBytes(mem.String(name)))
	return id
}

// findPlain points a cell at the key that goes by an even ID. It passes over one name, unless that is nil.
func (s *store) findPlain(cell *value.Cell, sh *shard, part *keyspace.Part, id uint32, except *[]byte) bool {
	return part != nil && part.Find(uint64(id)<<32, func(entry value.Entry) bool {
		part.Peek(cell, entry)
		name := cell.Name()
		if except != nil && bytes.Equal(name, *except) || plainID(table.Hash(name)) != id {
			return false
		}
		_, isTwin := sh.twins.idOf(name)
		return !isTwin && s.covers(cell)
	}) != 0
}

// find points a cell at the key that has an ID now.
func (s *store) find(cell *value.Cell, sh *shard, part *keyspace.Part, id uint32) bool {
	if id&1 == 0 {
		return s.findPlain(cell, sh, part, id, nil)
	}
	if part == nil || sh.twins == nil {
		return false
	}
	name := mem.StringBytes(sh.twins.names[id])
	part.Open(cell, name, table.Hash(name))
	return s.covers(cell)
}
