package slotmap

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redstartdb/redstart/internal/base/slot"
)

// The methods in this file return the Map of the next epoch. Only the director may use them.

// MaxMoveSlots bounds the work that a rollback wastes, and the share of clients that a handover holds up.
// Each move walks all keys of its source, so smaller ones would take longer together.
const MaxMoveSlots = 4096

func (m *Map) next() *Map {
	next := *m
	next.Epoch++
	return &next
}

func (m *Map) staying() (groups []string) {
	for _, r := range m.Groups {
		if !slices.Contains(m.Leaving, r.ID) {
			groups = append(groups, r.ID)
		}
	}
	return groups
}

// Add adds a group without slots. If the group is leaving, it stays instead. Adding it again changes nothing.
func (m *Map) Add(r Roster) (*Map, error) {
	next := m.next()
	switch {
	case slices.Contains(m.Leaving, r.ID):
		next.Leaving = without(m.Leaving, r.ID)
	case m.Has(r.ID):
	case len(m.Groups) == MaxGroups:
		return nil, fmt.Errorf("a cluster has at most %d groups", MaxGroups)
	default:
		next.Groups = append(slices.Clone(m.Groups), r)
	}
	return next, nil
}

func without(groups []string, group string) []string {
	return slices.DeleteFunc(slices.Clone(groups), func(id string) bool { return id == group })
}

// Remove makes a group leave, once the slots are spread evenly over the others.
func (m *Map) Remove(group string) (*Map, error) {
	next := m.next()
	next.Leaving = append(without(m.Leaving, group), group)
	if len(next.staying()) == 0 {
		return nil, errors.New("the last group cannot leave")
	}
	if len(m.Owners.Of(group))+len(m.Goal.Of(group)) > 0 {
		next.Goal = m.Owners.balanced(next.staying())
	}
	return next, nil
}

// Rebalance makes equal shares the goal.
func (m *Map) Rebalance() *Map {
	next := m.next()
	next.Goal = m.Owners.balanced(m.staying())
	return next
}

// Assign makes it the goal that a group owns a range.
func (m *Map) Assign(r slot.Range, group string) (*Map, error) {
	if slices.Contains(m.Leaving, group) {
		return nil, errors.New("that group is leaving the cluster")
	}
	next := m.next()
	next.Goal = m.Goal.with(r, group)
	return next, nil
}

// Unsettled counts the slots that have yet to move.
func (m *Map) Unsettled() (slots int) {
	owners := m.Owners.bySlot()
	for s, goal := range m.Goal.bySlot() {
		if owners[s] != goal || m.Move != nil && m.Move.Has(s) {
			slots++
		}
	}
	return slots
}

// Advance takes the next step towards the goal. It returns nil if there is none, or a move is under way.
func (m *Map) Advance() *Map {
	if m.Move != nil || slices.Equal(m.Owners, m.Goal) && len(m.Leaving) == 0 && m.Problem == "" {
		return nil
	}
	next := m.next()
	switch {
	case !slices.Equal(m.Owners, m.Goal):
		next.Move = m.firstMove(next.Epoch)
	case slices.Contains(m.Leaving, m.Director):
		next.Director = m.staying()[0]
	default:
		next.Groups = slices.DeleteFunc(slices.Clone(m.Groups), func(r Roster) bool { return slices.Contains(m.Leaving, r.ID) })
		next.Leaving, next.Problem = nil, ""
	}
	return next
}

func (m *Map) firstMove(id uint64) *Move {
	owners, goal, first := m.Owners.bySlot(), m.Goal.bySlot(), 0
	for owners[first] == goal[first] {
		first++
	}
	move := &Move{ID: id, Range: slot.Range{First: first, Last: first}, From: owners[first], To: goal[first]}
	for s := first + 1; s < slot.Count && move.Len() < MaxMoveSlots && owners[s] == move.From && goal[s] == move.To; s++ {
		move.Last = s
	}
	return move
}

// Conclude ends the move that is under way. Its slots change hands, unless there was a problem.
func (m *Map) Conclude(problem string) *Map {
	next := m.next()
	if next.Move, next.Problem = nil, problem; problem == "" {
		next.Owners = m.Owners.with(m.Move.Range, m.Move.To)
	}
	return next
}

// Moving reports whether the move with an id is under way. The Map may be nil.
func (m *Map) Moving(id uint64) bool { return m != nil && m.Move != nil && m.Move.ID == id }
