package durability

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/workload"
)

// The folders testdata/redis-VERSION/FORM are data directories that releases of Redis wrote when they
// were sent the commands below: 2.8 to 5.0 built from their tags, and the later ones from conda-forge.
//
//	go test ./test/durability -run OldRedis -old-redis /path/to/redis-server
var oldRedis = flag.String("old-redis", "", "a redis-server whose files TestFilesOfOldRedis adds to testdata")

// Each line starts with the first release that has the command. LONG forces a collection's large
// encoding and is compressible, and NUMBERS has an integer of each width that the small encodings have.
const (
	beforeRewrite = `
2.8 MSET text hello int8 -100 int16 30000 int32 -2000000000 int64 9000000000000 padded 007 compressed LONG
2.8 SETBIT bitmap 77 1
2.8 PFADD sketch a b c
2.8 PEXPIREAT text 4102444800123
2.8 RPUSH list:small a NUMBERS
2.8 RPUSH list:large LONG a b c NUMBERS LONG z
2.8 SADD set:16 1 -2
2.8 SADD set:32 1 -70000
2.8 SADD set:64 NUMBERS
2.8 SADD set:small a 1
2.8 SADD set:large LONG 1
2.8 ZADD zset:small 1 a 0.1 b -inf c 1e100 12
2.8 ZADD zset:large 0.1 LONG inf a -inf b -3 c
2.8 HMSET hash:small f v NUMBERS
2.8 HMSET hash:large f LONG 1 2
3.2 GEOADD places 13.361389 38.115556 a 15.087269 37.502669 b
5.0 XADD stream 1-1 f 1
5.0 XADD stream 1-2 f text
5.0 XADD stream 2-0 g LONG h -5000
5.0 XADD stream 3-0 f 3
5.0 XADD stream 9000000000000-7 f 4
5.0 XDEL stream 1-2
5.0 XGROUP CREATE stream readers 0
5.0 XREADGROUP GROUP readers alice COUNT 2 STREAMS stream >
5.0 XADD stream:empty MAXLEN 0 5-5 f v
7.0 FUNCTION LOAD LIBRARY
7.4 HPEXPIREAT hash:small 4102444800456 FIELDS 1 f
7.4 HPEXPIREAT hash:large 4102444800789 FIELDS 1 f
2.8 SELECT 9
2.8 SET elsewhere 9
2.8 SELECT 0`
	afterRewrite = `
2.8 INCRBYFLOAT float 1.5
2.8 HINCRBYFLOAT hash:small float 2.5
2.8 EXPIREAT list:small 4102444800
2.8 SADD popped only
2.8 SPOP popped
2.8 BRPOPLPUSH list:large list:moved 0
2.8 SORT set:64 DESC STORE list:sorted
2.8 ZUNIONSTORE zset:union 2 zset:small set:small
2.8 MULTI
2.8 PFCOUNT sketch
2.8 EXEC
2.8 MULTI
2.8 INCR int8
2.8 INCR text
2.8 EXEC
2.8 EVAL redis.pcall('INCR','text')redis.call('INCR','scripted')redis.call('INCR','text') 0
5.0 XREADGROUP GROUP readers bob COUNT 1 STREAMS stream >
5.0 XACK stream readers 1-1
5.0 XADD stream MAXLEN ~ 100 9000000000001-0 f 5
2.8 MOVE padded 3`
)

// send runs the lines that a release has. Some fail on purpose.
func (s *server) send(release float64, lines string) {
	macros := map[string][]string{
		"LONG":    {strings.Repeat("long ", 14)},
		"NUMBERS": strings.Fields("0 12 13 -128 4000 -32768 8000000 -2000000000 9000000000000 -9223372036854775808"),
		"LIBRARY": {library},
	}
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		words := strings.Fields(line)
		if since, _ := strconv.ParseFloat(words[0], 64); since > release {
			continue
		}
		var args []string
		for _, word := range words[1:] {
			if expanded, ok := macros[word]; ok {
				args = append(args, expanded...)
			} else {
				args = append(args, word)
			}
		}
		if _, err := s.conn.Do(args...); err != nil && args[0] != "EVAL" {
			s.t.Fatalf("%s: %v", line, err)
		}
	}
}

func recordOldRedis(t *testing.T, form string) {
	p := testpeer.StartProgram(t, *oldRedis, "--save", "", "--appendonly", map[bool]string{true: "no", false: "yes"}[form == "dump"])
	s := &server{Process: p, t: t}
	s.conn = s.dial()
	version := regexp.MustCompile(`redis_version:((\d+\.\d+)\S+)`).FindStringSubmatch(s.do("INFO server").Text)
	release, _ := strconv.ParseFloat(version[2], 64)
	if release < 4 && form == "preamble" {
		return
	}
	s.send(release, `
		3.2 CONFIG SET list-max-ziplist-size 4
		3.2 CONFIG SET list-compress-depth 1
		5.0 CONFIG SET stream-node-max-entries 3
		4.0 CONFIG SET aof-use-rdb-preamble `+map[bool]string{true: "yes", false: "no"}[form == "preamble"])
	if s.send(release, beforeRewrite); form != "dump" {
		s.do("BGREWRITEAOF")
		s.await("aof_rewrite_in_progress:0")
	}
	if s.send(release, afterRewrite); form == "dump" {
		s.do("SAVE")
	}
	s.Terminate()
	must(t, os.CopyFS(fmt.Sprintf("testdata/redis-%s/%s", version[1], form), os.DirFS(p.Dir)))
}

func TestFilesOfOldRedis(t *testing.T) {
	if *oldRedis != "" {
		for _, form := range []string{"dump", "text", "preamble"} {
			recordOldRedis(t, form)
		}
	}
	recorded, _ := filepath.Glob("testdata/redis-*/*")
	if len(recorded) == 0 {
		t.Fatal("there are no files")
	}
	for _, files := range recorded {
		name := strings.TrimPrefix(files, "testdata/redis-")
		t.Run(name, func(t *testing.T) {
			release, _ := strconv.ParseFloat(name[:3], 64)
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(files)))
			loaded, direct := start(t, redstart, dir), start(t, redstart, t.TempDir(), "--appendonly", "no")
			direct.send(release, beforeRewrite+afterRewrite)
			settled := func(s *server) workload.Contents {
				s.do("PFCOUNT sketch") // Old releases do not always record the count that this caches.
				unrecorded := []string{"entries-read"}
				if release < 7 {
					unrecorded = slices.Concat(unrecorded, []string{"entries-added", "max-deleted-entry-id"})
				}
				return s.contents().AllowForPeerMaster().WithoutStreamFields(unrecorded...)
			}
			if difference := settled(direct).Diff(settled(loaded)); difference != "" {
				t.Error(difference)
			}
			if release >= 7 && loaded.do("FCALL answer 0").Int != 42 {
				t.Error("the function is lost")
			}
		})
	}
}
