package streamcmd_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

const pipeline = 32

// benchmark times pipelines of the commands that line returns, after loading a stream of a million entries.
func benchmark(b *testing.B, line func(i int) string) {
	s := start(b).NewSession()
	defer s.Close()
	for i := range 1000000 {
		feed(s, appendRequest(nil, fmt.Sprintf("XADD temps %d sensor %d celsius %d", i+1, rand.IntN(1000), rand.IntN(45))))
	}
	feed(s, appendRequest(nil, "XGROUP CREATE temps g 0"))
	batches := make([][]byte, 1<<12)
	for i := range len(batches) * pipeline {
		batches[i/pipeline] = appendRequest(batches[i/pipeline], line(i))
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		feed(s, batches[i%len(batches)])
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*pipeline), "ns/command")
}

func BenchmarkAdd(b *testing.B) {
	for _, operator := range []string{"~", "="} {
		b.Run(operator, func(b *testing.B) {
			benchmark(b, func(int) string {
				return fmt.Sprintf("XADD events:%d MAXLEN %s 1000 * sensor %d celsius %d", rand.IntN(100), operator, rand.IntN(1000), rand.IntN(45))
			})
		})
	}
}

func BenchmarkRange(b *testing.B) {
	benchmark(b, func(int) string { return fmt.Sprintf("XRANGE temps %d + COUNT 10", rand.IntN(900000)) })
}

func BenchmarkReadGroupAndAcknowledge(b *testing.B) {
	benchmark(b, func(i int) string {
		switch {
		case i == 0:
			return "XGROUP SETID temps g 0"
		case i%2 == 1:
			return "XREADGROUP GROUP g c COUNT 1 STREAMS temps >"
		}
		return fmt.Sprint("XACK temps g ", i/2)
	})
}
