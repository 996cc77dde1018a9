// Package vocabulary numbers the names that the process meets often.
//
// Small hashes and documents are mostly records, whose few names repeat from key to key and would
// be a third of their bytes. A packed value holds the number instead.
package vocabulary

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// A Vocabulary only grows, up to a fixed size, so a number needs neither lock nor reference
// count. Any name may also be stored as text, and is once the Vocabulary is full.
// Numbers never leave the process. The zero value is empty.
type Vocabulary struct {
	words [MaxWords]word
	index [2 * MaxWords]atomic.Uint32 // open-addressed; a word's number plus one

	// A candidate is the top of a name's hash, with its lead over the other names
	// of that place in the low byte. An update that is lost in a race does no harm.
	candidates [1024]atomic.Uint32

	mu  sync.Mutex // for adding
	len atomic.Int32
}

// MaxWords is above every number.
const MaxWords = 4096

const (
	minWordBytes = 2
	maxWordBytes = 31

	// One use in usesPerVote is counted, and a name needs a lead of votesToJoin.
	usesPerVote = 16
	votesToJoin = 16
)

type word struct {
	text [maxWordBytes]byte
	len  uint8
}

// Word returns the name that has a number.
func (v *Vocabulary) Word(number int) []byte {
	w := &v.words[uint(number)%MaxWords]
	return w.text[:w.len&maxWordBytes]
}

// Admits reports whether a name is of a length that can get a number.
func Admits(name []byte) bool { return len(name) >= minWordBytes && len(name) <= maxWordBytes }

// Number returns the number of a name that is about to be stored, if it has one.
// The name must be one that Admits accepts, and hash its table.Hash.
func (v *Vocabulary) Number(name []byte, hash uint64) (number int, ok bool) {
	if _, entry := v.placeOf(hash, name); entry != 0 {
		return int(entry - 1), true
	}
	if v.len.Load() < MaxWords && rand.Uint32()%usesPerVote == 0 && v.vote(hash) {
		v.add(hash, name)
	}
	return 0, false
}

// placeOf returns the place in the index that holds a name, or else one that was vacant, and what it found there.
func (v *Vocabulary) placeOf(hash uint64, name []byte) (place *atomic.Uint32, entry uint32) {
	for i := hash; ; i++ {
		place = &v.index[i%uint64(len(v.index))]
		if entry = place.Load(); entry == 0 || string(v.Word(int(entry-1))) == string(name) {
			return place, entry
		}
	}
}

// vote counts a use of a name, and reports whether that is now frequent.
func (v *Vocabulary) vote(hash uint64) bool {
	const leadMask = 0xff
	candidate := &v.candidates[hash%uint64(len(v.candidates))]
	mine, current := uint32(hash>>32)&^leadMask, candidate.Load()
	switch lead := current & leadMask; {
	case current-lead != mine && lead > 0:
		candidate.Store(current - 1)
	case lead+1 < votesToJoin:
		candidate.Store(mine + lead + 1)
	default:
		candidate.Store(0)
		return true
	}
	return false
}

func (v *Vocabulary) add(hash uint64, name []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if place, entry := v.placeOf(hash, name); entry == 0 && v.len.Load() < MaxWords {
		w := &v.words[v.len.Load()]
		w.len = uint8(copy(w.text[:], name))
		place.Store(uint32(v.len.Add(1)))
	}
}
