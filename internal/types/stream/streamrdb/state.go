package streamrdb

import (
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/stream"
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

// State is all of a stream but its entries.
type State struct {
	Length       uint64
	LastID       stream.ID
	FirstID      stream.ID
	MaxDeletedID stream.ID
	EntriesAdded uint64
	Groups       []Group // with distinct names
	IDMP         IDMP
	// Uncounted is set on reading an encoding that does not record how many entries groups have read.
	Uncounted bool
}

// A Group is a consumer group.
type Group struct {
	Name        string
	LastID      stream.ID
	EntriesRead int64       // -1 if unknown
	Pending     []Pending   // by ascending ID
	Consumers   []Consumer  // with distinct names
	Nacked      []stream.ID // exactly the pending entries with NoConsumer, in the order of their release
}

// NoConsumer is the owner of a pending entry that XNACK has released.
const NoConsumer = -1

// unclaimed is the owner of a pending entry until reading finds one.
const unclaimed = -2

// A Pending is an entry that was delivered and not acknowledged.
type Pending struct {
	ID          stream.ID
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
	ID  stream.ID
}

func (m *IDMP) limits() (seconds, size uint64) {
	return cmp.Or(m.DurationSeconds, idmpDefault), cmp.Or(m.MaxSize, idmpDefault)
}

// Encoding returns the oldest encoding that holds the state.
func (st *State) Encoding() rdb.Encoding {
	if slices.ContainsFunc(st.Groups, func(g Group) bool { return len(g.Nacked) > 0 }) {
		return encNacks
	}
	m := &st.IDMP
	seconds, size := m.limits()
	if seconds != idmpDefault || size != idmpDefault || len(m.Producers) > 0 || m.Added > 0 || m.Duplicates > 0 {
		return encIDMP
	}
	return encActive
}

func readID(v *rdb.Value) stream.ID { return stream.ID{Ms: v.Length(), Seq: v.Length()} }

// readList reads a count and then that many things.
func readList[T any](v *rdb.Value, read func() T) (list []T) {
	for n := v.Count(); n > 0 && v.OK(); n-- {
		list = append(list, read())
	}
	return list
}

// readNamed is readList for things that open with a name, which must not repeat.
func readNamed[T any](v *rdb.Value, what string, read func(name string) T) []T {
	seen := map[string]bool{}
	return readList(v, func() T {
		name := string(v.Text())
		if seen[name] {
			v.Corrupt("stream repeats " + what)
		}
		seen[name] = true
		return read(name)
	})
}

func readState(v *rdb.Value) *State {
	enc := v.Encoding
	st := &State{Length: v.Length(), LastID: readID(v), Uncounted: enc < encCounted}
	st.EntriesAdded = st.Length
	if enc >= encCounted {
		st.FirstID, st.MaxDeletedID, st.EntriesAdded = readID(v), readID(v), v.Length()
	}
	st.Groups = readNamed(v, "a group", func(name string) Group { return readGroup(v, name) })
	if enc >= encIDMP {
		m := &st.IDMP
		m.DurationSeconds, m.MaxSize = v.Length(), v.Length()
		m.Producers = readNamed(v, "a producer", func(name string) Producer {
			return Producer{name, readNamed(v, "an idempotent ID", func(iid string) Produced {
				return Produced{iid, readID(v)}
			})}
		})
		m.Added, m.Duplicates = v.Length(), v.Length()
	}
	return st
}

func readGroup(v *rdb.Value, name string) Group {
	enc := v.Encoding
	g := Group{Name: name, LastID: readID(v), EntriesRead: -1}
	if enc >= encCounted {
		g.EntriesRead = int64(v.Length())
	}
	g.Pending = readList(v, func() Pending {
		return Pending{rawID(v.Bytes(idSize)), v.Int64(), v.Length(), unclaimed}
	})
	// A repeated ID needs no check of its own: only the first can be claimed.
	slices.SortFunc(g.Pending, func(a, b Pending) int { return a.ID.Compare(b.ID) })
	owner := 0
	g.Consumers = readNamed(v, "a consumer", func(name string) Consumer {
		c := Consumer{Name: name, SeenAt: v.Int64()}
		if c.ActiveAt = c.SeenAt; enc >= encActive {
			c.ActiveAt = v.Int64()
		}
		for n := v.Count(); n > 0 && v.OK(); n-- {
			g.readClaim(v, owner)
		}
		owner++
		return c
	})
	if enc >= encNacks {
		g.Nacked = readList(v, func() stream.ID { return g.readClaim(v, NoConsumer) })
	}
	if slices.ContainsFunc(g.Pending, func(p Pending) bool { return p.Consumer == unclaimed }) {
		v.Corrupt("pending stream entry has no consumer")
	}
	return g
}

// readClaim reads the ID of a pending entry and gives the entry its owner.
func (g *Group) readClaim(v *rdb.Value, owner int) stream.ID {
	id := rawID(v.Bytes(idSize))
	i, found := slices.BinarySearchFunc(g.Pending, id, func(p Pending, id stream.ID) int { return p.ID.Compare(id) })
	if found && g.Pending[i].Consumer == unclaimed {
		g.Pending[i].Consumer = owner
	} else {
		v.Corrupt("claimed stream entry is not pending, or is claimed twice")
	}
	return id
}

func appendID(dst []byte, id stream.ID) []byte {
	return rdb.AppendNumber(rdb.AppendNumber(dst, id.Ms), id.Seq)
}

func appendRawIDs(dst []byte, ids []stream.ID) []byte {
	dst = rdb.AppendLength(dst, len(ids))
	for _, id := range ids {
		dst = appendRawID(dst, id)
	}
	return dst
}

// appendState closes a stream of encoding st.Encoding(), after its nodes.
func appendState(dst []byte, st *State) []byte {
	enc := st.Encoding()
	dst = appendID(rdb.AppendNumber(dst, st.Length), st.LastID)
	dst = appendID(appendID(dst, st.FirstID), st.MaxDeletedID)
	dst = rdb.AppendLength(rdb.AppendNumber(dst, st.EntriesAdded), len(st.Groups))
	for i := range st.Groups {
		dst = appendGroup(dst, enc, &st.Groups[i])
	}
	if enc >= encIDMP {
		dst = appendIDMP(dst, &st.IDMP)
	}
	return dst
}

func appendGroup(dst []byte, enc rdb.Encoding, g *Group) []byte {
	dst = appendID(rdb.AppendString(dst, g.Name), g.LastID)
	dst = rdb.AppendLength(rdb.AppendNumber(dst, uint64(g.EntriesRead)), len(g.Pending))
	owned := make([][]stream.ID, len(g.Consumers))
	for i := range owned {
		owned[i] = make([]stream.ID, 0, len(g.Pending)/len(owned))
	}
	for _, p := range g.Pending {
		dst = rdb.AppendNumber(rdb.AppendInt64(appendRawID(dst, p.ID), p.DeliveredAt), p.Deliveries)
		if p.Consumer != NoConsumer {
			owned[p.Consumer] = append(owned[p.Consumer], p.ID)
		}
	}
	dst = rdb.AppendLength(dst, len(g.Consumers))
	for i, c := range g.Consumers {
		dst = rdb.AppendInt64(rdb.AppendInt64(rdb.AppendString(dst, c.Name), c.SeenAt), c.ActiveAt)
		dst = appendRawIDs(dst, owned[i])
	}
	if enc >= encNacks {
		dst = appendRawIDs(dst, g.Nacked)
	}
	return dst
}

func appendIDMP(dst []byte, m *IDMP) []byte {
	seconds, size := m.limits()
	dst = rdb.AppendLength(rdb.AppendNumber(rdb.AppendNumber(dst, seconds), size), len(m.Producers))
	for _, p := range m.Producers {
		dst = rdb.AppendLength(rdb.AppendString(dst, p.Name), len(p.Entries))
		for _, e := range p.Entries {
			dst = appendID(rdb.AppendString(dst, e.IID), e.ID)
		}
	}
	return rdb.AppendNumber(rdb.AppendNumber(dst, m.Added), m.Duplicates)
}
