package cold

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem/memtest"
)

type source func(*rand.Rand) []byte

func order(r *rand.Rand) []byte {
	return fmt.Appendf(nil, `{"order_id":%d,"status":"%s","customer":{"id":%d,"newsletter":%t},"currency":"EUR","total":%d.%02d}`,
		r.IntN(1e7), []string{"paid", "shipped", "cancelled"}[r.IntN(3)], r.IntN(1e5), r.IntN(2) == 0, r.IntN(500), r.IntN(100))
}

func logLine(r *rand.Rand) []byte {
	return fmt.Appendf(nil, "[WARN] upstream timed out (110: Connection timed out) while reading from 10.0.%d.%d, retry %d", r.IntN(256), r.IntN(256), r.IntN(5))
}

func digest(r *rand.Rand) []byte {
	return fmt.Appendf(nil, "%016x%016x%016x", r.Uint64(), r.Uint64(), r.Uint64())
}

func noise(r *rand.Rand) []byte {
	b := make([]byte, 200)
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return b
}

// A shelf stores what a Compressor makes.
type shelf struct {
	Compressor
	random *rand.Rand
	blocks []Block
}

func newShelf(t testing.TB) *shelf {
	pool, _ := memtest.New(t)
	s := &shelf{Compressor: Compressor{Library: NewLibrary(pool)}, random: rand.New(rand.NewPCG(1, 2))}
	t.Cleanup(s.Library.Close)
	return s
}

// offer returns by what factor n values shrink, having checked each.
func (s *shelf) offer(t testing.TB, n int, next source) float64 {
	before, after := 0, 0
	for range n {
		src := next(s.random)
		b := s.Compress(1, src)
		if before += len(src); b == nil {
			after += len(src)
			continue
		}
		if got := b.Expand(); !bytes.Equal(got, src) || b.Len() != len(src) {
			t.Fatalf("%q expands to %q", src, got)
		}
		s.blocks, after = append(s.blocks, bytes.Clone(b)), after+len(b)
	}
	return float64(before) / float64(after)
}

func (s *shelf) pass(seconds int64) (renewed bool) {
	s.Now += seconds
	s.Library.Tend(s.Now)
	return s.Library.Train(func() bool { return true })
}

func (s *shelf) learn(t testing.TB, next source) {
	s.offer(t, 6000, next)
	s.pass(minRest)
}

func (s *shelf) releaseAll() {
	for _, b := range s.blocks {
		b.Release()
	}
	s.blocks = nil
}

func TestWhatEachKindOfDataGains(t *testing.T) {
	for name, c := range map[string]struct {
		next         source
		least        float64
		dictionaries int64
	}{"records": {order, 3, 1}, "digests": {digest, 1.6, 1}, "noise": {noise, 1, 0}} {
		s := newShelf(t)
		s.learn(t, c.next)
		if ratio, stats := s.offer(t, 500, c.next), s.Library.Stats(); ratio < c.least || stats.Dictionaries != c.dictionaries {
			t.Errorf("%s shrink by %.2f, with %+v", name, ratio, stats)
		}
	}
}

func TestNoiseIsNotEvenTried(t *testing.T) {
	s := newShelf(t)
	s.learn(t, noise)
	s.WorkBytes, s.Sampled = 0, 0
	if s.offer(t, 100, noise); s.WorkBytes >= 100*200/8 || s.Sampled != 0 {
		t.Errorf("it has worked on %d bytes, and sampled %d values", s.WorkBytes, s.Sampled)
	}
}

func TestADictionaryIsRenewedAndThenFreed(t *testing.T) {
	s := newShelf(t)
	s.learn(t, order)
	s.offer(t, 10, order)
	old := s.blocks[0]
	for round := 0; !s.pass(1); round++ {
		if s.offer(t, 10_000, logLine); round == 10 {
			t.Fatal("the dictionary stays although the data has changed")
		}
	}
	if ratio := s.offer(t, 100, logLine); ratio < 3 || s.Library.Stats().Dictionaries != 2 || !s.IsStale(1, old) || s.IsStale(1, s.blocks[len(s.blocks)-1]) {
		t.Errorf("new data shrinks by %.2f, with %+v", ratio, s.Library.Stats())
	}
	if s.releaseAll(); s.Library.Stats().Dictionaries != 1 {
		t.Errorf("without Blocks: %+v", s.Library.Stats())
	}
	if s.pass(2 * forgetAfter); s.Library.Stats() != (Stats{}) {
		t.Errorf("long unused: %+v", s.Library.Stats())
	}
}

func TestForgettingSparesWhatBlocksNeed(t *testing.T) {
	s := newShelf(t)
	s.learn(t, order)
	s.offer(t, 1, order)
	want := s.blocks[0].Expand()
	if s.Library.Forget(); !bytes.Equal(s.blocks[0].Expand(), want) || s.offer(t, 1, order) != 1 {
		t.Error("a Block is lost, or the dictionary still in use")
	}
	if s.releaseAll(); s.Library.Stats() != (Stats{}) {
		t.Errorf("%+v", s.Library.Stats())
	}
}

func TestForgettingEndsATrial(t *testing.T) {
	s := newShelf(t)
	s.offer(t, 6000, order)
	s.Library.Tend(minRest)
	if renewed := s.Library.Train(func() bool { s.Library.Forget(); return true }); renewed {
		t.Error("a dictionary has come of forgotten samples")
	}
}

// FuzzRoundTrip repeats its input to any length, for each kind of dictionary.
func FuzzRoundTrip(f *testing.F) {
	var dictionaries []*dictionary
	for _, next := range []source{order, digest} {
		s := newShelf(f)
		s.learn(f, next)
		dictionaries = append(dictionaries, s.Library.allDictionaries()[0], s.Library.takePlain())
	}
	random := rand.New(rand.NewPCG(3, 4))
	for _, length := range []uint16{1, 2, 23, 255, 256, 257, 1023, 1024, 5000, MaxBytes} {
		for _, unit := range [][]byte{{0}, order(random), digest(random), noise(random)} {
			f.Add(unit, length)
		}
	}
	f.Fuzz(func(t *testing.T, unit []byte, length uint16) {
		if len(unit) == 0 || length == 0 {
			return
		}
		src := bytes.Repeat(unit, int(length)/len(unit)+1)[:length]
		for _, d := range dictionaries {
			e := d.takeEncoder()
			b, into := e.encode(src), bytes.Repeat([]byte{1}, len(src)+64)
			if b.ExpandInto(into); !bytes.Equal(b.Expand(), src) || !bytes.Equal(into[:length], src) || bytes.Count(into[length:], []byte{1}) != 64 {
				t.Fatalf("%d bytes do not come back, or more are written", length)
			}
			d.returnEncoder(e)
		}
	})
}
