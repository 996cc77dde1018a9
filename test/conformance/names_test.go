package conformance

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/test/workload"
)

// Keys of one shape are stored as codes once there are a few hundred, which nothing but their size may show.
func TestKeysOfCommonShapesKeepTheirNames(t *testing.T) {
	const keys = 9000
	forms := []string{"user:%d", "myapp:production:session:0f8fad5b-d9cb-469f-a165-%012x", "shop:eu-west:%d:\x00\xff"}
	nameOf := func(i int) string { return fmt.Sprintf(forms[i%len(forms)], 100_000+i) }
	dir := t.TempDir()
	n, names := start(t, dir), map[string]bool{}
	var writes []workload.Command
	for i := range keys {
		names[nameOf(i)] = true
		writes = append(writes, workload.Cmd("HSET", nameOf(i), "n", fmt.Sprint(i)))
	}
	n.mustRun(writes)
	expectNames := func(when string, got []workload.Reply) {
		t.Helper()
		var texts []string
		for _, item := range got {
			texts = append(texts, item.Text)
		}
		if !slices.Equal(slices.Sorted(slices.Values(texts)), slices.Sorted(maps.Keys(names))) {
			t.Fatalf("%s: %d names are not the %d that were stored", when, len(texts), len(names))
		}
	}
	if session := nameOf(keys - 2); n.number("MEMORY", "USAGE", session) >= len(session) {
		t.Errorf("%s takes more than its name", session)
	}
	expectNames("KEYS", n.do("KEYS", "*").Items)
	expectNames("SCAN", n.do("SCAN", "0", "COUNT", fmt.Sprint(2*keys)).Items[1].Items)
	for range 20 {
		if name := n.do("RANDOMKEY").Text; !names[name] {
			t.Fatalf("RANDOMKEY gives %q", name)
		}
	}

	n.do("FT.CREATE", "numbers", "SCHEMA", "n", "NUMERIC")
	var found []workload.Reply
	for deadline := time.Now().Add(time.Minute); len(found) < keys && time.Now().Before(deadline); {
		found = n.do("FT.SEARCH", "numbers", "@n:[0 +inf]", "NOCONTENT", "LIMIT", "0", fmt.Sprint(keys)).Items[1:]
	}
	expectNames("FT.SEARCH", found)
	n.do("FT.DROPINDEX", "numbers")

	// Each database has patterns of its own, and they go with it.
	n.do("MOVE", nameOf(keys-1), "1")
	n.do("SWAPDB", "0", "1")
	n.do("MOVE", nameOf(keys-1), "1")
	n.do("FLUSHDB")
	n.do("SWAPDB", "0", "1")
	expectNames("after SWAPDB", n.do("KEYS", "*").Items)
	n.do("SAVE")
	before := n.readAll()
	check(t, n.server.Close())
	n = start(t, dir)
	expectSame(t, "after a restart", before, n.readAll())

	writes = nil
	for name := range names {
		if strings.HasPrefix(name, "myapp") {
			writes = append(writes, workload.Cmd("EXPIRE", name, "1000"))
			delete(names, name)
		}
	}
	n.mustRun(writes)
	n.ahead.Add(int64(time.Hour))
	n.do("SCAN", "0", "COUNT", fmt.Sprint(2*keys))
	if left := n.number("DBSIZE"); left != len(names) {
		t.Errorf("%d keys have not expired, want %d", left, len(names))
	}
	expectNames("after expiry", n.do("KEYS", "*").Items)
	n.do("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "1")
	for deadline := time.Now().Add(time.Minute); n.number("DBSIZE") > 0; n.try("SET", "k", "v") {
		if time.Now().After(deadline) {
			t.Fatal("some keys are never evicted")
		}
	}
}
