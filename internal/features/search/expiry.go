package search

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// What has expired may stay in the keyspace for a while, and on a replica until
// its primary says otherwise. A query hides it from the index, and deletes nothing.

// A deadline is when a document must be read again. The zero one is never.
type deadline struct {
	at int64
	// hides says that the document lacks something that had expired.
	hides bool
}

const farFuture = 1 << 61

func deadlineIn(cell *value.Cell) deadline {
	if !cell.MayExpire() {
		return deadline{}
	}
	return deadline{at: max(min(cell.Deadline(), farFuture), 1)}
}

func (b *block) deadlineOf(low uint16) deadline {
	if b.deadlines.len == 0 {
		return deadline{}
	}
	code := b.deadlines.At(low)
	return deadline{int64(code >> 1), code&1 != 0}
}

func (b *block) setDeadline(heap *mem.Heap, low uint16, d deadline) {
	if d.at != 0 {
		b.earliest = min(b.earliest, d.at)
	} else if b.deadlines.len == 0 {
		return
	}
	if b.deadlines.len == 0 {
		b.deadlines.grow(heap, b.fingerprints.len)
	}
	code := uint64(d.at) << 1
	if d.hides {
		code++
	}
	b.deadlines.set(heap, low, code)
}

// hideExpired makes the index show the keys as they are at a time.
func (x *Index) hideExpired(now int64) {
	clockWentBack := now < x.hiddenAt
	x.hiddenAt = min(x.hiddenAt, now)
	for b := range x.places {
		if b.earliest >= now && !clockWentBack {
			continue
		}
		b.earliest = keyspace.Never
		for i := range b.deadlines.len {
			if d := b.deadlineOf(uint16(i)); d.at != 0 && d.at < now || d.hides && clockWentBack {
				x.reread(b, b.first+Doc(i), now)
			} else if d.at != 0 {
				b.earliest = min(b.earliest, d.at)
			}
		}
	}
}

func (x *Index) reread(b locatedBlock, doc Doc, now int64) {
	var cell value.Cell
	x.Peek(&cell, doc)
	next, visible := int64(farFuture), false
	if at := cell.ExpireAt(); at == 0 || at >= now {
		for _, content := range hash.At(&cell, now).All {
			next, visible = earlier(earlier(next, at), content.ExpireAt()), true
		}
	}
	if visible {
		x.read(b.home, doc.id(), &cell, now, anyField)
	} else {
		x.hide(b.home, doc.id())
	}
	b.setDeadline(b.home.heap, doc.id().low(), deadline{next, true})
	x.hiddenAt = now
	x.askForUpkeep()
}

// earlier returns the earlier of a time and an expiry, which is zero for never.
func earlier(at, expireAt int64) int64 {
	if expireAt == 0 {
		return at
	}
	return min(at, expireAt)
}
