package hotkeys

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/murmur"
)

// Hot keys that fall into one bucket can displace each other, so the share that is found is taken over several hashes.
func TestHotKeysStandOutFromAMillionOthers(t *testing.T) {
	const seeds, hotKeys = 6, 64
	found := 0
	for seed := range uint64(seeds) {
		found += countFound(t, seed, hotKeys)
	}
	if found < seeds*hotKeys*97/100 {
		t.Errorf("%d of %d hot keys were found", found, seeds*hotKeys)
	}
}

// countFound returns how many hot keys the tally credits with over half of their cost.
func countFound(t *testing.T, seed uint64, hotKeys int) (near int) {
	const requests, hotOneIn = 1_000_000, 5
	keys, random, truth := new(tally), rand.New(rand.NewPCG(seed, 2)), map[string]costs{}
	for i := range requests {
		name, cost := "cold"+strconv.Itoa(i), costs{100, 50}
		if i == requests/2 {
			name, cost = "hot once", costs{1e9, 50}
		} else if random.IntN(hotOneIn) == 0 {
			name = "hot" + strconv.Itoa(random.IntN(hotKeys))
		}
		keys.add(murmur.Sum64([]byte(name), seed), []byte(name), cost)
		if strings.HasPrefix(name, "hot") {
			truth[name] = costs{truth[name].nanos + cost.nanos, truth[name].bytes + cost.bytes}
		}
	}
	found := map[string]costs{}
	keys.addTo(found)
	for name, cost := range found {
		if limit := max(truth[name].nanos, 100); cost.nanos > limit {
			t.Errorf("%s is said to cost %d, of %d", name, cost.nanos, limit)
		}
		if want, hot := truth[name]; hot && name != "hot once" && cost.nanos > want.nanos/2 {
			near++
		}
	}
	if found["hot once"] != truth["hot once"] {
		t.Errorf("the one slow command was found as %v", found["hot once"])
	}
	return near
}
