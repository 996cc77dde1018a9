package sysmem

import (
	"testing"
	"time"
)

func TestChurnIsFrequentCollectionOfASmallHeap(t *testing.T) {
	var c churn
	r, now := &Reading{Limit: 4 << 30}, time.Unix(1, 0)
	for i, step := range []struct {
		millis, collections, liveMegabytes int64
		want                               bool
	}{
		{100, 0, 3, false}, {100, 2, 3, false}, {10, 2, 3, false}, {90, 8, 3, true},
		{100, 0, 3, true}, {400, 5, 3, true}, {500, 1, 3, false},
		{100, 10, 3, true}, {10, 1, 20, false}, {100, 10, 20, false},
	} {
		now = now.Add(time.Duration(step.millis) * time.Millisecond)
		r.collections, r.goLive = r.collections+step.collections, step.liveMegabytes<<20
		if c.note(r, now); c.active != step.want {
			t.Fatalf("step %d: active is %t", i, c.active)
		}
	}
}
