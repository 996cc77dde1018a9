package persist_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// BenchmarkSet is 32 clients that send 32 SETs at a time on a million keys, without sockets. Compare -cpu 1,2.
func BenchmarkSet(b *testing.B) {
	const keys, clients, depth = 1 << 20, 32, 32
	batches := make([][]byte, keys/depth)
	for i, key := range rand.Perm(keys) {
		batches[i/depth] = resp.AppendCommand(batches[i/depth], "SET", fmt.Sprint("key:", key), fmt.Sprintf("value:%026d", i))
	}
	for _, appendOnly := range []string{"no", "yes"} {
		b.Run("appendonly="+appendOnly, func(b *testing.B) {
			n := start(b, vfs.OS, "--dir", b.TempDir(), "--save", "", "--appendonly", appendOnly, "--auto-aof-rewrite-percentage", "0")
			for _, batch := range batches {
				n.session.Feed(batch)
				n.session.Reply.Reset()
				must(b, n.engine.AwaitJournal(n.session.Position()))
			}
			n.Start()
			b.SetParallelism(max(1, clients/runtime.GOMAXPROCS(0)))
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				s := n.engine.NewSession()
				for i := rand.IntN(keys) * depth; pb.Next(); i++ {
					if i%depth == 0 {
						s.Feed(batches[i/depth%len(batches)])
						s.Reply.Reset()
						if err := n.engine.AwaitJournal(s.Position()); err != nil {
							b.Error(err)
						}
					}
				}
			})
			b.StopTimer()
		})
	}
}
