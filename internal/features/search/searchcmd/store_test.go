package searchcmd_test

import (
	"net"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

// definitions use every part of a dump that Redis 8.0 has too.
const definitions = `
	FT.CREATE gone SCHEMA t TEXT => OK
	FT.CREATE a PREFIX 2 a: b: FILTER @n>0 LANGUAGE german SCORE 0.5 PAYLOAD_FIELD p STOPWORDS 1 der SCHEMA t AS u TEXT WEIGHT 2 SORTABLE n NUMERIC => OK
	FT.ALTER a SCHEMA ADD g TAG SEPARATOR ; INDEXMISSING s GEOSHAPE FLAT v VECTOR HNSW 8 TYPE FLOAT32 DIM 2 DISTANCE_METRIC COSINE M 8 => OK
	FT.CREATE j ON JSON NOFREQS TEMPORARY 1000 SCHEMA $.g[*] AS g TAG $.p AS p GEO $.v AS v VECTOR FLAT 6 TYPE FLOAT64 DIM 2 DISTANCE_METRIC L2 => OK
	FT.ALIASADD live j => OK
	FT.ALIASUPDATE live a => OK
	FT.ALIASADD old j => OK
	FT.ALIASDEL old => OK
	FT.SYNUPDATE a boats Boot schiff => OK
	FT.DROPINDEX gone => OK
	HSET a:1 t 'der Boot' n 1 => 2
	JSON.SET j:1 $ {"g":["x","y"]} => OK`

// shape describes the indexes of definitions, once they are built.
func (c *conn) shape() string {
	var parts []string
	eventually(c.t, "the indexes are there", func() bool {
		replies := c.send(split("FT.SEARCH live schiff NOCONTENT"), split("FT.SEARCH j @g:{y} NOCONTENT"))
		return show(replies[0])+show(replies[1]) == "[1 a:1][1 j:1]"
	})
	for _, name := range []string{"a", "j"} {
		info := c.do("FT.INFO " + name)
		parts = append(parts, show(info.Get("index_options")), show(info.Get("index_definition")), show(info.Get("attributes")), show(info.Get("stopwords_list")))
	}
	if names := c.do("FT._LIST").Strings(); len(names) != 2 || c.send(split("FT.INFO old"))[0].Err() == nil {
		c.t.Errorf("the indexes are %s, or an alias is left", names)
	}
	return strings.Join(parts, "\n")
}

func (c *conn) expectShape(want string) {
	c.t.Helper()
	if got := c.shape(); got != want {
		c.t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func (c *conn) follow(addr string) {
	host, port, err := net.SplitHostPort(addr)
	must(c.t, err)
	c.do("REPLICAOF " + host + " " + port)
	eventually(c.t, "the replica is online", func() bool { return strings.Contains(c.do("INFO replication").Text, "master_link_status:up") })
}

func TestDefinitionsLast(t *testing.T) {
	for _, export := range []string{"yes", "no"} {
		n := start(t, t.TempDir(), "--search-export-definitions", export, "--enable-debug-command", "yes")
		n.replay(definitions)
		want := n.shape()
		n.restart()
		n.expectShape(want)
		n.do("DEBUG RELOAD")
		n.expectShape(want)
		n.send([]string{"ECHO", "redstart-search\r\n*2\r\n$12\r\nFT.DROPINDEX\r\n$1\r\na\r\n"})
		n.restart()
		n.expectShape(want)

		n.replay(`
			FT.DROPINDEX j => OK
			KEYS * => [a:1]
			FLUSHALL => OK
			FT._LIST => []`)
		n.restart()
		n.replay("FT._LIST => []")
	}
}

func TestATemporaryIndexGoesWithItsDocuments(t *testing.T) {
	n := start(t, t.TempDir())
	n.replay(`
		FT.CREATE i PREFIX 1 a TEMPORARY 100 SCHEMA t TEXT => OK
		HSET a t x => 1
		HSET b t x => 1
		FT.SEARCH i x NOCONTENT => [1 a]`)
	if uses := n.do("FT.INFO i").Get("number_of_uses").Int; uses != 2 {
		t.Errorf("%d uses have kept it alive", uses)
	}
	eventually(t, "it is dropped", func() bool {
		n.millis.Add(5000)
		return len(n.do("FT._LIST").Elems) == 0
	})
	n.restart()
	n.replay(`
		FT._LIST => []
		KEYS * => [b]`)
}

func TestDefinitionsMoveBothWays(t *testing.T) {
	for _, c := range []struct {
		name                string
		fromRedis, inStream bool
	}{{"dump to Redis", false, false}, {"stream to Redis", false, true}, {"dump from Redis", true, false}, {"stream from Redis", true, true}} {
		t.Run(c.name, func(t *testing.T) {
			replica, process := searchPeer(t, "--repl-diskless-sync-delay", "0", "--propagation-error-behavior", "panic")
			n := start(t, t.TempDir())
			master, addr := n.conn, n.server.Addr()
			if c.fromRedis {
				master, replica, addr = replica, master, process.Addr
			}
			if c.inStream {
				replica.follow(addr)
			}
			master.replay(definitions)
			replica.follow(addr)
			replica.expectShape(master.shape())
			master.do("FT.CREATE late SCHEMA t TEXT")
			eventually(t, "the index arrives", func() bool { return len(replica.do("FT._LIST").Elems) == 3 })
			master.do("FT.ADD late added 0.5 FIELDS t word")
			eventually(t, "the document arrives", func() bool { return replica.do("HGET added t").Text == "word" })
			master.do("FLUSHALL")
			eventually(t, "the flush arrives", func() bool { return len(replica.do("FT._LIST").Elems) == 0 })
		})
	}
}

func TestRedisWithoutSearchReadsADumpThatDoesNotExport(t *testing.T) {
	dir := t.TempDir()
	n := shop(t, dir)
	n.do("CONFIG SET search-export-definitions no")
	n.do("SAVE")
	dial(t, testpeer.Redis.Start(t, "--dir", dir).Addr).replay("HGET c:3 age => 41.5")
}
