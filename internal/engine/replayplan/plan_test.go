package replayplan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// toy commands are a name, keys and a value.
type toy struct{}

func (toy) Classify(s *Step) {
	s.Kind = map[string]Kind{"one": OneKey, "many": ManyKeys, "multi": BeginsTransaction, "exec": EndsTransaction}[string(s.Args[0])]
	if s.Kind == OneKey {
		s.Hash = table.Hash(s.Args[1])
	}
}

func (toy) KeyIndexes(s *Step, dst []int) []int {
	for i := 1; i < len(s.Args)-1; i++ {
		dst = append(dst, i)
	}
	return dst
}

func TestPlansKeepEachKeysOrderAndEndBetweenTransactions(t *testing.T) {
	var p Plan
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		key := func() string { return fmt.Sprint(random.IntN(500)) }
		var in []byte
		ends, want := []int{0}, map[string][]uint32{}
		add := func(args ...string) {
			for i := 1; i < len(args)-1; i++ {
				want[args[i]] = append(want[args[i]], uint32(len(in)))
			}
			in = resp.AppendCommand(in, args...)
		}
		for len(in) < 3*MinBatchBytes {
			switch n := random.IntN(10_000); {
			case n == 0:
				add("barrier")
			case n < 20:
				add("one", key(), strings.Repeat(string(resp.AppendCommand(nil, "one", "decoy", "v")), 20))
			case n < 100:
				add("many", key(), key(), "v")
			case n < 2000:
				add("multi")
				add("one", key(), "v")
				add("one", key(), "v")
				add("exec")
			default:
				add("one", key(), "v")
			}
			ends = append(ends, len(in))
		}
		p.Make(toy{}, in[:len(in)-random.IntN(100)], 2+random.IntN(6), 0)
		if !slices.Contains(ends, p.Size) {
			t.Fatalf("seed %d: the plan ends at %d, inside a command or transaction", seed, p.Size)
		}
		got := map[string][]uint32{}
		slices.Reverse(p.Lanes) // Their order must not matter.
		for _, task := range append(slices.Concat(p.Lanes...), p.Tail...) {
			for _, i := range (toy{}).KeyIndexes(task.Step, nil) {
				got[string(task.Args[i])] = append(got[string(task.Args[i])], task.Start)
			}
		}
		if got["decoy"] != nil {
			t.Fatalf("seed %d: a value was taken for commands", seed)
		}
		for name, starts := range want {
			planned, _ := slices.BinarySearch(starts, uint32(p.Size))
			if !slices.Equal(got[name], starts[:planned]) {
				t.Fatalf("seed %d: key %s gets the commands at %v, want %v", seed, name, got[name], starts[:planned])
			}
		}
	}
}
