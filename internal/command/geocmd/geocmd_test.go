package geocmd

import (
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
