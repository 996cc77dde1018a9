package cluster

import (
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func testFullTarget(t *testing.T, p programs) {
	testpeer.SkipUnlessThorough(t)
	c := p.start(t, 1, 1)
	source, target := c.groups[0].Members[0], c.groups[1].Members[0]
	expect(t, target.Try("CONFIG SET max-resident-memory 60mb"), "OK")
	expect(t, target.Try("SET {a} own"), "OK")
	conn, value := source.Dial(), strings.Repeat("x", 200_000)
	for i := range 300 {
		do(t, conn, "SET", "{b}"+strconv.Itoa(i), value)
	}
	check(t, c.order(slotOf("b"), slotOf("b"), c.groups[1]).Err())
	awaitText(t, source, "CLUSTER STATUS", "there is no memory")
	expect(t, target.Try("GET {a}"), "own")
	if resident, _ := strconv.Atoi(target.Info("used_memory_rss")); resident > 60<<20 {
		t.Errorf("%d bytes are resident", resident)
	}
	expect(t, target.Try("CONFIG SET max-resident-memory 0"), "OK")
	c.settle()
	expect(t, target.Try("DBSIZE"), "301")
}
