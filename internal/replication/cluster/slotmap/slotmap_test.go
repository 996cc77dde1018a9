package slotmap

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/slot"
)

func roster(i int) Roster {
	return Roster{ID: strconv.Itoa(i), Members: []Member{{ID: "m", Address: "127.0.0.1:" + strconv.Itoa(7000+i)}}}
}

func settle(m *Map) (_ *Map, moved int) {
	for {
		if m.Move != nil {
			moved += m.Move.Len()
			m = m.Conclude("")
		}
		next := m.Advance()
		if next == nil {
			return m, moved
		}
		m = next
	}
}

// TestAnyOrders gives orders at any moment, also in the middle of moves that then fail.
func TestAnyOrders(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := New("c", []Roster{roster(0), roster(1)})
		for range 12 {
			var next *Map
			group := m.Groups[rapid.IntRange(0, len(m.Groups)-1).Draw(t, "group")].ID
			switch action := rapid.IntRange(0, 7).Draw(t, "action"); {
			case action == 0:
				next, _ = m.Add(roster(rapid.IntRange(0, 4).Draw(t, "new")))
			case action == 1:
				next, _ = m.Remove(group)
			case action == 2:
				next = m.Rebalance()
			case action == 3:
				first := rapid.IntRange(0, slot.Count-1).Draw(t, "first")
				next, _ = m.Assign(slot.Range{First: first, Last: min(first+1500, slot.Count-1)}, group)
			case m.Move == nil:
				next = m.Advance()
			default:
				next = m.Conclude(rapid.SampledFrom([]string{"", "failed"}).Draw(t, "problem"))
			}
			if next == nil {
				continue
			}
			handedOver := m.Move != nil && next.Move == nil && next.Problem == ""
			if next.Check() != nil || next.Epoch != m.Epoch+1 || slices.Equal(m.Owners, next.Owners) == handedOver {
				t.Fatalf("%+v is followed by %+v", m, next)
			}
			m = next
		}
		leaving := m.Leaving
		m, _ = settle(m)
		if m.Check() != nil || m.Unsettled() != 0 || m.Problem != "" || slices.ContainsFunc(leaving, m.Has) {
			t.Fatalf("it settles as %+v", m)
		}
	})
}

func TestRebalanceMovesOnlyTheNewShare(t *testing.T) {
	m := New("c", []Roster{roster(0)})
	for groups := 2; groups <= 12; groups++ {
		m, _ = m.Add(roster(groups))
		var moved int
		m, moved = settle(m.Rebalance())
		shares := slices.Sorted(maps.Values(m.Owners.Shares()))
		if len(shares) != groups || shares[groups-1]-shares[0] > 1 || moved != slot.Count/groups {
			t.Fatalf("%d slots moved, to give %v", moved, shares)
		}
	}
}

func TestMergeKeepsTheNewestOfEachPart(t *testing.T) {
	first, renewed := New("c", []Roster{roster(0), roster(1)}), roster(1)
	renewed.Version = 1
	a, b := first.Rebalance(), first.WithRosters(renewed)
	for _, m := range []*Map{a.Merge(b), b.Merge(a)} {
		if m.Epoch != a.Epoch || m.Group("1").Version != 1 || !m.Includes(a) || !m.Includes(b) || a.Includes(m) || b.Includes(m) {
			t.Errorf("got %+v", m)
		}
	}
}

// FuzzCheck shows that a map which passes Check can be used.
func FuzzCheck(f *testing.F) {
	m, _ := New("c", []Roster{roster(0), roster(1)}).Remove("0")
	for _, m := range []*Map{nil, m, m.Advance()} {
		text, _ := json.Marshal(m)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var m *Map
		if json.Unmarshal(text, &m) != nil || m.Check() != nil {
			return
		}
		if m, _ = settle(m.Rebalance()); m.Check() != nil {
			t.Fatalf("it settles as %+v", m)
		}
	})
}

// An order is sent again if its answer is late.
func TestAddingTwiceDoesNoHarm(t *testing.T) {
	m := New("c", []Roster{roster(0)})
	for range 2 {
		var err error
		if m, err = m.Add(roster(1)); err != nil || len(m.Groups) != 2 {
			t.Fatalf("got %+v and %v", m, err)
		}
	}
}
