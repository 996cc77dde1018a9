package stream

import (
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Unknown stands for a count that deletions have made impossible to know, and for a time that never was.
const Unknown = -1

// A Group shares the entries of a stream among its consumers.
type Group struct {
	Name string
	// LastID is that of the last entry delivered.
	LastID ID
	// EntriesRead is the number of entries ever added up to LastID, or Unknown.
	EntriesRead int64
	// AwaitedDelivery is the time of delivery from which blocked readers count until they can claim an entry.
	// One that is delivered before it would be idle sooner. It is zero if none waits, and is not saved.
	AwaitedDelivery int64

	pending  tree[delivery]
	byAge    tree[ID] // kept from the first call of Oldest on
	aged     bool
	stamp    uint64
	released int

	byName    map[string]*Consumer
	consumers []*Consumer // by number, with nil for those vacant
	vacant    []int32
}

// A Consumer is a member of a group. Times are in Unix milliseconds.
type Consumer struct {
	Name     string
	SeenAt   int64 // when it last tried to read or claim
	ActiveAt int64 // when it last succeeded, or Unknown

	number  int32
	pending tree[struct{}]
}

func (g *Group) goBytes() int    { return mem.SizeOf[Group]() + len(g.Name) + 8*mapSlotBytes }
func (c *Consumer) goBytes() int { return mem.SizeOf[Consumer]() + len(c.Name) + mapSlotBytes }

// Group returns the group with a name, or nil. So does a nil Stream.
func (s *Stream) Group(name []byte) *Group {
	if s == nil {
		return nil
	}
	if i, found := findGroup(s.groups, name); found {
		return s.groups[i]
	}
	return nil
}

// findGroup returns where the group with a name is or belongs.
func findGroup[Name string | []byte](groups []*Group, name Name) (i int, found bool) {
	for end := len(groups); i < end; {
		switch middle := (i + end) / 2; {
		case groups[middle].Name == string(name):
			return middle, true
		case groups[middle].Name < string(name):
			i = middle + 1
		default:
			end = middle
		}
	}
	return i, false
}

// GroupCount is the number of groups.
func (s *Stream) GroupCount() int { return len(s.groups) }

// Groups returns the groups in the order of their names. The list is valid until one is added or removed.
func (s *Stream) Groups() []*Group { return s.groups }

// AddGroup adds a group with a name that no other has.
func (s *Stream) AddGroup(heap *mem.Heap, name string, lastID ID, entriesRead int64) *Group {
	g := &Group{Name: name, LastID: lastID, EntriesRead: entriesRead, byName: map[string]*Consumer{}}
	i, _ := findGroup(s.groups, name)
	s.groups = slices.Insert(s.groups, i, g)
	heap.Charge(g.goBytes())
	return g
}

// RemoveGroup removes a group with all that is in it.
func (s *Stream) RemoveGroup(heap *mem.Heap, g *Group) {
	i, _ := findGroup(s.groups, g.Name)
	s.groups = slices.Delete(s.groups, i, i+1)
	g.free(heap)
}

func (g *Group) free(heap *mem.Heap) {
	for _, c := range g.byName {
		c.pending.free(heap)
		heap.Charge(-c.goBytes())
	}
	g.pending.free(heap)
	g.byAge.free(heap)
	heap.Charge(-g.goBytes())
}

// Consumer returns the consumer with a name, or nil.
func (g *Group) Consumer(name []byte) *Consumer { return g.byName[string(name)] }

// ConsumerCount is the number of consumers.
func (g *Group) ConsumerCount() int { return len(g.byName) }

// Consumers returns the consumers in the order of their names.
func (g *Group) Consumers() []*Consumer { return g.consumersWith(0) }

// Owners is Consumers without those that have nothing pending.
func (g *Group) Owners() []*Consumer { return g.consumersWith(1) }

func (g *Group) consumersWith(leastPending int) (sorted []*Consumer) {
	for _, c := range g.consumers {
		if c != nil && c.PendingCount() >= leastPending {
			sorted = append(sorted, c)
		}
	}
	slices.SortFunc(sorted, func(a, b *Consumer) int { return strings.Compare(a.Name, b.Name) })
	return sorted
}

// AddConsumer adds a consumer with a name that no other has.
func (g *Group) AddConsumer(heap *mem.Heap, name string, now int64) *Consumer {
	c := &Consumer{Name: name, SeenAt: now, ActiveAt: Unknown, number: int32(len(g.consumers))}
	if last := len(g.vacant) - 1; last >= 0 {
		c.number, g.vacant = g.vacant[last], g.vacant[:last]
	} else {
		g.consumers = append(g.consumers, nil)
	}
	g.consumers[c.number], g.byName[name] = c, c
	heap.Charge(c.goBytes())
	return c
}

// RemoveConsumer removes a consumer and acknowledges its pending entries.
func (g *Group) RemoveConsumer(heap *mem.Heap, c *Consumer) {
	for c.pending.len > 0 {
		g.Acknowledge(heap, c.pending.first().key)
	}
	g.consumers[c.number], g.vacant = nil, append(g.vacant, c.number)
	delete(g.byName, c.Name)
	heap.Charge(-c.goBytes())
}

func (g *Group) size() int {
	size := g.goBytes() + g.pending.bytes + g.byAge.bytes
	for _, c := range g.byName {
		size += c.goBytes() + c.pending.bytes
	}
	return size
}

func (g *Group) cloneFrom(heap *mem.Heap, source *Group) {
	g.pending, g.stamp, g.released = source.pending.clone(heap), source.stamp, source.released
	g.consumers, g.vacant = make([]*Consumer, len(source.consumers)), slices.Clone(source.vacant)
	for _, original := range source.byName {
		c := *original
		c.pending = c.pending.clone(heap)
		g.consumers[c.number], g.byName[c.Name] = &c, &c
		heap.Charge(c.goBytes())
	}
}

func (g *Group) compact(step *compaction) {
	step.relocate(&g.pending.root, g.pending.height, nil)
	step.relocate(&g.byAge.root, g.byAge.height, nil)
	for _, c := range g.consumers {
		if c != nil {
			step.relocate(&c.pending.root, c.pending.height, nil)
		}
	}
}

// Unread yields the entries after the group's LastID, moving the group past each. Yield may change groups.
func (s *Stream) Unread(g *Group, yield func(Entry) bool) {
	if !g.LastID.Less(s.top) {
		return
	}
	first := s.FirstID()
	low, _ := g.LastID.Next()
	s.Ascend(low, MaxID, func(e Entry) bool {
		if !g.LastID.Less(first) && s.countsExactly(g) {
			g.EntriesRead++
		} else if s.EntriesAdded > 0 {
			g.EntriesRead = s.AddedUpTo(e.ID)
		}
		g.LastID = e.ID
		return yield(e)
	})
}

// countsExactly reports whether the group knows its place and has no deleted entry ahead.
func (s *Stream) countsExactly(g *Group) bool {
	return g.EntriesRead != Unknown && (s.MaxDeletedID.IsZero() || s.MaxDeletedID.Less(g.LastID))
}

// AddedUpTo returns how many entries were ever added up to an ID. That is Unknown but at the two ends of the stream.
func (s *Stream) AddedUpTo(id ID) int64 {
	added, first := int64(s.EntriesAdded), s.FirstID()
	switch {
	case added == 0, s.length == 0 && !s.LastID.Less(id):
		return added
	case !id.IsZero() && id.Less(s.MaxDeletedID), s.LastID.Less(id):
		return Unknown
	case id == s.LastID:
		return added
	case !s.MaxDeletedID.Less(first), first.Less(id):
		return Unknown
	case id == first:
		return added - int64(s.length) + 1
	}
	return added - int64(s.length)
}

// Lag returns how many entries a group has yet to read, if that is known.
func (s *Stream) Lag(g *Group) (lag int64, known bool) {
	first, read := s.FirstID(), g.EntriesRead
	switch {
	case s.EntriesAdded == 0 || s.length == 0:
		return 0, true
	case g.LastID.Less(first) && s.MaxDeletedID.Less(first):
		return int64(s.length), true
	case !s.countsExactly(g):
		read = s.AddedUpTo(g.LastID)
	}
	return int64(s.EntriesAdded) - read, read != Unknown
}
