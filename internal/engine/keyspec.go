package engine

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/number"
)

// KeyFlags say what a command does to a key, with the meanings of Redis's key specifications.
type KeyFlags uint16

// The key flags. A key has one of the first four.
const (
	RO KeyFlags = 1 << iota
	RW
	OW
	RM
	Access
	Update
	Insert
	Delete
	NotKey
	Incomplete
	VariableFlags
)

// A KeySpec finds one run of keys among a command's arguments.
type KeySpec struct {
	Flags KeyFlags

	// The run starts at index First. If Keyword is set, it starts after that
	// word instead, which is looked for from First on; backwards, if First is negative.
	// With First zero, only Command.FindKeys can tell where it is.
	First   int
	Keyword string

	// If Counted, the run starts with the number of its keys. Otherwise Last is
	// the offset of its last key, or counts from the end if negative. With a Limit
	// of 2, the run is the first half of the remaining arguments.
	Counted     bool
	Last, Limit int
	Step        int
}

// OneKey is the key at an index.
func OneKey(index int, flags KeyFlags) []KeySpec {
	return []KeySpec{{Flags: flags, First: index, Step: 1}}
}

// KeyRange is every step-th argument from first to last. A negative last counts from the end.
func KeyRange(first, last, step int, flags KeyFlags) []KeySpec {
	if last >= 0 {
		last -= first
	}
	return []KeySpec{{Flags: flags, First: first, Last: last, Step: step}}
}

// CountedKeys is the keys that follow their number, which is at an index.
func CountedKeys(index int, flags KeyFlags) []KeySpec {
	return []KeySpec{{Flags: flags, First: index, Counted: true, Step: 1}}
}

// Find appends the indexes of the run's keys. It reports false if the arguments make no sense.
func (s *KeySpec) Find(args [][]byte, dst []int) ([]int, bool) {
	first, last := s.start(args), 0
	switch {
	case first == 0:
		return dst, true
	case first >= len(args):
		return dst, false
	case s.Counted:
		count, ok := number.ParseInt(args[first])
		if !ok || count < 0 || count > int64(len(args)) {
			return dst, false
		}
		first, last = first+1, first+1+(int(count)-1)*s.Step
	case s.Last >= 0:
		last = first + s.Last
	default:
		last = first + (len(args)-first)/max(s.Limit, 1) + s.Last
	}
	if last >= len(args) {
		return dst, false
	}
	if last-first >= cap(dst)-len(dst) {
		dst = slices.Grow(dst, (last-first)/s.Step+1)
	}
	for i := first; i <= last; i += s.Step {
		dst = append(dst, i)
	}
	return dst, true
}

// start returns where the run starts, or zero if it is absent.
func (s *KeySpec) start(args [][]byte) int {
	if s.Keyword == "" {
		return s.First
	}
	i, step := s.First, 1
	if i < 0 {
		i, step = len(args)+i, -1
	}
	for ; i > 0 && i < len(args); i += step {
		if Is(args[i], s.Keyword) {
			return i + 1
		}
	}
	return 0
}

// KeyIndexes appends the indexes of the keys in args, which have a valid arity.
// It reports false if the arguments make no sense.
func (cmd *Command) KeyIndexes(args [][]byte, dst []int) (_ []int, ok bool) {
	if cmd.FindKeys != nil {
		return cmd.FindKeys(args, dst)
	}
	for i := range cmd.Keys {
		if dst, ok = cmd.Keys[i].Find(args, dst); !ok {
			return dst, false
		}
	}
	return dst, true
}

func (cmd *Command) findSoleKey() int {
	if len(cmd.Keys) != 1 || cmd.FindKeys != nil {
		return 0
	}
	if s := cmd.Keys[0]; s.Keyword == "" && !s.Counted && s.Last == 0 && s.First < max(cmd.Arity, -cmd.Arity) {
		return s.First
	}
	return 0
}
