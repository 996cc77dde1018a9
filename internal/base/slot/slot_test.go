package slot_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestCheckValue(t *testing.T) {
	if got := slot.Of([]byte("123456789")); got != 0x31C3 {
		t.Errorf("got %#x", got)
	}
}

func TestAgainstRedis(t *testing.T) {
	redis := testpeer.Redis.Start(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(testpeer.FreePort(t)))
	conn, err := client.Dial(t.Context(), "tcp", redis.Addr, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		key := make([]byte, random.IntN(9)<<random.IntN(3))
		for i := range key {
			key[i] = "{}{}ab\x00\xff"[random.IntN(8)]
		}
		want, err := conn.Do("CLUSTER", "KEYSLOT", string(key))
		if got := slot.Of(key); err != nil || int64(got) != want.Int {
			t.Fatalf("%q: got %d, want %d (%v)", key, got, want.Int, err)
		}
	}
}

func TestOfPattern(t *testing.T) {
	for pattern, want := range map[string]bool{"{a}*": true, "w{a}:*->f": true, "plain": true, "*{a}": false, "{*}": false, "{}*": false, "{a*": false} {
		if _, fixed := slot.OfPattern([]byte(pattern)); fixed != want {
			t.Errorf("%q: fixed is %v", pattern, fixed)
		}
	}
}
