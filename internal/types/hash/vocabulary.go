package hash

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/table"
)

// Small hashes are mostly records, whose few field names repeat from key to key
// and would be a third of their bytes. The vocabulary numbers the names that the
// process meets often, so that a packed hash can hold the number instead.
//
// It only grows, up to a fixed size, so a number needs neither lock nor reference
// count. Any name may also be stored as text, and is once the vocabulary is full.
// Numbers never leave the process.
var vocabulary struct {
	words [maxWords]word
	index [2 * maxWords]atomic.Uint32 // open-addressed; a word's number plus one

	// A candidate is the top of a name's hash, with its lead over the other names
	// of that place in the low byte. An update that is lost in a race does no harm.
	candidates [1024]atomic.Uint32

	mu  sync.Mutex // for adding
	len atomic.Int32
}

const (
	maxWords     = 4096
	minWordBytes = 2
	maxWordBytes = 31

	// One use in usesPerVote is counted, and a name needs a lead of votesToJoin.
	usesPerVote = 16
	votesToJoin = 16
)

type word struct {
	len  uint8
	text [maxWordBytes]byte
}

func wordAt(number int) []byte {
	w := &vocabulary.words[uint(number)%maxWords]
	return w.text[:w.len&maxWordBytes]
}

// wordFor returns the number of a name that is about to be stored, if it has one.
func wordFor(name []byte) (number int, ok bool) {
	if len(name) < minWordBytes || len(name) > maxWordBytes {
		return 0, false
	}
	hash := table.Hash(name)
	if entry := placeOf(hash, name).Load(); entry != 0 {
		// The place may have been vacant, and just been given to another name.
		return int(entry - 1), string(wordAt(int(entry-1))) == string(name)
	}
	if vocabulary.len.Load() < maxWords && rand.Uint32()%usesPerVote == 0 && vote(hash) {
		addWord(hash, name)
	}
	return 0, false
}

// placeOf returns the place in the index that holds a name, or else a vacant one for it.
func placeOf(hash uint64, name []byte) *atomic.Uint32 {
	for i := hash; ; i++ {
		place := &vocabulary.index[i%uint64(len(vocabulary.index))]
		if entry := place.Load(); entry == 0 || string(wordAt(int(entry-1))) == string(name) {
			return place
		}
	}
}

// vote counts a use of a name, and reports whether that is now frequent.
func vote(hash uint64) bool {
	const leadMask = 0xff
	candidate := &vocabulary.candidates[hash%uint64(len(vocabulary.candidates))]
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

func addWord(hash uint64, name []byte) {
	vocabulary.mu.Lock()
	defer vocabulary.mu.Unlock()
	if place, number := placeOf(hash, name), vocabulary.len.Load(); place.Load() == 0 && number < maxWords {
		w := &vocabulary.words[number]
		w.len = uint8(copy(w.text[:], name))
		place.Store(uint32(vocabulary.len.Add(1)))
	}
}
