package geocmd

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func TestTheLastDestinationIsLockedAndStored(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Expect("GEOADD g 13.36 38.11 Palermo 15.08 37.50 Catania", ":2")
	c.Expect("GEORADIUS g 15 37 100 km STOREDIST store STORE near", ":1")
	c.Expect("GEORADIUS near 15 37 900 km; GEORADIUS store 15 37 900 km", "*1 Catania *0")
	c.Expect("GEOSEARCHSTORE g g FROMMEMBER Palermo BYBOX 1 1 km; GEORADIUS g 15 37 900 km", ":1 *1 Palermo")
}

func TestACountKeepsTheNearest(t *testing.T) {
	c, r := enginetest.New(t, Commands()).Client(), rand.New(rand.NewPCG(1, 1))
	for i := range 2000 {
		// A coarse grid makes ties.
		c.Do(fmt.Sprintf("GEOADD g %.2f %.2f m%d", r.Float64(), 60+r.Float64(), i))
	}
	for range 50 {
		for _, shape := range []string{"BYRADIUS 30 km", "BYBOX 20 70 km"} {
			search, count := fmt.Sprintf("GEOSEARCH g FROMLONLAT %.2f %.2f %s", r.Float64(), 60+r.Float64(), shape), 1+r.IntN(20)
			all := strings.Fields(c.Do(search + " ASC"))[1:]
			c.Expect(fmt.Sprint(search, " COUNT ", count), fmt.Sprintf("*%d %s", count, strings.Join(all[:count], " ")))
		}
	}
}
