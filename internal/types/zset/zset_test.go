package zset

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

type fataler interface{ Fatalf(string, ...any) }

type pair struct {
	member string
	score  float64
}

type model map[string]float64

func (m model) sorted() []pair {
	var pairs []pair
	for member, score := range m {
		pairs = append(pairs, pair{member, score})
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.member, b.member)) })
	return pairs
}

func collect(s Set, span Span, reverse bool) (pairs []pair) {
	s.Walk(span, reverse, func(member []byte, score float64) bool {
		pairs = append(pairs, pair{string(member), score})
		return true
	})
	return pairs
}

// verify checks the contents, and the invariants of the tree.
func verify(t fataler, s Set, m model) {
	if got, want := collect(s, Span{0, s.Len()}, false), m.sorted(); !slices.Equal(got, want) {
		t.Fatalf("the set holds %d elements that differ from the model's %d", len(got), len(want))
	}
	if l := s.large(); l != nil {
		if count, size := verifyNode(t, l.tree.root, l.tree.height, 0); count != l.Len() || size != l.tree.nodeBytes {
			t.Fatalf("the tree has %d elements in %d bytes, not %d in %d", count, size, l.Len(), l.tree.nodeBytes)
		}
	}
}

func verifyNode(t fataler, r mem.Ref, height, least int) (count, size int) {
	n, size := nodeAt(r), r.Size()
	if int(n.height) != height || n.len() < least || n.below(noKey) != n.len() {
		t.Fatalf("a node at height %d claims height %d and %d entries", height, n.height, n.len())
	}
	for i := range n.len() {
		if n.keys[i] != keyOf(scoreOf(n.records[i].Get())) {
			t.Fatalf("a key at height %d differs from its record", height)
		}
		if height == 0 {
			count++
			continue
		}
		child := branchAt(r).children[i].Get()
		under, bytes := verifyNode(t, child, height-1, minEntries)
		if under != branchAt(r).counts[i] || nodeAt(child).records[0] != n.records[i] {
			t.Fatalf("a branch at height %d misdescribes child %d", height, i)
		}
		count, size = count+under, size+bytes
	}
	return count, size
}

// A source makes members and scores of one kind.
type source struct {
	*rand.Rand
	members, scoreKind, memberKind int
}

func drawSource(t *rapid.T) source {
	return source{
		rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)),
		rapid.SampledFrom([]int{5, 120, 300, 300, 9000}).Draw(t, "members"),
		rapid.IntRange(0, 4).Draw(t, "scores"),
		rapid.IntRange(0, 4).Draw(t, "names"),
	}
}

func (s source) member() string {
	n := s.IntN(s.members)
	switch s.memberKind {
	case 0:
		return fmt.Sprint("player:", n)
	case 1:
		return strings.Repeat("\x00", n%7) + strings.Repeat(string(rune(n/7)), min(n, 1))
	case 2:
		return fmt.Sprint(n%3, "/a/long/shared/part/", n)
	case 3: // Long ids, some of which start alike, and texts that nearly are.
		forms := []string{"%d", "%016x", "%020X", "id:%016x", "0f8fad5b-d9cb-469f-a165-%012x", "%016x-"}
		return fmt.Sprintf(forms[n%len(forms)], uint64(n)*0x9e3779b97f4a7c15>>(n%5*8))
	}
	return fmt.Sprint(strings.Repeat("x", n%100*3), n)
}

func (s source) score() float64 {
	switch s.scoreKind {
	case 0:
		return 0
	case 1:
		return float64(s.IntN(7) - 3)
	case 2:
		return s.NormFloat64()
	case 3:
		return float64(s.IntN(1000))
	}
	return []float64{math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0.5, float64(int64(s.Uint64()) >> s.IntN(64))}[min(s.IntN(12), 4)]
}

func (s source) span(n int) Span {
	from := s.IntN(n + 1)
	return Span{from, from + s.IntN(n-from+1)}
}

func (m model) update(member string, score float64, mode Mode) Outcome {
	old, exists := m[member]
	if mode&Increment != 0 {
		score += old
	}
	switch {
	case exists && mode&OnlyNew != 0, !exists && mode&OnlyExisting != 0:
		return Skipped
	case !exists:
		m[member] = score
		return Added
	case math.IsNaN(score):
		return NotANumber
	case mode&OnlyGreater != 0 && score <= old, mode&OnlyLess != 0 && score >= old:
		return Skipped
	case score == old:
		return Unchanged
	}
	m[member] = score
	return Changed
}

func TestSetMatchesModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store, src, m := valuetest.New(t), drawSource(t), model{}
		for range 8 {
			s := Of(store.Cell("key"))
			switch src.IntN(7) {
			case 0:
				for range src.IntN(2 * src.members) {
					member := src.member()
					if _, want := m[member]; s.Remove([]byte(member)) != want {
						t.Fatalf("Remove(%q) is not %v", member, want)
					}
					delete(m, member)
				}
			case 1:
				span := src.span(len(m))
				for _, p := range m.sorted()[span.From:span.To] {
					delete(m, p.member)
				}
				s.RemoveSpan(span)
			case 2:
				if len(m) > 0 {
					store.Cell("copy").CopyFrom(s.cell)
					s.cell.Delete()
					store.Compact()
					store.Cell("key").MoveFrom(store.Cell("copy"))
				}
			default:
				for range src.IntN(src.members) {
					member, score, mode := src.member(), src.score(), Mode(src.IntN(32)*src.IntN(2))
					got, outcome := s.Update([]byte(member), score, mode)
					if want := m.update(member, score, mode); outcome != want || outcome >= Unchanged && got != m[member] {
						t.Fatalf("Update(%q, %v, %b) = %v, %v; want %v, %v", member, score, mode, got, outcome, m[member], want)
					}
				}
			}
			store.Compact()
			s = Of(store.Cell("key"))
			verify(t, s, m)
			verifyQueries(t, s, m, src)
		}
	})
}

func verifyQueries(t fataler, s Set, m model, src source) {
	pairs := m.sorted()
	for range 10 {
		member, score, orEqual := src.member(), src.score(), src.IntN(2) == 0
		wantRank, belowScore, belowMember := -1, 0, 0
		for i, p := range pairs {
			if p.member == member {
				wantRank = i
			}
			if p.score < score || orEqual && p.score == score {
				belowScore++
			}
			if p.member < member || orEqual && p.member == member {
				belowMember++
			}
		}
		if rank, got := s.Rank([]byte(member)); rank != wantRank || got != m[member] {
			t.Fatalf("Rank(%q) = %d, %v; want %d, %v", member, rank, got, wantRank, m[member])
		}
		if got, ok := s.Score([]byte(member)); ok != (wantRank >= 0) || got != m[member] {
			t.Fatalf("Score(%q) = %v, %v", member, got, ok)
		}
		if got := s.CountBelowScore(score, orEqual); got != belowScore {
			t.Fatalf("CountBelowScore(%v, %v) = %d, want %d", score, orEqual, got, belowScore)
		}
		if got := s.CountBelowMember([]byte(member), orEqual); src.scoreKind == 0 && got != belowMember {
			t.Fatalf("CountBelowMember(%q, %v) = %d, want %d", member, orEqual, got, belowMember)
		}
	}
	span := src.span(len(pairs))
	backward := collect(s, span, true)
	slices.Reverse(backward)
	if want := pairs[span.From:span.To]; !slices.Equal(backward, want) || !slices.Equal(collect(s, span, false), want) {
		t.Fatalf("Walk(%v) differs", span)
	}
	scanned := model{}
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		cursor = s.Scan(cursor, func(member []byte, score float64) { scanned[string(member)] = score })
	}
	if !maps.Equal(scanned, m) {
		t.Fatalf("Scan found %d elements that differ from the model's %d", len(scanned), len(m))
	}
}

func TestScoresSurviveStorage(t *testing.T) {
	scores := []float64{0, math.Copysign(0, -1), 62, 63, 0.1, math.Inf(1), math.Inf(-1), math.MaxFloat64}
	for shift := range 65 {
		power := math.Ldexp(1, shift)
		scores = append(scores, power-1, power, -power, -power-1)
	}
	for _, score := range scores {
		b := make([]byte, scoreBytes(score))
		putScore(b, score)
		if got := readScore(b); math.Float64bits(got) != math.Float64bits(score) || storedScoreBytes(b[0]) != len(b) {
			t.Errorf("%v came back as %v from % x", score, got, b)
		}
	}
}

func TestMemoryFollowsLength(t *testing.T) {
	const n = 100_000
	random := rand.New(rand.NewPCG(1, 2))
	for name, tc := range map[string]struct {
		score   func(i int) int
		minFill float64
	}{
		"random":     {func(int) int { return random.IntN(1e6) }, 0.8},
		"ascending":  {func(i int) int { return i }, 0.9},
		"descending": {func(i int) int { return -i }, 0.9},
	} {
		t.Run(name, func(t *testing.T) {
			s, m := Of(valuetest.New(t).Cell("key")), model{}
			for i := range n {
				member := fmt.Sprint("player:", i)
				m[member], _ = s.Update([]byte(member), float64(tc.score(i)), 0)
			}
			full := s.cell.Size()
			fill := float64(n) / fanout * float64(nodeBytes(0)) / float64(s.large().tree.nodeBytes)
			if fill < tc.minFill || full > 44*n {
				t.Errorf("leaves are %.2f full, and a member takes %d bytes", fill, full/n)
			}
			for i := range n - n/20 {
				member := fmt.Sprint("player:", i*7919%n)
				s.Remove([]byte(member))
				delete(m, member)
			}
			verify(t, s, m)
			if size := s.cell.Size(); size > full/10 {
				t.Errorf("a twentieth of the members take %d of %d bytes", size, full)
			}
		})
	}
}
