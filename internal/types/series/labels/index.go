package labels

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// An Index lists the keys of one database under their labels. Keys are added and removed with their shards owned.
// Its own lock is held only to change or copy lists, and nobody waits for a shard meanwhile.
//
// A query sees one moment if it locks the shards that a Finding names, and the index is then still Settled.
// Those include the shards that have changed the index lately, as a transaction there may be half done.
type Index struct {
	mu       sync.Mutex
	lists    map[label]*list // the zero label has every key
	version  uint64
	changed  keyspace.ShardSet // since the index was last settled
	position uint64            // in the journal, of the changes before that
}

type label struct{ name, value string }

type list struct {
	label
	members []member
}

// A member of a list, and a place of a Listing, each say where the other is.
type member struct {
	*Listing
	place int
}

type place struct {
	*list
	member int
}

// A Listing is a key in an Index. Its exported fields never change.
type Listing struct {
	Key    string
	Labels Set
	Shard  keyspace.ShardID

	index  *Index
	places []place
}

// BytesPerLabel is about what a label takes in an Index, if half of all labels have a list to themselves.
const BytesPerLabel = 96

// Size is about the memory that the Listing takes, and zero if that is nil.
func (l *Listing) Size() int {
	if l == nil {
		return 0
	}
	return mem.SizeOf[Listing]() + len(l.Key) + len(l.places)*BytesPerLabel
}

// Add lists a key.
func (x *Index) Add(key []byte, labels Set) *Listing {
	l := &Listing{Key: string(key), Labels: labels, Shard: keyspace.ShardOf(table.Hash(key)), index: x, places: make([]place, 0, labels.Len()+1)}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.noteChange(l)
	if x.lists == nil {
		x.lists = map[label]*list{}
	}
	x.join(l, label{})
	for name, value := range labels.All {
		x.join(l, label{name, value})
	}
	return l
}

func (x *Index) noteChange(l *Listing) {
	x.version++
	x.changed.Add(l.Shard)
}

func (x *Index) join(l *Listing, under label) {
	to := x.lists[under]
	if to == nil {
		both := under.name + under.value // The list may outlive the key's labels.
		to = &list{label: label{both[:len(under.name)], both[len(under.name):]}}
		x.lists[to.label] = to
	}
	l.places = append(l.places, place{to, len(to.members)})
	to.members = append(to.members, member{l, len(l.places) - 1})
}

// Remove takes the key out of its Index.
func (l *Listing) Remove() {
	x := l.index
	x.mu.Lock()
	defer x.mu.Unlock()
	x.noteChange(l)
	for i := range l.places {
		from, at := l.places[i].list, l.places[i].member
		last := len(from.members) - 1
		moved := from.members[last]
		from.members[at], moved.places[moved.place].member = moved, at
		from.members[last], from.members = member{}, from.members[:last]
		if last == 0 {
			delete(x.lists, from.label)
		} else if last < cap(from.members)/4 {
			from.members = slices.Clone(from.members)
		}
	}
	if len(x.lists) == 0 {
		x.lists = nil
	}
}

// A Finding is the keys that matched a Filter.
type Finding struct {
	// Listings are in order of their keys.
	Listings []*Listing
	Shards   keyspace.ShardSet
	// Position is that in the journal which the Finding could reveal, beyond those of its Shards.
	Position uint64
	version  uint64
}

// Find returns the keys that match a Filter. Reserve is asked for the memory, and may refuse.
func (x *Index) Find(f Filter, reserve func(bytes int) error) (Finding, error) {
	matches := f.Matches
	if len(f) > fewConditions {
		m, err := newMatcher(f, reserve)
		if err != nil {
			return Finding{}, err
		}
		matches = m.matches
	}
	found, err := x.candidates(f, reserve)
	found.Listings = slices.DeleteFunc(found.Listings, func(l *Listing) bool { return !matches(l.Labels) })
	slices.SortFunc(found.Listings, func(a, b *Listing) int { return strings.Compare(a.Key, b.Key) })
	found.Listings = slices.Compact(found.Listings)
	for _, l := range found.Listings {
		found.Shards.Add(l.Shard)
	}
	return found, err
}

// candidates returns the keys that meet the narrowest of the conditions.
func (x *Index) candidates(f Filter, reserve func(bytes int) error) (Finding, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	narrowest, fewest := condition{values: []string{""}}, math.MaxInt
	for _, c := range f {
		if n := x.count(c); c.selects() && n < fewest {
			narrowest, fewest = c, n
		}
	}
	found, n := Finding{Shards: x.changed, Position: x.position, version: x.version}, x.count(narrowest)
	if err := reserve(n * mem.SizeOf[*Listing]()); err != nil {
		return found, err
	}
	found.Listings = make([]*Listing, 0, n)
	for _, value := range narrowest.values {
		for _, m := range x.members(label{narrowest.name, value}) {
			found.Listings = append(found.Listings, m.Listing)
		}
	}
	return found, nil
}

func (x *Index) count(c condition) (n int) {
	for _, value := range c.values {
		n += len(x.members(label{c.name, value}))
	}
	return n
}

func (x *Index) members(under label) []member {
	if l := x.lists[under]; l != nil {
		return l.members
	}
	return nil
}

// Settled reports whether the index is as it was for a Finding.
func (x *Index) Settled(f *Finding) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.version == f.version
}

// Settle spares later queries the shards that had changed before a Finding. The caller holds those, is
// not itself in a transaction or script, and gives a position in the journal that covers them.
func (x *Index) Settle(f *Finding, position uint64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.version == f.version {
		x.changed, x.position = keyspace.ShardSet{}, max(x.position, position)
	}
}
