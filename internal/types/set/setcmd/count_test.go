package setcmd

import (
	"strconv"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func TestCountingUnionsAndDifferences(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Do("SADD a a b c; SADD b c d e")
	c.Expect("SUNIONCARD 3 a b none; SUNIONCARD 2 a b LIMIT 4; SUNIONCARD 2 a b LIMIT 0 APPROX; SUNIONCARD 2 a b APPROX LIMIT 4", ":5 :4 :5 :4")
	c.Expect("SDIFFCARD 2 a b; SDIFFCARD 2 a b LIMIT 1; SDIFFCARD 2 a a; SDIFFCARD 2 none a; SDIFFCARD 1 a", ":2 :1 :0 :0 :3")
	c.Expect("SDIFFCARD 1 a APPROX; SUNIONCARD 1 a LIMIT -1", "-ERR syntax error -ERR LIMIT can't be negative")
	fill(c, "ids", "%d", 20_000)
	fill(c, "names", "n%d", 10_000)
	c.Expect("SUNIONCARD 3 ids names ids", ":30000")
	if estimate, _ := strconv.Atoi(c.Do("SUNIONCARD 3 ids names ids APPROX")[1:]); estimate < 29_000 || estimate > 31_000 {
		t.Errorf("30000 are estimated as %d", estimate)
	}
}
