package mem_test

import (
	"bytes"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/mem/memtest"
)

func TestZeroedPagesMayHaveBeenUsed(t *testing.T) {
	_, heap := memtest.New(t)
	for _, size := range []int{70_000, 1 << 20, 3 << 20, 200_001, 1 << 20} {
		r := heap.AllocZeroed(size)
		all := r.Bytes(mem.RoundUp(size))
		if zeros := bytes.Count(all, []byte{0}); zeros != len(all) {
			t.Fatalf("only %d of %d bytes are zero", zeros, len(all))
		}
		copy(all, bytes.Repeat([]byte{0xFF}, len(all)))
		heap.Free(r)
	}
}
