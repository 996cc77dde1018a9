package workload

import (
	"bufio"
	"reflect"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestEpisodesFollowFromTheSeed(t *testing.T) {
	episode := func(seed uint64) Episode {
		g, err := New(seed)
		if err != nil {
			t.Fatal(err)
		}
		return g.Episode(3)
	}
	if first, again, other := episode(1), episode(1), episode(2); !reflect.DeepEqual(first, again) || reflect.DeepEqual(first, other) {
		t.Error("episodes must be equal just when seeds are")
	}
}

func TestChecksHideOnlyWhatIsOpen(t *testing.T) {
	for _, c := range []struct {
		name      string
		check     Check
		want, got string // RESP, with spaces for line ends
		same      bool
	}{
		{"GET", Exact, "$-1", "*-1", false},
		{"GET", Exact, "$1 1", ":1", false},
		{"SMEMBERS", Unordered, "~2 +a +b", "~2 +b +a", true},
		{"SMEMBERS", Unordered, "~2 +a +b", "*2 +a +b", false},
		{"SMEMBERS", Unordered, "*3 +a +a +b", "*3 +a +b +b", false},
		{"HGETALL", HashPairs, "%2 +a +1 +b +2", "%2 +b +2 +a +1", false},
		{"SSCAN", Scan, "*2 +0 *2 +a +b", "*2 +0 *3 +b +a +b", true},
		{"HSCAN", ScanPairs, "*2 +0 *4 +a +1 +b +2", "*2 +0 *4 +a +2 +b +1", false},
		{"SPOP", Shape, "*1 +a", "*1 +b", true},
		{"SPOP", Shape, "-ERR", "-WRONGTYPE", false},
		{"TTL", Seconds, ":10000", ":9999", true},
		{"TTL", Seconds, ":10000", ":20000", false},
		{"TTL", Seconds, ":-1", ":-2", false},
		{"PEXPIRETIME", Millis, ":5000000000000", ":5000000000001", false},
		{"XPENDING", StreamState, "*4 +1-0 +c :3 :1", "*4 +1-0 +c :9 :1", true},
		{"XPENDING", StreamState, "*4 +1-0 +c :3 :1", "*4 +1-0 +c :3 :2", false},
	} {
		parse := func(text string) []Reply {
			replies, err := readReplies(bufio.NewReader(strings.NewReader(strings.ReplaceAll(text+" ", " ", "\r\n"))), 1)
			if err != nil {
				t.Fatal(err)
			}
			return replies
		}
		if same := FirstDifference([]Command{checked(c.check, c.name)}, parse(c.want), parse(c.got)) < 0; same != c.same {
			t.Errorf("%s: %s against %s: same = %v", c.name, c.want, c.got, same)
		}
	}
}

func TestReadAllSeesEveryChange(t *testing.T) {
	addr := testpeer.Redis.Start(t).Addr
	client, err := Dial(addr)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	before := Contents{}
	for _, change := range []string{
		"SET s 1", "APPEND s 2", "PEXPIREAT s 4000000000000", "PEXPIREAT s 4000000000001", "MOVE s 15",
		"RPUSH l a", "LSET l 0 b", "SADD t a", "SADD t b", "ZADD z 1 a", "ZADD z 2 a",
		"HSET h f 1", "HSET h f 2", "HEXPIRE h 10000 FIELDS 1 f",
		"XADD x 1 f v", "XGROUP CREATE x g 0", "XREADGROUP GROUP g c STREAMS x >", "XACK x g 1", "DEL x",
	} {
		if _, err := client.doWithoutRefusal([]Command{Cmd(strings.Fields(change)...)}); err != nil {
			t.Fatal(err)
		}
		after, err := ReadAll(addr)
		if err != nil {
			t.Fatal(err)
		}
		if before.Diff(after) == "" {
			t.Errorf("%s went unseen", change)
		}
		before = after
	}
}
