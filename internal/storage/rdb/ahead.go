package rdb

// A Member is an element of a collection that is kept in a hash table.
type Member struct {
	Name, Data []byte
	ExpireAt   int64
}

const (
	// cachedElements is about the largest collection whose table stays in the cache.
	cachedElements = 1 << 15
	burstLen       = 16
	// maxBurstBytes ends a burst early, as copying long elements costs more than a cache miss.
	maxBurstBytes = 4 << 10
)

// ReadAhead passes what read makes of each element of the run to add, which reports false if it has had that name before.
// Once there are many, it shows their names to prefetch first, a burst at a time.
func (v *Value) ReadAhead(read func(*Value, *Member), prefetch func(names [][]byte), add func(*Member) bool) {
	v.member = Member{}
	for range cachedElements {
		if !v.Next() {
			return
		}
		read(v, &v.member)
		if !add(&v.member) {
			v.Repeated()
		}
	}
	for b := new(burst); b.fill(v, read); {
		prefetch(b.names)
		for i := range b.members {
			if !add(&b.members[i]) {
				v.Repeated()
			}
		}
	}
}

// Repeated is Corrupt for a collection that has a member twice.
func (v *Value) Repeated() {
	if v.inPack && v.pack.bad {
		v.Corrupt("malformed packed value") // which reads as empty items
	}
	v.Corrupt("a member occurs twice")
}

// A burst holds copies of a few members.
type burst struct {
	members []Member
	names   [][]byte
	text    []byte
}

func (b *burst) fill(v *Value, read func(*Value, *Member)) bool {
	b.members, b.names, b.text = b.members[:0], b.names[:0], b.text[:0]
	for len(b.members) < burstLen && len(b.text) < maxBurstBytes && v.Next() {
		read(v, &v.member)
		m := v.member
		m.Name, m.Data = b.keep(m.Name), b.keep(m.Data)
		b.members, b.names = append(b.members, m), append(b.names, m.Name)
	}
	return len(b.members) > 0
}

func (b *burst) keep(text []byte) []byte {
	b.text = append(b.text, text...)
	return b.text[len(b.text)-len(text):]
}
