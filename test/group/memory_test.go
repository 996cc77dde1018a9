package group

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

// fill writes up to 100 MB that do not compress, and returns how many keys the leader has taken.
func fill(t *testing.T, leader *grouptest.Member) (keys int) {
	conn, value, random := leader.Dial(), make([]byte, 50_000), rand.NewChaCha8([32]byte{})
	for ; keys < 2000; keys++ {
		_, _ = random.Read(value) // It cannot fail.
		reply, err := conn.Do("SET", strconv.Itoa(keys), string(value))
		if strings.HasPrefix(reply.Text, "OOM") {
			break
		}
		must(t, err)
	}
	return keys
}

func TestMemory(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	program := testpeer.BuildRedstart(t)
	t.Run("a smaller follower waits", func(t *testing.T) {
		g := grouptest.Start(t, program, 3, steady...)
		leader := g.Leader()
		small, other := g.Others(leader)[0], g.Others(leader)[1]
		expect(t, small, "CONFIG SET max-resident-memory 80mb", "OK")
		expect(t, leader, "SET early v", "OK")
		keys := strconv.Itoa(fill(t, leader) + 1)
		awaitLog(t, small, "there is no memory")
		expect(t, small, "READONLY; GET early", "v")
		if resident, _ := strconv.Atoi(small.Info("used_memory_rss")); resident > 80<<20 {
			t.Errorf("%d bytes are resident", resident)
		}
		leader.Try("GROUP HANDOVER " + small.Addr)
		leader.Kill()
		await(t, other, "SET early w", "OK")
		expect(t, small, "CONFIG SET max-resident-memory 0", "OK")
		await(t, small, "READONLY; GET early", "w")
		expect(t, small, "READONLY; DBSIZE", keys)
	})
	t.Run("equal followers hold what the leader does", func(t *testing.T) {
		g := grouptest.Start(t, program, 3, append([]string{"--max-resident-memory", "100mb"}, steady...)...)
		keys := strconv.Itoa(fill(t, g.Leader()))
		for _, m := range g.Members {
			await(t, m, "READONLY; DBSIZE", keys)
		}
	})
}
