package stream

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Pending is an entry that a group was given and has not acknowledged. The entry itself may be gone.
type Pending struct {
	ID          ID
	Owner       *Consumer // nil if released
	DeliveredAt int64     // in Unix milliseconds; zero if released
	Deliveries  uint64
}

// A delivery is a Pending as it is stored, under its ID.
type delivery struct {
	at    int64
	count uint64
	stamp uint64 // orders the deliveries of one millisecond
	owner int32
}

const noOwner = -1

// age is the delivery's key in Group.byAge. Released entries come first.
func (d *delivery) age() ID {
	if d.owner == noOwner {
		return ID{0, d.stamp}
	}
	return ID{uint64(max(d.at, 0)) + 1, d.stamp}
}

func (g *Group) view(id ID, d *delivery) Pending {
	p := Pending{ID: id, DeliveredAt: d.at, Deliveries: d.count}
	if d.owner != noOwner {
		p.Owner = g.consumers[d.owner]
	}
	return p
}

// PendingCount is the number of pending entries.
func (g *Group) PendingCount() int { return g.pending.len }

// ReleasedCount is the number of pending entries without an owner.
func (g *Group) ReleasedCount() int { return g.released }

// PendingCount is the number of pending entries that the consumer owns.
func (c *Consumer) PendingCount() int { return c.pending.len }

// PendingBounds returns the least and the greatest ID of a group that has pending entries.
func (g *Group) PendingBounds() (low, high ID) {
	return g.pending.first().key, g.pending.floor(MaxID).key
}

// Find returns a pending entry. If there is none, only the ID is set.
func (g *Group) Find(id ID) (p Pending, found bool) {
	if d := g.pending.get(id); d != nil {
		return g.view(id, d), true
	}
	return Pending{ID: id}, false
}

// Ascend yields the pending entries from an ID on: those of one owner, or all if that is nil.
// Yield may Assign an entry to the owner that it has.
func (g *Group) Ascend(owner *Consumer, low ID, yield func(Pending) bool) {
	if owner == nil {
		g.pending.ascend(low, func(it *item[delivery]) bool { return yield(g.view(it.key, &it.value)) })
		return
	}
	owner.pending.ascend(low, func(it *item[struct{}]) bool { return yield(g.view(it.key, g.pending.get(it.key))) })
}

// Ceiling returns the first pending entry from an ID on, if there is one.
func (g *Group) Ceiling(low ID) (p Pending, found bool) {
	if it := g.pending.ceiling(low); it != nil {
		return g.view(it.key, &it.value), true
	}
	return p, false
}

// After returns the first pending entry beyond an ID, if there is one.
func (g *Group) After(id ID) (p Pending, found bool) {
	if next, ok := id.Next(); ok {
		return g.Ceiling(next)
	}
	return p, false
}

// Oldest yields the pending entries, the released first and then by time of delivery.
// Few groups ever need that order, so its index is built on the first call.
func (g *Group) Oldest(heap *mem.Heap, yield func(Pending) bool) {
	if !g.aged {
		g.aged = true
		g.pending.ascend(ID{}, func(it *item[delivery]) bool {
			g.byAge.insert(heap, it.value.age(), it.key)
			return true
		})
	}
	g.byAge.ascend(ID{}, func(it *item[ID]) bool { return yield(g.view(it.value, g.pending.get(it.value))) })
}

// Released returns the pending entries without an owner, in the order of their release.
func (g *Group) Released() []ID {
	ids := make([]ID, 0, g.released)
	g.Ascend(nil, ID{}, func(p Pending) bool {
		if p.Owner == nil {
			ids = append(ids, p.ID)
		}
		return len(ids) < g.released
	})
	slices.SortFunc(ids, func(a, b ID) int { return g.pending.get(a).age().Compare(g.pending.get(b).age()) })
	return ids
}

// Assign makes an entry pending as p says, whether or not it was before.
func (g *Group) Assign(heap *mem.Heap, p Pending) {
	g.stamp++
	fresh := delivery{p.DeliveredAt, p.Deliveries, g.stamp, noOwner}
	if p.Owner != nil {
		fresh.owner = p.Owner.number
	}
	if d := g.pending.get(p.ID); d == nil {
		g.pending.insert(heap, p.ID, fresh)
		g.own(heap, fresh.owner, p.ID)
	} else {
		if d.owner != fresh.owner {
			g.disown(heap, d.owner, p.ID)
			g.own(heap, fresh.owner, p.ID)
		}
		g.byAge.remove(heap, d.age())
		*d = fresh
	}
	if g.aged {
		g.byAge.insert(heap, fresh.age(), p.ID)
	}
}

// Acknowledge ends an entry's being pending, and reports whether it was.
func (g *Group) Acknowledge(heap *mem.Heap, id ID) bool {
	d, found := g.pending.remove(heap, id)
	if found {
		g.disown(heap, d.owner, id)
		g.byAge.remove(heap, d.age())
	}
	return found
}

func (g *Group) own(heap *mem.Heap, owner int32, id ID) {
	if owner == noOwner {
		g.released++
	} else {
		g.consumers[owner].pending.insert(heap, id, struct{}{})
	}
}

func (g *Group) disown(heap *mem.Heap, owner int32, id ID) {
	if owner == noOwner {
		g.released--
	} else {
		g.consumers[owner].pending.remove(heap, id)
	}
}
