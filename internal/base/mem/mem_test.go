package mem_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/mem/memtest"
)

type block struct {
	ref  mem.Ref
	size int
	fill byte
}

func (b block) intact() bool { return bytes.Count(b.ref.Bytes(b.size), []byte{b.fill}) == b.size }

func TestAllocationsDoNotOverlapAndAreCounted(t *testing.T) {
	pool, heap := memtest.New(t)
	rng := rand.New(rand.NewPCG(1, 1))
	var live []block
	used := 0
	for step := range 30_000 {
		if len(live) > 0 && rng.IntN(100) < 45+step/2000 {
			i := rng.IntN(len(live))
			if !live[i].intact() {
				t.Fatalf("a block of %d bytes was overwritten", live[i].size)
			}
			used -= mem.RoundUp(live[i].size)
			heap.Free(live[i].ref)
			live[i], live = live[len(live)-1], live[:len(live)-1]
			continue
		}
		b := block{size: rng.IntN(2<<rng.IntN(18)) + 1}
		if b.ref = heap.AllocZeroed(b.size); !b.intact() {
			t.Fatalf("a block of %d bytes is not zero", b.size)
		}
		if b.ref.Size() != mem.RoundUp(b.size) || b.size%64 == 0 && b.ref%64 != 0 || b.size%8 == 0 && b.ref%8 != 0 {
			t.Fatalf("asked for %d bytes, got %d at %d", b.size, b.ref.Size(), b.ref)
		}
		b.fill = byte(step)
		copy(b.ref.Bytes(b.size), bytes.Repeat([]byte{b.fill}, b.size))
		live, used = append(live, b), used+mem.RoundUp(b.size)
		if step%1000 == 0 {
			mem.ReleaseIdle(func() bool { return true })
		}
	}
	if heap.Settle(); pool.Used() != int64(used) {
		t.Errorf("Used is %d, want %d", pool.Used(), used)
	}
	for _, b := range live {
		heap.Free(b.ref)
	}
}

func TestCompactionFreesSparseSlabs(t *testing.T) {
	pool, heap := memtest.New(t)
	var all, kept []block
	for i := range 100_000 {
		b := block{heap.Alloc(40), 40, byte(i)}
		copy(b.ref.Bytes(b.size), bytes.Repeat([]byte{b.fill}, b.size))
		all = append(all, b)
	}
	for i, b := range all {
		if i%10 == 0 {
			kept = append(kept, b)
		} else {
			heap.Free(b.ref)
		}
	}
	heap.Flush()
	if got := pool.Reclaimable(); got < pool.Held()*8/10 {
		t.Errorf("only %d of %d bytes are reclaimable", got, pool.Held())
	}
	pool.BeginCompaction()
	for i := range kept {
		kept[i].ref = heap.Relocate(kept[i].ref)
	}
	heap.Flush()
	pool.EndCompaction()
	if pool.Held() > pool.Used()*11/10 {
		t.Errorf("%d bytes are held for %d in use", pool.Held(), pool.Used())
	}
	for _, b := range kept {
		if !b.intact() {
			t.Fatal("a block changed when it moved")
		}
		heap.Free(b.ref)
	}
}

func TestPagesAreUsedWhileOthersAreReleased(t *testing.T) {
	_, heap := memtest.New(t)
	filled := func(r mem.Ref, size int) block {
		copy(r.Bytes(size), bytes.Repeat([]byte{1}, size))
		return block{r, size, 1}
	}
	const large, small = 9<<20 + mem.PageBytes, 1 << 20
	heap.Free(filled(heap.Alloc(large), large).ref)
	mem.ReleaseIdle(func() bool { return false }) // From here on the pages are idle.
	var live []block
	mem.ReleaseIdle(func() bool {
		zeroed := block{ref: heap.AllocZeroed(small), size: small}
		if !zeroed.intact() {
			t.Error("pages count as released, and are not zero")
		}
		heap.Free(filled(zeroed.ref, small).ref)
		live = append(live, filled(heap.Alloc(small), small))
		return true
	})
	if len(live) < 2 {
		t.Errorf("the release took %d steps", len(live))
	}
	for _, b := range live {
		if !b.intact() {
			t.Error("pages in use were released")
		}
		heap.Free(b.ref)
	}
}

func TestABorrowedCopyIsNeverCounted(t *testing.T) {
	pool, _ := memtest.New(t)
	for _, n := range []int{1, 100, 5000, 40_000, 100_000} {
		ref := pool.Borrow(n)
		during := pool.Used()
		if pool.Return(ref); during != 0 || pool.Used() != 0 {
			t.Errorf("%d bytes count as %d, and leave %d", n, during, pool.Used())
		}
	}
}
