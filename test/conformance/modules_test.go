package conformance

import (
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/workload"
)

// Each sample is built and changed on one server, and moved to the other, which must then read the same.
func TestPayloadsMoveToAndFromModules(t *testing.T) {
	eachType(t, func(t *testing.T, s subject) {
		if s.description.Module.Name == "" {
			t.Skip("the type is not a module's")
		}
		peer := testpeer.StartModules(t)
		if lacking := workload.Lacking(peer.Addr, s.Read("k")); lacking != "" {
			t.Skip("the peer lacks " + lacking)
		}
		redis, redstart := dial(t, peer.Addr), start(t, t.TempDir()).conn
		for _, sample := range s.Samples {
			for direction, ends := range map[string][2]*conn{"to Redis": {redstart, redis}, "from Redis": {redis, redstart}} {
				from, to := ends[0], ends[1]
				move := func(when string) {
					want := from.read("k")
					if payload := from.do("DUMP", "k"); !payload.Null {
						to.do("RESTORE", "k", "0", payload.Text, "REPLACE")
						expectSame(t, sample.Name+", moved "+direction+" "+when, want, to.read("k"))
					}
				}
				from.do("FLUSHALL")
				to.do("FLUSHALL")
				from.mustRun(sample.Build("k"))
				move("as built")
				from.run(s.Changes("k", 1, 100))
				move("after changes")
			}
		}
	})
}
