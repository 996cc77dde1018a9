package hotkeys

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/table"
)

func TestHotKeysStandOutFromAMillionOthers(t *testing.T) {
	const requests, hotKeys, hotOneIn = 1_000_000, 64, 5
	keys, random, truth := new(tally), rand.New(rand.NewPCG(1, 2)), map[string]costs{}
	for i := range requests {
		name, cost := "cold"+strconv.Itoa(i), costs{100, 50}
		if i == requests/2 {
			name, cost = "hot once", costs{1e9, 50}
		} else if random.IntN(hotOneIn) == 0 {
			name = "hot" + strconv.Itoa(random.IntN(hotKeys))
		}
		keys.add(table.Hash([]byte(name)), []byte(name), cost)
		if strings.HasPrefix(name, "hot") {
			truth[name] = costs{truth[name][cpuNanos] + cost[cpuNanos], truth[name][netBytes] + cost[netBytes]}
		}
	}
	found := map[string]costs{}
	keys.addTo(found)
	near := 0
	for name, cost := range found {
		if limit := max(truth[name][cpuNanos], 100); cost[cpuNanos] > limit {
			t.Errorf("%s is said to cost %d, of %d", name, cost[cpuNanos], limit)
		}
		if want, hot := truth[name]; hot && cost[cpuNanos] > want[cpuNanos]/2 {
			near++
		}
	}
	if near < hotKeys-2 || found["hot once"] != truth["hot once"] {
		t.Errorf("%d of %d hot keys were found, and the one slow command as %v", near, len(truth), found["hot once"])
	}
}
