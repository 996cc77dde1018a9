package cold

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/cold/lz"
)

// A Library holds one server's dictionaries. It is safe for concurrent use.
type Library struct {
	pool *mem.Pool
	now  atomic.Int64 // in seconds, as of the last Tend
	// plain is untrained. It serves where values cannot wait for a dictionary, and is never retired.
	plain *dictionary

	classes [256 * lengthBands]atomic.Pointer[class]

	mu           sync.Mutex // It comes after a class's.
	used         []*class
	dictionaries map[*dictionary]struct{}
}

const lengthBands = 3

// NewLibrary returns a Library whose dictionaries count as data of the pool. It must be closed.
func NewLibrary(pool *mem.Pool) *Library {
	return &Library{pool: pool, dictionaries: map[*dictionary]struct{}{}}
}

// Close drops every dictionary. No Block may be used afterwards.
func (l *Library) Close() {
	for _, d := range l.allDictionaries() {
		l.remove(d)
	}
}

func (l *Library) classOf(kind uint8, length int) *class {
	const lineBytes, recordBytes = 300, 4 << 10
	i := int(kind) * lengthBands
	if length > recordBytes {
		i += 2
	} else if length > lineBytes {
		i++
	}
	if c := l.classes[i].Load(); c != nil {
		return c
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := (&class{pool: l.pool}); l.classes[i].CompareAndSwap(nil, c) {
		l.used = append(l.used, c)
	}
	return l.classes[i].Load()
}

func (l *Library) allClasses() []*class {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.used
}

func (l *Library) allDictionaries() []*dictionary {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.dictionaries))
}

// add takes a dictionary in, with a reference for its holder. It reports false if there are too many.
func (l *Library) add(d *dictionary) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.addLocked(d)
}

func (l *Library) addLocked(d *dictionary) bool {
	d.library = l
	d.references.Store(1)
	d.holders.Store(1)
	if !register(d) {
		return false
	}
	l.dictionaries[d] = struct{}{}
	l.pool.Charge(d.size)
	return true
}

func (l *Library) remove(d *dictionary) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.dictionaries, d)
	unregister(d)
	l.pool.Charge(-d.size)
}

// takePlain returns the untrained dictionary, which the caller must release, or nil.
func (l *Library) takePlain() *dictionary {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.plain == nil {
		d := &dictionary{model: lz.Untrained(nil)}
		if !l.addLocked(d) {
			return nil
		}
		l.plain = d
	}
	l.plain.references.Add(1)
	return l.plain
}

// Tend tells the Library the time, in seconds. It drops what has gone unused.
func (l *Library) Tend(now int64) {
	const encoderSeconds = 2
	if last := l.now.Swap(now); last/encoderSeconds == now/encoderSeconds {
		return
	}
	for _, c := range l.allClasses() {
		c.tend(now)
	}
	for _, d := range l.allDictionaries() {
		d.dropIdleEncoders()
	}
}

// Train holds the trials that are due, and reports whether a class has got a new dictionary. It
// calls goOn every fraction of a millisecond, and gives up if that returns false.
func (l *Library) Train(goOn func() bool) (renewed bool) {
	for _, c := range l.allClasses() {
		renewed = c.try(l, goOn) || renewed
	}
	return renewed
}

// HasTrialDue reports whether Train has work.
func (l *Library) HasTrialDue() bool {
	return slices.ContainsFunc(l.allClasses(), func(c *class) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.isReady(l.now.Load())
	})
}

// Forget drops all that has been learned from values. A dictionary goes with the last of its Blocks.
func (l *Library) Forget() {
	for _, c := range l.allClasses() {
		c.mu.Lock()
		c.forget()
		c.mu.Unlock()
	}
}

// Stats are the figures of a Library.
type Stats struct {
	Blocks, StoredBytes, ExpandedBytes int64
	Dictionaries, DictionaryBytes      int64
	// Encoders is how many are kept for further work, each with up to a megabyte of Go's heap.
	Encoders int
}

// SavedBytes is what compression saves, less what its dictionaries take.
func (s Stats) SavedBytes() int64 { return s.ExpandedBytes - s.StoredBytes - s.DictionaryBytes }

// Stats adds up the figures of the dictionaries.
func (l *Library) Stats() (s Stats) {
	for _, d := range l.allDictionaries() {
		s.Blocks += d.blocks()
		s.StoredBytes += d.storedBytes.Load()
		s.ExpandedBytes += d.expandedBytes.Load()
		if !d.isPlain() {
			s.Dictionaries++
			s.DictionaryBytes += int64(d.size)
		}
		d.mu.Lock()
		s.Encoders += len(d.encoders)
		d.mu.Unlock()
	}
	return s
}
