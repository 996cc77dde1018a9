package transfer

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

func TestABatchWritesTheChosenCommandsInOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var b batch
		var chosen []*queued
		var want []byte
		selects := func(i int) bool { return i == 0 || chosen[i].db != chosen[i-1].db }
		for n, db, leftOut := r.IntN(100), 0, r.IntN(3); n > 0; n-- {
			db += r.IntN(20) / 19
			command := bytes.Repeat([]byte{byte(n)}, 1+r.IntN(50_000)>>r.IntN(16))
			q := &queued{db: db, start: len(b.commands), end: len(b.commands) + len(command)}
			if b.commands = append(b.commands, command...); r.IntN(4) < leftOut {
				continue
			}
			if chosen = append(chosen, q); selects(len(chosen) - 1) {
				want = resp.AppendCommand(want, "SELECT", strconv.Itoa(db))
			}
			want = append(want, command...)
		}
		var got bytes.Buffer
		if err := b.write(&got, chosen, selects); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Fatalf("it wrote %d bytes for %d, or others: %v", got.Len(), len(want), err)
		}
	}
}
