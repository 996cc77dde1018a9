package cold

import (
	"bytes"
	"math/rand/v2"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A class is the values of one type and rough length, which are taken to be alike. Times are in seconds.
type class struct {
	pool *mem.Pool

	mu         sync.Mutex
	trained    bool
	dictionary *dictionary // nil if there is none, or none would help
	ratio      float64     // that the last trial measured
	usedAt     int64

	samples *samples // while it collects them for a trial
	busy    bool     // with a trial
	era     int      // rises when the class forgets everything

	// Since the last trial:
	triedAt, rest int64
	offeredBytes  int64
	// Since the ratio was last checked:
	recentBytes, recentStored int64
}

const (
	// worthwhileRatio is the least for which values are compressed at all.
	worthwhileRatio = 1.2

	// A trial needs this much to have been offered since the last, and a rest, which doubles while trials change nothing.
	trialBytes       = 8 << 20
	minRest, maxRest = 2, 128
	// The ratio is checked after this much. If it has fallen to this share, the data has changed, and the rest is cut short.
	driftBytes, driftShare = 2 << 20, 0.8

	// forgetAfter is how long a class keeps a dictionary or samples that it has no use for.
	forgetAfter = 300
)

// offer takes note of a value. It returns a dictionary that the caller must release, or nil if none achieves the ratio.
func (c *class) offer(src []byte, ratio float64, now int64) (_ *dictionary, trained bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offeredBytes += int64(len(src))
	if !c.trained || c.offeredBytes >= trialBytes && now >= c.triedAt+c.rest {
		c.collect(now)
	}
	if c.samples != nil {
		c.samples.add(src)
	}
	c.usedAt = now
	if c.dictionary == nil || c.ratio < ratio {
		return nil, c.trained
	}
	c.dictionary.references.Add(1)
	return c.dictionary, true
}

func (c *class) collect(now int64) {
	if c.samples == nil && !c.busy {
		wanted := min(max(c.pool.Used()/dataPerSample, 2*minSampleBytes), maxSampleBytes)
		c.samples = &samples{seen: map[uint64]struct{}{}, begunAt: now, wanted: int(wanted)}
	}
}

// record notes what a value has been compressed to.
func (c *class) record(length, stored int, now int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recentBytes += int64(length)
	c.recentStored += int64(stored)
	if c.recentBytes < driftBytes {
		return
	}
	if float64(c.recentBytes) < driftShare*c.ratio*float64(c.recentStored) && now >= c.triedAt+c.rest/8 {
		c.collect(now)
	}
	c.recentBytes, c.recentStored = 0, 0
}

// isReady reports whether the class has the samples for a trial. It needs the lock.
func (c *class) isReady(now int64) bool {
	s, patience := c.samples, int64(minRest)
	if c.trained {
		patience = maxRest // What few samples give would lose to the dictionary in use.
	}
	return s != nil && (s.isFull() || s.bytes >= minSampleBytes && now >= s.begunAt+patience)
}

// try trains a dictionary if the class is ready, and takes it if it is better. It reports whether it has.
func (c *class) try(l *Library, goOn func() bool) (renewed bool) {
	c.mu.Lock()
	if !c.isReady(l.now.Load()) {
		c.mu.Unlock()
		return false
	}
	t, current, era := newTrainer(c.samples.list, goOn), c.dictionary, c.era
	c.samples, c.busy = nil, true
	c.mu.Unlock()

	fresh := t.train()
	freshRatio, ratio := t.measure(fresh), t.measure(current)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy = false; era != c.era || t.stopped {
		return false
	}
	const worthRenewing = 1.05
	renewed = freshRatio >= max(worthwhileRatio, ratio*worthRenewing) && l.add(fresh)
	if c.rest = min(max(2*c.rest, minRest), maxRest); renewed {
		c.dictionary.retire()
		c.dictionary, ratio, c.rest = fresh, freshRatio, minRest
	}
	c.trained, c.ratio, c.triedAt = true, ratio, l.now.Load()
	c.offeredBytes, c.recentBytes, c.recentStored = 0, 0, 0
	return renewed
}

// tend drops what has long been of no use.
func (c *class) tend(now int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.samples != nil && now > c.samples.begunAt+forgetAfter {
		c.samples, c.offeredBytes = nil, 0
	}
	if c.dictionary != nil && c.dictionary.blocks() == 0 && now > c.usedAt+forgetAfter {
		c.forget()
	}
}

// forget needs the lock.
func (c *class) forget() {
	c.dictionary.retire()
	c.dictionary, c.samples, c.trained, c.rest = nil, nil, false, 0
	c.era++
}

// samples are copies of values, or of a piece of a long one.
type samples struct {
	list          [][]byte
	seen          map[uint64]struct{}
	bytes, wanted int
	begunAt       int64
}

const (
	// With less data of a class, a dictionary would not earn its own size.
	minSampleBytes = 256 << 10
	maxSampleBytes = 2 << 20
	// dataPerSample keeps what samples take small beside the data.
	dataPerSample = 24
	maxSamples    = 16 << 10
	maxPieceBytes = 8 << 10
)

func (s *samples) isFull() bool { return s.bytes >= s.wanted || len(s.list) >= maxSamples }

func (s *samples) add(src []byte) {
	if s.isFull() {
		return
	}
	hash := xxh3.HashSeed(src, uint64(mem.Address(src))) // Equal values elsewhere count again, but not this one.
	if _, seen := s.seen[hash]; seen {
		return
	}
	if spare := len(src) - maxPieceBytes; spare > 0 {
		// The ends, where pages and documents are most alike, are as likely to be taken as the middle.
		start := min(max(rand.IntN(len(src)+maxPieceBytes)-maxPieceBytes, 0), spare)
		src = src[start : start+maxPieceBytes]
	}
	s.seen[hash] = struct{}{}
	s.list, s.bytes = append(s.list, bytes.Clone(src)), s.bytes+len(src)
}
