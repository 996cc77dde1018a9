package hash

import (
	"bytes"
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// The names in a huge hash tend to start alike. Once it has sharingFields it looks for
// such a prefix, and leaves that out of the names that it gets from then on. A record's member is
//
//	name                      unless that starts with the mark
//	mark | rest               for the prefix and a rest that does not start with the mark
//	mark | mark | name        for any other name
//
// Its hash is always that of the name.
const (
	mark = 0xFF // which UTF-8 does not have

	// Smaller hashes are often read whole, which putting names together would slow.
	sharingFields  = 32 << 10
	minPrefixBytes = 3
	maxPrefixBytes = 128
)

func isMarked(b []byte) bool { return len(b) > 0 && b[0] == mark }

// memberFor returns the member that stands for a name, for which it may use room.
func (l *large) memberFor(name, room []byte) []byte {
	if l.Len() == sharingFields && l.prefix == nil {
		l.prefix = l.commonPrefix()
	}
	rest, shares := bytes.CutPrefix(name, l.prefix)
	switch {
	case shares && len(l.prefix) > 0 && !isMarked(rest):
		return append(append(room[:0], mark), rest...)
	case isMarked(name):
		return append(append(room[:0], mark, mark), name...)
	}
	return name
}

// split returns the two parts of the name that a member stands for.
func (l *large) split(member []byte) (prefix, rest []byte) {
	switch {
	case !isMarked(member):
		return nil, member
	case isMarked(member[1:]):
		return nil, member[2:]
	}
	return l.prefix, member[1:]
}

// name is nameOf for one who reads many.
func (l *large) name(names *dict.Speller, r dict.Record) []byte {
	member := names.Member(r)
	if !isMarked(member) {
		return member
	}
	return names.Join(l.split(member))
}

func (l *large) nameOf(r dict.Record) []byte {
	member := dict.Member(r)
	if isMarked(member) {
		return slices.Concat(l.split(member))
	}
	return member
}

func (l *large) hashOf(r dict.Record) uint64 {
	prefix, rest := l.split(dict.MemberIn(new(dict.Room), r))
	if len(prefix) == 0 {
		return dict.Hash(rest)
	}
	var room [2 * maxPrefixBytes]byte
	return dict.Hash(append(append(room[:0], prefix...), rest...))
}

func (l *large) find(hash uint64, name []byte) dict.Record {
	if len(l.prefix) == 0 && !isMarked(name) {
		return l.fields.Find(hash, name)
	}
	return l.fields.Table().Find(hash, func(r dict.Record) bool {
		prefix, rest := l.split(dict.MemberIn(new(dict.Room), r))
		return len(prefix)+len(rest) == len(name) && string(rest) == string(name[len(prefix):]) && string(prefix) == string(name[:len(prefix)])
	})
}

// commonPrefix returns what most of a sample of the names start with. It is empty, but not nil, if that is too short.
func (l *large) commonPrefix() []byte {
	const samples, most = 64, 48
	names := make([][]byte, samples)
	for i := range names {
		names[i] = l.nameOf(l.fields.Random())
	}
	slices.SortFunc(names, bytes.Compare)
	var best []byte
	for i, first := range names[:samples-most+1] {
		last, n := names[i+most-1], 0
		for n < min(len(first), len(last), maxPrefixBytes) && first[n] == last[n] {
			n++
		}
		// The first digits of a counter will change.
		if prefix := bytes.TrimRight(first[:n], "0123456789"); len(prefix) >= max(len(best), minPrefixBytes) {
			best = prefix
		}
	}
	return append([]byte{}, best...)
}
