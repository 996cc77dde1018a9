package hll

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMatchesRedis(t *testing.T) {
	for _, limit := range []int{0, 3000, 20000} {
		t.Run(fmt.Sprint("sparse to ", limit), func(t *testing.T) { compareWithRedis(t, limit) })
	}
}

func compareWithRedis(t *testing.T, limit int) {
	peer := testpeer.Redis.Start(t, "--hll-sparse-max-bytes", strconv.Itoa(limit))
	client, ctx := redis.NewClient(&redis.Options{Addr: peer.Addr}), t.Context()
	defer func() { _ = client.Close() }()
	r := rand.New(rand.NewPCG(1, uint64(limit)))
	for range 20 {
		must(t, client.FlushAll(ctx).Err())
		var union Union
		var sketch []byte
		var err error
		for _, key := range []string{"a", "b"} {
			sketch = []byte(Empty)
			elements := make([]any, r.IntN(1<<r.IntN(16)))
			for i := range elements {
				element := strconv.AppendUint(nil, r.Uint64()>>r.IntN(60), 10)
				elements[i] = element
				sketch, _, err = Add(sketch, element, limit)
				must(t, err)
			}
			must(t, client.PFAdd(ctx, key, elements...).Err())
			count, err := Count(sketch)
			must(t, err)
			SetCached(sketch, count)
			if want := client.PFCount(ctx, key).Val(); int64(count) != want || client.Get(ctx, key).Val() != string(sketch) {
				t.Fatalf("%d elements: counted %d, Redis %d; or the bytes differ", len(elements), count, want)
			}
			must(t, union.Add(sketch))
		}
		if got, want := union.Count(), client.PFCount(ctx, "a", "b").Val(); int64(got) != want {
			t.Fatalf("union of %d, Redis says %d", got, want)
		}
		sketch, err = union.Store(sketch, limit)
		must(t, err)
		must(t, client.PFMerge(ctx, "b", "a").Err())
		if client.Get(ctx, "b").Val() != string(sketch) {
			t.Fatalf("merged sketch of %d bytes differs", len(sketch))
		}
	}
}

// Any registers are either refused, or stay sound when an element is added and when they are merged.
func FuzzSparse(f *testing.F) {
	for _, runs := range []string{"", "\x7f\xff", "\x7f", "\x7f\xff\x80", "\x7f\xfb\x83", "\x60\xf3\x80\x50\xb1\x84\x4b\xfb\x80\x42\x5a"} {
		f.Add([]byte(runs), []byte("element"))
	}
	f.Fuzz(func(t *testing.T, runs, element []byte) {
		sketch := append([]byte(Empty[:HeaderBytes]), runs...)
		_, corrupt := Count(sketch)
		added, _, err := Add(slices.Clone(sketch), element, 40)
		if corrupt != nil {
			return
		}
		must(t, err)
		var u Union
		must(t, u.Add(added))
		merged, err := u.Store(sketch, 40)
		must(t, err)
		if count, err := Count(merged); err != nil || !Valid(merged) || count != u.Count() {
			t.Fatalf("counted %d, %v; want %d", count, err, u.Count())
		}
	})
}
