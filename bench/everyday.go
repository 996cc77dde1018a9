package main

import (
	"os"
	"slices"
)

const million = 1_000_000

func piped(name, step string) row {
	return row{kind: "pipelined", name: name, shape: pipelined, step: step}
}
func single(name, step string) row {
	return row{kind: "unpipelined", name: name, shape: unpipelined, step: step}
}
func heavy(name, step string) row {
	return row{kind: "analytic", name: name, shape: analytic, step: step}
}

func (b *bench) everydayScenes() []scene {
	const (
		get     = "GET key:{any:1000000}"
		set     = "SET key:{any:1000000} {text:32}"
		zincrby = "ZINCRBY board {any:100} player:{any:1000000}"
	)
	strings := []fill{{million, "SET key:{i} {text:32}"}}
	return []scene{{
		memory: "Strings of 32 bytes", items: million, fills: strings,
		rows: []row{
			piped("GET", get), piped("SET", set), piped("MGET of 10, skewed", "MGET key:{hot:1000000}*10"),
			single("GET", get), single("SET", set),
		},
	}, {
		start: b.withFlags(journalFlags...), fills: strings,
		rows: []row{piped("SET, journal on", set), single("SET, journal on", set)},
	}, {
		memory: "Sessions: UUID key, 1 KB, expiry", items: 200_000,
		fills: []fill{{200_000, "SET session:{i|uuid} {text:1024} EX 3600"}},
		rows: []row{
			piped("Sessions: GET 1 KB by UUID, skewed", "GET session:{hot:200000|uuid}"),
			piped("Sessions: SET 1 KB with expiry", "SET session:{any:200000|uuid} {text:1024} EX 3600"),
		},
	}, {
		memory: "Counters by 64-bit id", items: million, fills: []fill{{million, "INCRBY hits:{i|id64} {any:100000}"}},
		rows: []row{piped("Counters: INCR by 64-bit id", "INCR hits:{any:1000000|id64}")},
	}, {
		fills: []fill{{300_000, "SETBIT login:{i%7} {any:10000000} 1"}},
		rows: []row{
			heavy("Bitmaps: BITCOUNT of 10 million bits", "BITCOUNT login:{any:7}"),
			heavy("Bitmaps: BITOP AND of three", "BITOP AND active login:{any:2} login:{any:2+2} login:{any:3+4}"),
			piped("Bitmaps: SETBIT", "SETBIT login:{any:7} {any:10000000} 1"),
		},
	}, {
		memory: "Carts of five items", items: 300_000,
		fills: []fill{{300_000, "HSET cart:{i|uuid} sku:{any:90000+10000},{any:9+1}*5"}},
		rows: []row{
			piped("Carts: HGETALL", "HGETALL cart:{any:300000|uuid}"),
			piped("Carts: HINCRBY, HDEL", "HINCRBY cart:{one:300000|uuid} sku:{one:10000} 1; HDEL cart:{one:300000|uuid} sku:{one:10000}"),
		},
	}, {
		memory: "Leaderboard members", items: million, fills: []fill{{million, "ZADD board {any:1000000} player:{i}"}},
		rows: []row{
			piped("Leaderboard: ZINCRBY", zincrby), single("Leaderboard: ZINCRBY", zincrby),
			piped("Leaderboard: ZREVRANGE of 10", "ZREVRANGE board {one:990000} {one:990000+9} WITHSCORES"),
		},
	}, {
		memory: "Members with float or tied scores", items: 600_000,
		fills: []fill{{300_000, "ZADD rating {float:5} {i|id64}; ZADD level {any:20} {i|id64}"}},
		rows: []row{
			piped("Leaderboard: ZADD, float scores", "ZADD rating {float:5} {any:300000|id64}"),
			piped("Leaderboard: ZREVRANK, tied scores", "ZREVRANK level {any:300000|id64}"),
		},
	}, {
		fills: []fill{{200_000, "ZADD day:{i%7} {float:100} item:{any:60000}"}},
		rows:  []row{heavy("Rankings: ZUNIONSTORE of three days", "ZUNIONSTORE best 3 day:{one:5} day:{one:5+1} day:{one:5+2}")},
	}, {
		memory: "Feed items of 40 bytes", items: million, fills: []fill{{20_000, "LPUSH feed:{i} {text:40}*50"}},
		rows: []row{
			piped("Feeds: LPUSH, LTRIM", "LPUSH feed:{one:20000} {text:40}; LTRIM feed:{one:20000} 0 49"),
			piped("Feeds: LRANGE of 20, skewed", "LRANGE feed:{hot:20000} 0 19"),
		},
	}, {
		memory: "Facet members, dense ids", items: 1_500_000,
		fills: []fill{{500_000, "SADD colour:{any:12} {i}; SADD size:{any:8} {i}; SADD stock:{any:2} {i}"}},
		rows: []row{
			heavy("Facets: SINTERCARD, dense ids", "SINTERCARD 3 colour:{any:12} size:{any:8} stock:{any:2}"),
			heavy("Facets: SINTER, dense ids", "SINTER colour:{any:12} size:{any:8} stock:{any:2}"),
		},
	}, {
		memory: "Facet members, 64-bit ids", items: 900_000,
		fills: []fill{{300_000, "SADD colour:{any:12} {i|id64}; SADD size:{any:8} {i|id64}; SADD stock:{any:2} {i|id64}"}},
		rows: []row{
			heavy("Facets: SINTER, 64-bit ids", "SINTER colour:{any:12} size:{any:8} stock:{any:2}"),
			piped("Facets: SISMEMBER, 64-bit ids", "SISMEMBER colour:{any:12} {any:300000|id64}"),
		},
	}, {
		memory: "Stream entries", items: million,
		fills: []fill{{million, "XADD meter:{i%100} {i+1700000000000}-0 room {any:500} watts {any:3000}"}},
		rows: []row{
			piped("Streams: XRANGE of 10", "XRANGE meter:{any:100} {any:990000+1700000000000} + COUNT 10"),
			piped("Streams: XADD, capped", "XADD meter:{any:100} MAXLEN ~ 10000 * room {any:500} watts {any:3000}"),
		},
	}, {
		memory: "Array elements of 16 bytes", items: 2 * million, fills: []fill{{2 * million, "ARSET log:{i%200} {i/200} {text:16}"}},
		rows: []row{
			piped("Arrays: ARGET, ARSET", "ARGET log:{any:200} {any:10000}; ARSET log:{any:200} {any:10000} {text:16}"),
			piped("Arrays: ARGETRANGE of 100", "ARGETRANGE log:{any:200} {one:9900} {one:9900+99}"),
		},
	}, {
		memory: "Array elements, readings in rings", items: 4 * million,
		fills: []fill{{400_000, "ARRING sensor:{i%1000} 4000 {any:40}.{any:100}*10"}},
	}, {
		memory: "Array elements, sparse", items: 100_000, fills: []fill{{100_000, "ARSET events:{i%10} {i*1000+1700000000000} {any:100000}"}},
	}, {
		memory: "Arrays of five elements", items: 300_000, fills: []fill{{300_000, "ARSET seats:{i} 0 {any:100000}*5"}},
	}}
}

func everyday(b *bench) (text string, err error) {
	results, err := b.play(b.everydayScenes()...)
	var charted []result
	for _, kind := range []struct{ name, heading string }{
		{"pipelined", "Pipelined, commands per CPU second"},
		{"unpipelined", "Unpipelined, commands per CPU second"},
		{"analytic", "Analytic, commands per CPU second"},
		{"memory", "Memory, resident bytes per item"},
	} {
		rows := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.kind != kind.name })
		text += b.resultTable(kind.heading, rows).withMean(rows).String()
		charted = append(charted, rows...)
	}
	if err == nil && b.write {
		text = "![Redstart as a multiple of the better peer, for each row below](performance.svg)\n\n" + text
		err = os.WriteFile(chartPath, []byte(chart(charted)), 0o644)
	}
	return text, err
}

// journalFlags turn the journal on, and keep it from being compacted.
var journalFlags = []string{"--appendonly", "yes", "--auto-aof-rewrite-percentage", "0"}
