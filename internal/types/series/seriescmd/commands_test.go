package seriescmd_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/redstarttest"
)

// A conn runs commands that are separated by semicolons, and shows their replies on a line.
type conn struct {
	*client.Conn
	t testing.TB
}

func dial(t testing.TB, addr string) conn {
	return conn{clienttest.Dial(t, addr), t}
}

func start(t testing.TB, flags ...string) conn { return dial(t, redstarttest.Run(t, flags...).Addr()) }

func (c conn) send(script string) (commands int) {
	for command := range strings.SplitSeq(script, ";") {
		c.Send(strings.Fields(command)...)
		commands++
	}
	if err := c.Flush(); err != nil {
		c.t.Error(err)
	}
	return commands
}

func (c conn) receive(n int) string {
	replies := make([]string, n)
	for i := range replies {
		v, err := c.Receive()
		if err != nil {
			c.t.Error(err)
		}
		replies[i] = clienttest.Show(v)
	}
	return strings.Join(replies, " ")
}

func (c conn) do(script string) string { return c.receive(c.send(script)) }

func (c conn) expect(script, want string) {
	c.t.Helper()
	if got := c.do(script); got != want {
		c.t.Errorf("%s\n got %s\nwant %s", script, got, want)
	}
}

func (c conn) expectPart(script, part string) {
	c.t.Helper()
	if got := c.do(script); !strings.Contains(got, part) {
		c.t.Errorf("%s\n got %s\nwhich lacks %s", script, got, part)
	}
}

func (c conn) await(script, part string) {
	c.t.Helper()
	for start := time.Now(); !strings.Contains(c.do(script), part); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			c.t.Fatalf("%s never gave %s", script, part)
		}
	}
}

func TestWhereRedisDepartsFromItsManual(t *testing.T) {
	c := start(t)
	c.do("TS.CREATE labels LABELS url a=b; TS.MADD labels 1 1 labels 2 2 labels 31 3 labels 32 4")
	c.expect("TS.REVRANGE labels - + AGGREGATION first,last 10 EMPTY", "[[30 3 4] [20 NaN 2] [10 NaN 2] [0 1 2]]")
	c.expect("TS.QUERYINDEX url=a=b", "[labels]")
	c.do("TS.CREATE s; TS.CREATE d; TS.CREATERULE s d AGGREGATION sum 10; TS.MADD s 1 1 s 50 1 s 25 7 s 26 nan")
	c.expect("TS.RANGE d - +; TS.GET d", "[[0 1] [20 7]] [20 7]")
	c.expect("TS.INCRBY s 1 TIMESTAMP; TS.INCRBY n 1 TIMESTAMP -1; EXISTS n", "ERR TSDB: invalid timestamp ERR TSDB: invalid timestamp 0")
	c.do("TS.ADD far 0 1; TS.ADD far 9223372036854775807 1")
	c.expectPart("TS.RANGE far - + AGGREGATION avg 1 EMPTY", "too large")
	c.expect("TS.REVRANGE far - + COUNT 2 AGGREGATION count 1 EMPTY", "[[9223372036854775807 1] [9223372036854775806 0]]")
}

func TestTheLimitOnEmptyBucketsIsForTheWholeCommand(t *testing.T) {
	c := start(t)
	c.do("TS.ADD a 0 1 LABELS k v; TS.ADD a 1000 1; TS.ADD b 0 1 LABELS k v; TS.ADD b 33554000 1; TS.CREATE c; TS.MADD c 0 1 c 1000 1 c 33555000 1")
	c.expectPart("TS.MRANGE - + AGGREGATION avg 1 EMPTY FILTER k=v", "too large")
	c.expectPart("TS.NRANGE 2 a b - + AGGREGATION avg avg 1 EMPTY", "too large")
	c.expectPart("TS.RANGE b - + AGGREGATION min,max 1 EMPTY", "too large")
	c.expectPart("TS.RANGE c - + AGGREGATION avg 1 EMPTY", "too large")
}

// If each bucket looked through the stretch anew, this would take minutes.
func TestBucketsInALongStretchOfNaN(t *testing.T) {
	const end = 200_000
	c := start(t)
	var add strings.Builder
	for i := 1; i < end; i++ {
		fmt.Fprintf(&add, " s %d nan", i)
	}
	c.do(fmt.Sprintf("TS.ADD s 0 0; TS.MADD%s s %d %[2]d", add.String(), end))
	c.expectPart("TS.REVRANGE s - + AGGREGATION last,twa 1 EMPTY", "[100001 0 100001.5] [100000 0 100000.5]")
	c.expectPart("TS.RANGE s - + AGGREGATION twa 1 EMPTY", "[100000 100000.5] [100001 100001.5]")
}

func TestJoins(t *testing.T) {
	c := start(t)
	c.do("TS.CREATE a LABELS room x kind t; TS.CREATE b LABELS room y; TS.CREATE none; TS.MADD a 10 1 a 11 3 a 20 5 b 10 7 b 30 9")
	c.expect("TS.NRANGE 3 a b a - + COUNT 3", "[[10 [1 7 1]] [11 [3 NaN 3]] [20 [5 NaN 5]]]")
	c.expect("TS.NREVRANGE 2 a b - + AGGREGATION avg,count count 10 COUNT 3", "[[30 [NaN NaN 1]] [20 [5 1 NaN]] [10 [2 2 1]]]")
	c.expectPart("TS.NRANGE 2 a b - + AGGREGATION avg 10", "must be equal to numkeys")
	c.expectPart("TS.NRANGE 0 a - +", "numkeys must be a positive integer")
	c.expectPart("TS.NRANGE 3 a b - +", "wrong number")
	c.expectPart("TS.NRANGE 2 a gone - +", "does not exist")
	c.expect("TS.MRANGE 25 + EXCLUDEEMPTY FILTER room=(x,y)", "[[b [] [[30 9]]]]")
	c.expectPart("TS.MRANGE - + EXCLUDEEMPTY FILTER room=x GROUPBY room REDUCE sum", "not allowed with GROUPBY")
	c.expect("TS.MREVRANGE - + COUNT 3 FILTER room=(x,y) kind!=u GROUPBY room REDUCE avg", "[[room=x [] [[20 5] [11 3] [10 1]]] [room=y [] [[30 9] [10 7]]]]")
	c.expect("TS.QUERYLABELS LABELS; TS.QUERYLABELS VALUES room; TS.QUERYLABELS LABELS FILTER room=y", "[kind room] [x y] [room]")
}

func TestReadWaits(t *testing.T) {
	addr := redstarttest.Run(t).Addr()
	c, reader := dial(t, addr), dial(t, addr)
	blocked := func(script string) {
		reader.send(script)
		c.await("INFO clients", "blocked_clients:1")
	}
	c.do("TS.CREATE s; TS.CREATE d; TS.CREATERULE s d AGGREGATION max 10; TS.MADD s 1 1 s 2 2")
	c.expect("TS.READ s - MAX_COUNT 1; TS.READ s +; TS.READ s $; TS.READ gone 0", "[[1 1]] [[2 2]] [] []")
	c.expect("TS.READ s 2 BLOCK 5 2; TS.READ gone $ BLOCK 5 1", "[[2 2]] []")
	c.expectPart("MULTI; TS.READ s $ BLOCK 0 1; EXEC", "not allowed inside MULTI")
	for _, step := range [][3]string{
		{"TS.READ s $ BLOCK 0 2", "TS.ADD s 3 3; TS.ADD s 4 4", "[[3 3] [4 4]]"},
		{"TS.READ d - BLOCK 0 1", "TS.ADD s 10 0", "[[0 4]]"},
		{"TS.READ new $ BLOCK 0 1", "TS.CREATE new; TS.ADD new 0 8", "[[0 8]]"},
		{"TS.READ s $ BLOCK 100000 1", "DEL s", "[]"},
	} {
		blocked(step[0])
		if c.do(step[1]); reader.receive(1) != step[2] {
			t.Errorf("%s did not give %s", step[0], step[2])
		}
	}
}

func TestTheIndexFollowsItsKeys(t *testing.T) {
	server := redstarttest.Run(t)
	c := dial(t, server.Addr())
	for _, step := range [][2]string{
		{"TS.CREATE a LABELS l v l v; TS.ADD b 1 1 LABELS l v; TS.CREATE plain", "[a b]"},
		{"RENAME a c; COPY b d", "[b c d]"},
		{"RENAME plain d; SET b text", "[c]"},
		{"TS.ALTER d LABELS l v; TS.ALTER c LABELS l w", "[d]"},
		{"MOVE d 1", "[]"},
		{"SWAPDB 0 1", "[d]"},
		{"COPY d e; PEXPIRE d 100", "[d e]"},
		{"", "[e]"},
		{"FLUSHDB", "[]"},
	} {
		if step[0] == "" {
			server.Advance(time.Second)
		} else {
			c.do(step[0])
		}
		c.expect("TS.QUERYINDEX l=v", step[1])
	}
	c.expect("SELECT 1; MULTI; TS.QUERYINDEX l=w; EXEC", "OK OK QUEUED [[c]]")
	c.expect("EVAL return(redis.call('TS.MGET','FILTER','l=w')) 0", "[[c [] []]]")
}

func TestRulesFollowTheirKeys(t *testing.T) {
	c := start(t)
	c.do("TS.CREATE s; TS.CREATE d; TS.CREATERULE s d AGGREGATION sum 10; TS.ADD s 1 1")
	c.expect("RENAME s from; RENAME d to; COPY from twin; TS.ADD twin 99 1; TS.ADD from 10 2; TS.RANGE to - + LATEST", "OK OK 1 99 10 [[0 1] [10 2]]")
	c.expectPart("TS.INFO from", "sourceKey nil rules [[to 10 SUM 0]]")
	c.expectPart("TS.INFO to", "sourceKey from rules []")
	c.expect("MULTI; TS.ADD from 20 3; RENAME to to2; TS.GET to2 LATEST; EXEC", "OK QUEUED QUEUED QUEUED [20 OK [20 3]]")
	c.expect("EVAL return(redis.call('TS.ADD',KEYS[1],30,4)) 1 from; TS.GET to2", "30 [20 3]")

	payload, _ := c.Do("DUMP", "from")
	if _, err := c.Do("RESTORE", "from", "0", payload.Text, "REPLACE"); err != nil {
		t.Fatal(err)
	}
	c.expect("TS.ADD from 40 5; TS.GET to2 LATEST", "40 [20 3]")
	c.expect("TS.CREATERULE to2 from AGGREGATION min 5; DEL from; TS.CREATE from; TS.MADD to2 50 1 to2 60 1; TS.GET from", "OK 1 OK [50 60] []")
	c.expectPart("TS.INFO to2", "sourceKey nil rules []")
}

func TestCompactionPolicy(t *testing.T) {
	c := start(t, "--ts-compaction-policy", "max:10m:1h;avg:1s:0:5m", "--ts-retention-policy", "77777", "--ts-duplicate-policy", "sum")
	c.expect("CONFIG GET ts-compaction-policy", "[ts-compaction-policy max:10m:1h;avg:1s:0d:5m]")
	c.expect("TS.CREATE made; TS.ADD a 1 2 LABELS l v; TS.ADD a 1 2; TS.ADD a 10 0; TS.GET a_MAX_10", "OK 1 1 10 [0 4]")
	c.expect("TS.QUERYINDEX l=v; DBSIZE", "[a a_AVG_1000_5 a_MAX_10] 4")
	c.expectPart("TS.INFO a_MAX_10", "retentionTime 3600000")
	c.expectPart("TS.INFO a_MAX_10", "labels [[l v] [aggregation MAX] [time_bucket 10]] sourceKey a")
	c.expectPart("TS.INFO made", "retentionTime 77777")
	c.expect("MULTI; TS.INCRBY b 1 TIMESTAMP 1; EXEC; EVAL return(redis.call('TS.ADD',KEYS[1],1,1)) 1 c; DBSIZE", "OK QUEUED [1] 1 10")
}

func TestAccessControl(t *testing.T) {
	c := start(t)
	c.do("TS.ADD mine:a 1 1 LABELS l v own x; TS.ADD other 1 2 LABELS l v secret y; TS.CREATE mine:b; TS.CREATE sums")
	c.do("TS.CREATERULE mine:a sums AGGREGATION sum 10; ACL SETUSER u on nopass ~mine:* +@timeseries; AUTH u x")
	c.expectPart("TS.MGET FILTER l=v", "NOPERM TSDB: current user")
	c.expectPart("TS.MRANGE - + FILTER l=v GROUPBY l REDUCE sum", "NOPERM")
	c.expectPart("TS.CREATERULE other mine:b AGGREGATION sum 10", "NOPERM")
	c.expect("TS.MGET FILTER own=x; TS.QUERYLABELS LABELS; TS.QUERYINDEX l=v", "[[mine:a [] [1 1]]] [l own] [mine:a other]")
	c.expect("TS.MADD mine:a 2 5 mine:a 10 1; AUTH default x; TS.GET sums", "[2 10] OK [0 5]")
}

func TestEvents(t *testing.T) {
	addr := redstarttest.Run(t, "--notify-keyspace-events", "Edg").Addr()
	c, listener := dial(t, addr), dial(t, addr)
	listener.do("PSUBSCRIBE *")
	c.do("TS.CREATE s; TS.CREATE d; TS.ALTER s; TS.CREATERULE s d AGGREGATION sum 10; TS.ADD s 1 1; TS.INCRBY s 1 TIMESTAMP 10; TS.DEL s 0 5; TS.DELETERULE s d")
	for event := range strings.SplitSeq("create s,create d,alter s,createrule:src s,createrule:dest d,add s,add:dest d,incrby s,del s,deleterule:src s,deleterule:dest d", ",") {
		if got, want := listener.receive(1), fmt.Sprintf("[pmessage * __keyevent@0__:ts.%s]", event); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
