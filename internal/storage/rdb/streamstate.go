package rdb

import (
	"cmp"
	"slices"
)

// What follows a stream's nodes, with the first encoding that has each part. Numbers are
// lengths, an id is two numbers, a raw-id is 16 big-endian bytes and a time is 8 bytes.
//
//	state    = length last-id [19: first-id max-deleted-id added] count group... [26: idmp]
//	group    = name last-id [19: read] count pending... count consumer... [27: count raw-id...]
//	pending  = raw-id time deliveries
//	consumer = name seen-time [21: active-time] count raw-id...
//	idmp     = seconds max-size count producer... added duplicates
//	producer = name count (idempotent-id id)...
//
// The IDs that close a group are its NACK zone: the pending entries that no consumer owns.

// StreamState is all of a stream but its entries.
type StreamState struct {
	Length       uint64
	LastID       StreamID
	FirstID      StreamID
	MaxDeletedID StreamID
	EntriesAdded uint64
	Groups       []Group // with distinct names
	IDMP         IDMP
	// Uncounted is set on reading an encoding that does not record how many entries groups have read.
	Uncounted bool
}

// A Group is a consumer group.
type Group struct {
	Name        string
	LastID      StreamID
	EntriesRead int64      // -1 if unknown
	Pending     []Pending  // by ascending ID
	Consumers   []Consumer // with distinct names
	Nacked      []StreamID // exactly the pending entries with NoConsumer, in the order of their release
}

// NoConsumer is the owner of a pending entry that XNACK has released.
const NoConsumer = -1

// unclaimed is the owner of a pending entry until reading finds one.
const unclaimed = -2

// A Pending is an entry that was delivered and not acknowledged.
type Pending struct {
	ID          StreamID
	DeliveredAt int64
	Deliveries  uint64
	Consumer    int // an index into Group.Consumers, or NoConsumer
}

// A Consumer is a member of a group.
type Consumer struct {
	Name     string
	SeenAt   int64
	ActiveAt int64 // -1 for never
}

// IDMP is what makes XADD idempotent.
type IDMP struct {
	DurationSeconds, MaxSize uint64     // 0 if not recorded; written as Redis's default
	Producers                []Producer // with distinct names
	Added, Duplicates        uint64
}

// idmpDefault is Redis's default for both the duration and the size.
const idmpDefault = 100

// A Producer is a source of idempotent entries.
type Producer struct {
	Name    string
	Entries []Produced // oldest first
}

// Produced ties an idempotent ID to the entry that it created.
type Produced struct {
	IID string
	ID  StreamID
}

func (m *IDMP) limits() (seconds, size uint64) {
	return cmp.Or(m.DurationSeconds, idmpDefault), cmp.Or(m.MaxSize, idmpDefault)
}

// Encoding returns the oldest encoding that holds the state.
func (st *StreamState) Encoding() Encoding {
	if slices.ContainsFunc(st.Groups, func(g Group) bool { return len(g.Nacked) > 0 }) {
		return encStreamNacks
	}
	m := &st.IDMP
	seconds, size := m.limits()
	if seconds != idmpDefault || size != idmpDefault || len(m.Producers) > 0 || m.Added > 0 || m.Duplicates > 0 {
		return encStreamIDMP
	}
	return encStream
}

func (s *source) id() StreamID { return StreamID{s.length(), s.length()} }

// readList reads a count and then that many things.
func readList[T any](s *source, read func() T) (list []T) {
	for n := s.count(); n > 0 && s.err == nil; n-- {
		list = append(list, read())
	}
	return list
}

// readNamed is readList for things that open with a name, which must not repeat.
func readNamed[T any](s *source, what string, read func(name string) T) []T {
	seen := map[string]bool{}
	return readList(s, func() T {
		name := string(s.string())
		if seen[name] {
			s.corrupt("stream repeats " + what)
		}
		seen[name] = true
		return read(name)
	})
}

func readStreamState(s *source, enc Encoding) *StreamState {
	st := &StreamState{Length: s.length(), LastID: s.id(), Uncounted: enc < encStreamV2}
	st.EntriesAdded = st.Length
	if enc >= encStreamV2 {
		st.FirstID, st.MaxDeletedID, st.EntriesAdded = s.id(), s.id(), s.length()
	}
	st.Groups = readNamed(s, "a group", func(name string) Group { return readGroup(s, enc, name) })
	if enc >= encStreamIDMP {
		m := &st.IDMP
		m.DurationSeconds, m.MaxSize = s.length(), s.length()
		m.Producers = readNamed(s, "a producer", func(name string) Producer {
			return Producer{name, readNamed(s, "an idempotent ID", func(iid string) Produced {
				return Produced{iid, s.id()}
			})}
		})
		m.Added, m.Duplicates = s.length(), s.length()
	}
	return st
}

func readGroup(s *source, enc Encoding, name string) Group {
	g := Group{Name: name, LastID: s.id(), EntriesRead: -1}
	if enc >= encStreamV2 {
		g.EntriesRead = int64(s.length())
	}
	g.Pending = readList(s, func() Pending {
		return Pending{rawID(s.fixed(idSize)), s.int64(), s.length(), unclaimed}
	})
	// A repeated ID needs no check of its own: only the first can be claimed.
	slices.SortFunc(g.Pending, func(a, b Pending) int { return a.ID.compare(b.ID) })
	owner := 0
	g.Consumers = readNamed(s, "a consumer", func(name string) Consumer {
		c := Consumer{Name: name, SeenAt: s.int64()}
		if c.ActiveAt = c.SeenAt; enc >= encStream {
			c.ActiveAt = s.int64()
		}
		for n := s.count(); n > 0 && s.err == nil; n-- {
			g.readClaim(s, owner)
		}
		owner++
		return c
	})
	if enc >= encStreamNacks {
		g.Nacked = readList(s, func() StreamID { return g.readClaim(s, NoConsumer) })
	}
	if slices.ContainsFunc(g.Pending, func(p Pending) bool { return p.Consumer == unclaimed }) {
		s.corrupt("pending stream entry has no consumer")
	}
	return g
}

// readClaim reads the ID of a pending entry and gives the entry its owner.
func (g *Group) readClaim(s *source, owner int) StreamID {
	id := rawID(s.fixed(idSize))
	i, found := slices.BinarySearchFunc(g.Pending, id, func(p Pending, id StreamID) int { return p.ID.compare(id) })
	if found && g.Pending[i].Consumer == unclaimed {
		g.Pending[i].Consumer = owner
	} else {
		s.corrupt("claimed stream entry is not pending, or is claimed twice")
	}
	return id
}

func appendID(dst []byte, id StreamID) []byte { return appendNumber(appendNumber(dst, id.Ms), id.Seq) }

func appendRawIDs(dst []byte, ids []StreamID) []byte {
	dst = AppendLength(dst, len(ids))
	for _, id := range ids {
		dst = appendRawID(dst, id)
	}
	return dst
}

// AppendStreamState closes a stream of encoding st.Encoding(), after its nodes.
func AppendStreamState(dst []byte, st *StreamState) []byte {
	enc := st.Encoding()
	dst = appendID(appendNumber(dst, st.Length), st.LastID)
	dst = appendID(appendID(dst, st.FirstID), st.MaxDeletedID)
	dst = AppendLength(appendNumber(dst, st.EntriesAdded), len(st.Groups))
	for i := range st.Groups {
		dst = appendGroup(dst, enc, &st.Groups[i])
	}
	if enc >= encStreamIDMP {
		dst = appendIDMP(dst, &st.IDMP)
	}
	return dst
}

func appendGroup(dst []byte, enc Encoding, g *Group) []byte {
	dst = appendID(AppendString(dst, g.Name), g.LastID)
	dst = AppendLength(appendNumber(dst, uint64(g.EntriesRead)), len(g.Pending))
	owned := make([][]StreamID, len(g.Consumers))
	for i := range owned {
		owned[i] = make([]StreamID, 0, len(g.Pending)/len(owned))
	}
	for _, p := range g.Pending {
		dst = appendNumber(appendTime(appendRawID(dst, p.ID), p.DeliveredAt), p.Deliveries)
		if p.Consumer != NoConsumer {
			owned[p.Consumer] = append(owned[p.Consumer], p.ID)
		}
	}
	dst = AppendLength(dst, len(g.Consumers))
	for i, c := range g.Consumers {
		dst = appendTime(appendTime(AppendString(dst, c.Name), c.SeenAt), c.ActiveAt)
		dst = appendRawIDs(dst, owned[i])
	}
	if enc >= encStreamNacks {
		dst = appendRawIDs(dst, g.Nacked)
	}
	return dst
}

func appendIDMP(dst []byte, m *IDMP) []byte {
	seconds, size := m.limits()
	dst = AppendLength(appendNumber(appendNumber(dst, seconds), size), len(m.Producers))
	for _, p := range m.Producers {
		dst = AppendLength(AppendString(dst, p.Name), len(p.Entries))
		for _, e := range p.Entries {
			dst = appendID(AppendString(dst, e.IID), e.ID)
		}
	}
	return appendNumber(appendNumber(dst, m.Added), m.Duplicates)
}
