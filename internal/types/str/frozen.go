package str

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// frozen reads the text that a large string had, keeping a copy of each unread block that changes.
type frozen struct {
	large      *large
	at, length int
	old        map[int][]byte // by offset
	visit      func([]byte)
	piece      []byte // of a cold string: the expanded rest of the piece that at lies in
}

// Freeze starts reading a string that is an Object, a block at a time.
func Freeze(cell *value.Cell, visit func(block []byte)) value.Frozen {
	l := Of(cell).large()
	l.frozen = &frozen{large: l, length: l.length, old: map[int][]byte{}, visit: visit}
	return l.frozen
}

// willChange comes before the bytes in [from, to) are written.
func (l *large) willChange(from, to int) {
	if f := l.frozen; f != nil {
		for at := max(from-from%blockBytes, f.at); at < min(to, f.length); at += blockBytes {
			if f.old[at] == nil {
				f.old[at] = bytes.Clone(f.block(at))
			}
		}
	}
}

func (f *frozen) block(at int) []byte {
	if old := f.old[at]; old != nil {
		return old
	}
	return f.large.bytes()[at:min(at+blockBytes, f.length)]
}

// coldBlock returns the next block of a string that has been cold, and so unchanged, since it was frozen.
func (f *frozen) coldBlock() (block []byte) {
	if len(f.piece) == 0 {
		f.piece = f.large.cold.piece(f.at / pieceBytes).Expand()
	}
	n := min(blockBytes, len(f.piece))
	block, f.piece = f.piece[:n], f.piece[n:]
	return block
}

func (f *frozen) Step(*mem.Heap) bool {
	if f.large.isCold() {
		f.visit(f.coldBlock())
	} else {
		f.visit(f.block(f.at))
	}
	delete(f.old, f.at)
	f.at += blockBytes
	return f.at < f.length
}

func (f *frozen) Thaw(*mem.Heap) { f.large.frozen = nil }
