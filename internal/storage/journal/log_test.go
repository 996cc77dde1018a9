package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/storage/vfs"
)

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func small(after Point) Options { return Options{After: after, SegmentBytes: 3000, ReserveBytes: 1000} }

func open(t failer, fsys vfs.FS, after Point) *Log {
	t.Helper()
	l, _, err := Open(fsys, "/", small(after))
	must(t, err)
	return l
}

// dataOf is the data of the entry with that index and term, in tests that need no other model.
func dataOf(index, term uint64) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "%d/%d ", index, term), int(1+index*37%150))
}

func readAll(t failer, l *Log, after uint64) (entries []Entry) {
	t.Helper()
	r, err := l.ReadAfter(after)
	must(t, err)
	for {
		e, err := r.Next()
		if err == io.EOF {
			must(t, r.Close())
			return entries
		}
		must(t, err)
		e.Data = slices.Clone(e.Data)
		entries = append(entries, e)
	}
}

func fill(t failer, l *Log, n int) {
	t.Helper()
	for range n {
		must(t, l.Append(Entry{Kind: Effects, Data: dataOf(l.End().Index+1, 0)}))
	}
}

func TestLogAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sim := vfs.NewSim()
		l := open(t, sim, Point{})
		points, model, snapshot := []Point{{}}, []Entry{}, uint64(0)
		index := func(t *rapid.T) uint64 { return rapid.Uint64Range(snapshot, uint64(len(model))).Draw(t, "index") }
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				from := len(model)
				for range rapid.IntRange(1, 4).Draw(t, "count") {
					end := points[len(model)]
					size := rapid.SampledFrom([]int{0, 1, 90, 90, 700, 700, 700, directWriteBytes}).Draw(t, "size")
					e := Entry{end.Index + 1, end.Term + rapid.Uint64Range(0, 1).Draw(t, "term"), end.Offset,
						rapid.SampledFrom([]Kind{Effects, Control}).Draw(t, "kind"), len(model) % 16, bytes.Repeat([]byte{byte(from)}, size)}
					model, points = append(model, e), append(points, e.End())
				}
				must(t, l.Append(model[from:]...))
			},
			"seal": func(t *rapid.T) { must(t, errors.Join(l.Sync(), l.Seal())) },
			"roll": func(t *rapid.T) { must(t, l.Roll()) },
			"trim": func(t *rapid.T) { snapshot = index(t); must(t, l.Trim(snapshot)) },
			"truncate": func(t *rapid.T) {
				n := index(t)
				must(t, l.Truncate(n))
				model, points = model[:n], points[:n+1]
			},
			"reopen": func(t *rapid.T) { sim = sim.AfterKill(); l = open(t, sim, points[snapshot]) },
			"read": func(t *rapid.T) {
				n := index(t)
				if !slices.EqualFunc(readAll(t, l, n), model[n:], func(a, b Entry) bool {
					return a.End() == b.End() && a.Kind == b.Kind && a.DB == b.DB && bytes.Equal(a.Data, b.Data)
				}) {
					t.Fatalf("the entries after %d differ", n)
				}
			},
			"seek": func(t *rapid.T) {
				offset := rapid.Uint64Range(points[snapshot].Offset, l.End().Offset).Draw(t, "offset")
				r, err := l.ReadOffset(offset)
				must(t, err)
				e, err := r.Next()
				if atEnd := offset == l.End().Offset; atEnd != (err == io.EOF) || !atEnd && (e.Offset > offset || e.End().Offset <= offset) {
					t.Fatalf("offset %d gave the entry at %d, %v", offset, e.Offset, err)
				}
				must(t, r.Close())
			},
			"": func(t *rapid.T) {
				if l.End() != points[len(model)] {
					t.Fatalf("ends at %v, want %v", l.End(), points[len(model)])
				}
			},
		})
	})
}

// A history is a seeded workload, and what it has been promised so far.
type history struct {
	snapshot        Point
	written, synced uint64
}

func (h *history) run(fsys vfs.FS, seed uint64) error {
	l, _, err := Open(fsys, "/", small(h.snapshot))
	random := rand.New(rand.NewPCG(seed, 0))
	for step := 0; step < 60 && err == nil; step++ {
		end := l.End()
		switch random.IntN(12) {
		case 0, 1:
			if err = l.Sync(); err == nil {
				h.synced, err = end.Index, l.Seal()
			}
		case 2:
			if err = errors.Join(l.Roll(), l.Sync()); err == nil {
				h.snapshot, h.synced = end, end.Index
				err = l.Trim(end.Index)
			}
		case 3:
			h.written = max(h.snapshot.Index, end.Index-min(end.Index, 7))
			h.synced = min(h.synced, h.written)
			err = l.Truncate(h.written)
		default:
			if err = l.Append(Entry{Kind: Effects, Term: uint64(step + 1), Data: dataOf(end.Index+1, uint64(step+1))}); err == nil {
				h.written = end.Index + 1
			}
		}
	}
	if err != nil {
		return err
	}
	return l.Close()
}

func (h *history) verify(t *testing.T, fsys vfs.FS, promised uint64) {
	t.Helper()
	l := open(t, fsys, h.snapshot)
	if l.End().Index < promised {
		t.Fatalf("recovered up to entry %d, but %d was promised", l.End().Index, promised)
	}
	term := h.snapshot.Term
	for _, e := range readAll(t, l, h.snapshot.Index) {
		if e.Term <= term || !bytes.Equal(e.Data, dataOf(e.Index, e.Term)) {
			t.Fatalf("entry %d is wrong", e.Index)
		}
		term = e.Term
	}
}

func TestCrashAtEveryOperation(t *testing.T) {
	for seed := range uint64(8) {
		sim, h, cuts := vfs.NewSim(), &history{}, seed<<32
		sim.SetFault(func(string, string) error {
			for range 4 {
				cuts++
				h.verify(t, sim.AfterPowerCut(cuts), h.synced)
			}
			// Power may also fail while the next process recovers.
			next := sim.AfterKill()
			next.SetFault(func(op, _ string) error {
				if cuts++; op != "readat" && cuts%4 == 0 {
					h.verify(t, next.AfterPowerCut(cuts), h.synced)
				}
				return nil
			})
			h.verify(t, next, h.written)
			h.verify(t, next.AfterPowerCut(cuts), h.written)
			return nil
		})
		must(t, h.run(sim, seed))
	}
}

func TestFailureAtEveryOperation(t *testing.T) {
	for _, failure := range []error{syscall.EIO, syscall.ENOSPC} {
		for target, reached := 1, true; reached; target++ {
			sim, h, ops := vfs.NewSim(), &history{}, 0
			sim.SetFault(func(string, string) error {
				if ops++; ops == target {
					return failure
				}
				return nil
			})
			if err := h.run(sim, 1); err != nil && !errors.Is(err, failure) {
				t.Fatalf("operation %d: %v", target, err)
			}
			reached = ops >= target
			h.verify(t, sim.AfterKill(), h.written)
			h.verify(t, sim.AfterPowerCut(uint64(target)), h.synced)
		}
	}
}

func edit(t failer, fsys vfs.FS, path string, change func([]byte) []byte) {
	t.Helper()
	f, err := fsys.Edit(path)
	must(t, err)
	data, err := io.ReadAll(vfs.NewReader(f))
	must(t, err)
	data = change(data)
	_, err = f.WriteAt(data, 0)
	must(t, errors.Join(err, f.Truncate(int64(len(data))), f.Close()))
}

func TestEveryFlippedByteIsDamageAndRepairable(t *testing.T) {
	sim := vfs.NewSim()
	l := open(t, sim, Point{})
	fill(t, l, 14)
	must(t, l.Close())
	for _, s := range l.segments {
		size := s.size
		if s == l.active() {
			size -= frameHeaderSize // The seal holds no data.
		}
		for at := range size {
			broken := sim.AfterKill()
			edit(t, broken, s.path, func(b []byte) []byte { b[at] ^= 4; return b })
			var damage *Damage
			if _, _, err := Open(broken, "/", small(Point{})); !errors.As(err, &damage) || damage.Path != s.path || damage.Offset > at {
				t.Fatalf("%s, byte %d: %v", s.path, at, err)
			}
			if at%97 == 0 {
				before := broken.Used()
				kept, err := Repair(broken, "/", Options{})
				if err != nil || !slices.Contains(kept, s.path+".damaged") || broken.Used() < before {
					t.Fatalf("repair kept %q: %v", kept, err)
				}
				if end := open(t, broken, Point{}).End().Index; end < s.start().Index {
					t.Fatalf("repair left only %d entries", end)
				}
			}
		}
	}
}

func TestTornTailOrDamage(t *testing.T) {
	blank := func(b []byte) []byte { clear(b[512:1024]); return b }
	for name, c := range map[string]struct {
		closed, damaged bool
		change          func([]byte) []byte
	}{
		"cut short":                {true, false, func(b []byte) []byte { return b[:len(b)-100] }},
		"garbage after the end":    {true, false, func(b []byte) []byte { return append(b, "garbage"...) }},
		"hole in unsynced entries": {false, false, blank},
		"hole in synced entries":   {true, true, blank},
		"flip in unsynced entries": {false, true, func(b []byte) []byte { b[600]++; return b }},
	} {
		sim := vfs.NewSim()
		l := open(t, sim, Point{})
		if fill(t, l, 6); c.closed {
			must(t, l.Close())
		}
		edit(t, sim, l.active().path, c.change)
		if _, report, err := Open(sim, "/", Options{ReadOnly: true}); (err != nil) != c.damaged || (report.Torn == nil) != c.damaged {
			t.Errorf("%s: torn at %v, error %v", name, report.Torn, err)
		}
	}
}

func TestMissingSegmentIsDamage(t *testing.T) {
	sim := vfs.NewSim()
	l := open(t, sim, Point{})
	fill(t, l, 30)
	must(t, l.Close())
	for _, s := range l.segments[:len(l.segments)-1] {
		broken := sim.AfterKill()
		must(t, broken.Remove(s.path))
		if _, _, err := Open(broken, "/", Options{ReadOnly: true}); !errors.As(err, new(*Damage)) {
			t.Errorf("without %s: %v", s.path, err)
		}
	}
}

func TestReaderFollowsAndPins(t *testing.T) {
	l := open(t, vfs.NewSim(), Point{})
	r, err := l.ReadAfter(0)
	must(t, err)
	go func() {
		for i := range uint64(200) {
			if err := errors.Join(l.Append(Entry{Kind: Effects, Data: dataOf(i+1, 0)}), l.Trim(i+1)); err != nil {
				t.Error(err)
			}
		}
	}()
	for i := range uint64(200) {
		e, err := r.Next()
		for ; err == io.EOF; e, err = r.Next() {
			runtime.Gosched()
		}
		if err != nil || !bytes.Equal(e.Data, dataOf(i+1, 0)) {
			t.Fatalf("entry %d: %v", i+1, err)
		}
	}
	must(t, l.Trim(200))
	if _, err := l.ReadAfter(0); !errors.Is(err, ErrGone) {
		t.Errorf("reading what was trimmed: %v", err)
	}
}

func TestTruncationAndReaders(t *testing.T) {
	l := open(t, vfs.NewSim(), Point{})
	fill(t, l, 5)
	behind, err := l.ReadAfter(2)
	must(t, err)
	ahead, err := l.ReadAfter(4)
	must(t, err)
	must(t, l.Truncate(2))
	must(t, l.Append(Entry{Kind: Effects, Data: []byte("new")}))
	if e, err := behind.Next(); err != nil || string(e.Data) != "new" {
		t.Errorf("the reader before the cut got %q, %v", e.Data, err)
	}
	if _, err := ahead.Next(); !errors.Is(err, ErrGone) {
		t.Errorf("the reader beyond the cut got %v", err)
	}
}

func TestTruncationInTheMiddleOfARead(t *testing.T) {
	for cut, want := range []error{ErrGone, io.EOF, nil} {
		sim := vfs.NewSim()
		l := open(t, sim, Point{})
		fill(t, l, 1)
		r, err := l.ReadAfter(0)
		must(t, err)
		_, err = r.Next()
		must(t, errors.Join(err, r.closeFile()))
		fill(t, l, 2)
		sim.SetFault(func(string, string) error { // The reader has found how far it may read, and opens the file.
			sim.SetFault(nil)
			return l.Truncate(uint64(cut))
		})
		if e, err := r.Next(); err != want || err == nil && !bytes.Equal(e.Data, dataOf(2, 0)) {
			t.Errorf("with a cut after entry %d, the reader got %q, %v", cut, e.Data, err)
		}
	}
}

func FuzzOpen(f *testing.F) {
	sim := vfs.NewSim()
	l := open(f, sim, Point{})
	fill(f, l, 3)
	must(f, l.Close())
	edit(f, sim, l.active().path, func(b []byte) []byte { f.Add(b); return b })
	f.Fuzz(func(t *testing.T, data []byte) {
		broken := sim.AfterKill()
		edit(t, broken, filepath.Join("/", segmentName(1)), func([]byte) []byte { return data })
		if _, err := Repair(broken, "/", Options{}); err == nil {
			l := open(t, broken, Point{})
			if n := len(readAll(t, l, 0)); uint64(n) != l.End().Index {
				t.Fatalf("read %d entries of %d", n, l.End().Index)
			}
		}
	})
}
