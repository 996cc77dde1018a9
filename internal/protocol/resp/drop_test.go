package resp

import (
	"slices"
	"strings"
	"testing"
)

// What a dropped request holds must never run, wherever it is given up and however it arrives.
func TestDropKeepsTheStreamInStep(t *testing.T) {
	decoy := strings.Repeat(string(AppendCommand(nil, "FLUSHALL")), 3)
	dropped := AppendCommand(nil, "MSET", "a", decoy, "", decoy)
	stream := AppendCommand(slices.Clone(dropped), "PING")
	for cut := len("*5\r\n"); cut < len(dropped); cut++ {
		for _, step := range []int{1, 2, 7, len(decoy), len(stream)} {
			p := Parser{MaxBulkBytes: 1 << 10}
			if _, size, err := p.Parse(stream[:cut], nil); size != 0 || err != nil || !p.Incomplete() {
				t.Fatalf("after %d bytes: %d, %v", cut, size, err)
			}
			p.Drop()
			var batch Batch
			var names []string
			for used, arrived := 0, cut; used < len(stream); arrived += step {
				batch.Parse(&p, stream[used:min(arrived, len(stream))], 8, 64)
				for _, r := range batch.Requests {
					names = append(names, string(r.Args[0]))
				}
				if used += batch.Size; batch.Err != nil || arrived > 3*len(stream) {
					t.Fatalf("cut at %d, in steps of %d: stuck at %d: %v", cut, step, used, batch.Err)
				}
			}
			if !slices.Equal(names, []string{"", "PING"}) {
				t.Fatalf("cut at %d, in steps of %d: %q", cut, step, names)
			}
		}
	}
}
