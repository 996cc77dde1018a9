package arraycmd

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

// BenchmarkCommands runs windows of commands on 200 arrays of 10,000 elements. In a step, %[1]d is an array and %[2]d an index.
func BenchmarkCommands(b *testing.B) {
	const arrays, length, window = 200, 10_000, 32
	c, r := enginetest.New(b, Commands()).Client(), rand.New(rand.NewPCG(1, 0))
	for i := range arrays {
		c.Do(fmt.Sprint("ARSET dense", i, " 0", strings.Repeat(" 0123456789abcdef", length)))
		var pairs strings.Builder
		for j := range length {
			fmt.Fprintf(&pairs, " %d000 %d%s", j+1, r.IntN(1000), []string{"", ".37"}[r.IntN(2)])
		}
		c.Do(fmt.Sprint("ARMSET sparse", i, pairs.String()))
	}
	for _, step := range [][2]string{
		{"get", "ARGET dense%d %d"},
		{"set", "ARSET dense%d %d fedcba9876543210"},
		{"range", "ARGETRANGE dense%[1]d 100 199"},
		{"gap", "ARDEL dense%[1]d %[2]d; ARSET dense%[1]d %[2]d fedcba9876543210"},
		{"sparse get", "ARGET sparse%d %d000"},
		{"sparse set", "ARSET sparse%[1]d %[2]d000 %[2]d"},
		{"sum", "AROP sparse%[1]d 0 100000 SUM"},
	} {
		windows := make([][]byte, 4096)
		for i := range windows {
			for range window {
				windows[i] = append(windows[i], enginetest.Requests(fmt.Sprintf(step[1], r.IntN(arrays), 1+r.IntN(length-1)))...)
			}
		}
		b.Run(step[0], func(b *testing.B) {
			for i := 0; i < b.N; i += window {
				c.Send(windows[i/window%len(windows)])
			}
		})
	}
}
