package engine

import (
	"context"

	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Compression decides which values are compressed.
type Compression interface {
	// Picks reports whether a compressed key that a command uses after some idle time is to be expanded for good.
	Picks(c *Call, idleSeconds int64) bool
	// Revisit follows a command, for each compressed key that it has opened and still has alone, but for packed values that were only read and not picked.
	Revisit(c *Call, cell *value.Cell, picked bool)
	// ShrinkKeys is for whoever loads or applies data, and holds no lock. It compresses values unless the budget has room for the wanted bytes.
	ShrinkKeys(ctx context.Context, wanted int64)
	// ShrinkValue is ShrinkKeys for the one value that is being loaded, between two of its elements.
	ShrinkValue(c *Call, cell *value.Cell, wanted int64)
}

type noCompression struct{}

func (noCompression) Picks(*Call, int64) bool               { return false }
func (noCompression) Revisit(*Call, *value.Cell, bool)      {}
func (noCompression) ShrinkKeys(context.Context, int64)     {}
func (noCompression) ShrinkValue(*Call, *value.Cell, int64) {}

// A command may open one key twice, so nothing moves a compressed value while it reads.
// Instead it notes the key, and Compression.Revisit gets that when the command is done.

// maxRevisits bounds the notes of one command.
const maxRevisits = 1024

type revisits struct {
	list  []revisit
	names []byte
	// The copies of values that are opened to be read lie in room, so that reading makes no garbage.
	room     []byte
	roomUsed int
}

type revisit struct {
	hash        uint64
	db, nameEnd int
	picked      bool
	copied      []byte // the value as it was opened, or nil
}

// Revisit has Compression.Revisit called for the key.
func (k *Key) Revisit() { k.noteRevisit(false, nil) }

func (k *Key) noteRevisit(picked bool, copied []byte) {
	if r := &k.Call.worker.revisits; k.Call.Origin != FromSystem && len(r.list) < maxRevisits {
		r.names = append(r.names, k.Name()...)
		r.list = append(r.list, revisit{k.Hash(), k.DB, len(r.names), picked, copied})
	}
}

// noteCompressed comes before the key's time of use is written.
func (k *Key) noteCompressed(intent Intent) {
	c := k.Call
	picked := intent&Touch != 0 && !c.Session.NoTouch && c.Engine.Compression.Picks(c, c.worker.access.LeastIdleOf(k.Access()))
	if intent == ForRead {
		k.noteRevisit(picked, c.worker.revisits.read(&k.Cell))
	} else if intent != 0 {
		k.noteRevisit(picked, nil)
	}
}

func (r *revisits) read(cell *value.Cell) (copied []byte) {
	const roomBytes = 96 << 10
	if r.room == nil {
		r.room = make([]byte, roomBytes)
	}
	copied = cell.ReadIn(r.room[r.roomUsed:])
	r.roomUsed += len(copied)
	return copied
}

// reserveCopy asks for the memory that a compressed value is read in. A command may hold any number of those.
func (k *Key) reserveCopy() error {
	if k.Call.Session.Replaying() {
		return nil
	}
	return k.Call.Reserve(k.CopyBytes())
}

func (w *worker) revisit(c *Call) {
	r, cell, start := &w.revisits, &w.peeked, 0
	for _, key := range r.list {
		onlyRead := key.copied != nil && !key.picked && !c.changed
		if id := keyspace.ShardOf(key.hash); !onlyRead && w.owns(id) && !w.sharing() {
			w.space.PartOrVacant(key.db, id).Open(cell, r.names[start:key.nameEnd], key.hash)
			if !c.changed {
				cell.Recall(key.copied)
			}
			if cell.Exists() {
				w.engine.Compression.Revisit(c, cell, key.picked)
			}
		}
		start = key.nameEnd
	}
	*cell = value.Cell{}
	if clear(r.list); w.depth == 1 { // An outer command may have bytes there.
		r.roomUsed = 0
		for _, k := range w.keys[:w.open] {
			k.Recall(nil) // Else the worker would keep the copies of a command on many keys.
		}
	}
	if r.list, r.names = r.list[:0], r.names[:0]; cap(r.names) > value.MaxPackedBytes {
		r.names = nil
	}
}
