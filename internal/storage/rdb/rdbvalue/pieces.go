package rdbvalue

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/hash"
	"github.com/redstartdb/redstart/internal/types/list"
	"github.com/redstartdb/redstart/internal/types/set"
	"github.com/redstartdb/redstart/internal/types/str"
	"github.com/redstartdb/redstart/internal/types/stream"
	"github.com/redstartdb/redstart/internal/types/zset"
)

// Pieces is AppendKey a little at a time, on the terms of value.Frozen. Each Step
// adds to Buf, as may a change to the value. The caller may empty Buf whenever it owns the shard.
type Pieces struct {
	value.Frozen
	Buf []byte
}

// BeginPieces starts the record of a key that holds an Object, after what is in dst.
func BeginPieces(dst []byte, cell *value.Cell) (*Pieces, rdb.Version) {
	enc, state := encodingOf(cell)
	p, count := new(Pieces), cell.Object().Len()
	addElement := func(e value.Element) { p.Buf = appendElement(p.Buf, e) }
	switch enc {
	case rdb.EncString:
		p.Frozen = str.Freeze(cell, func(block []byte) { p.Buf = append(p.Buf, block...) })
	case rdb.EncList:
		p.Frozen = list.Freeze(cell, addElement)
	case rdb.EncSet:
		p.Frozen = set.Freeze(cell, addElement)
	case rdb.EncSortedSet:
		p.Frozen = zset.Freeze(cell, func(member []byte, score float64) { p.Buf = rdb.AppendScored(p.Buf, member, score) })
	case rdb.EncHash, rdb.EncHashTTL:
		p.Frozen = hash.Freeze(cell, func(name []byte, content hash.Content) { p.Buf = appendField(p.Buf, enc, name, content) })
	default:
		s, f := stream.Of(cell), &frozenStream{pieces: p, state: state}
		f.Frozen = s.Freeze(func(e stream.Entry) { f.node.Add(rdb.StreamID(e.ID), f.fields.Of(e)) })
		p.Frozen = f
		count, _ = s.Index()
	}
	p.Buf = appendCount(rdb.AppendKey(dst, enc, cell.Name(), cell.ExpireAt()), enc, count)
	return p, enc.Version()
}

// A frozenStream makes a node of each chunk.
type frozenStream struct {
	value.Frozen
	pieces *Pieces
	state  *rdb.StreamState
	node   rdb.StreamNode
	fields stream.Fields
}

func (f *frozenStream) Step(heap *mem.Heap) bool {
	more := f.Frozen.Step(heap)
	if f.pieces.Buf = f.node.Flush(f.pieces.Buf); !more {
		f.pieces.Buf = rdb.AppendStreamState(f.pieces.Buf, f.state)
	}
	return more
}
