package workload

func init() {
	define(map[string]atom{
		"zset": keys("z1", "z2", "z3", "z4"),
		// Ranges by member mean something only where all scores are equal.
		"lexset": privateKeys("lex1", "lex2"),
		"scorebound": plain(rarely(4, among("-inf", "+inf", "-inf", "inf", "(-inf", "(inf", "(", "[1"), func(s *source) string {
			return oneOf(s, "", "", "(") + float(s)
		})),
		"lexbound": plain(rarely(3, among("-", "+", "-", "+", "[", "(", "m", "+x"), func(s *source) string {
			return oneOf(s, "[", "(") + member(s)
		})),
	})
}

const (
	limit     = "[LIMIT (small|small|index) count]"
	aggregate = "[AGGREGATE (SUM|MIN|MAX|COUNT)]"
	weighted  = "(#{zset|zset|anykey}|1 zset WEIGHTS float|2 zset zset WEIGHTS float float|3 zset anykey zset WEIGHTS small small small|2 zset zset WEIGHTS {float}) " + aggregate
)

var zsetFamily = family{
	readBack: parseForms(`ZRANGE =anykey 0 -1 WITHSCORES`),
	forms: parseForms(`
		6* ZADD zset {float member}
		3* ZADD zset <index member>
		4* ZADD zset [NX|XX] [GT|LT] [CH] [INCR] {float member}
		3* ZINCRBY zset float member
		2* ZREM zset {member}
		ZREM zset <member>
		ZCARD zset
		(ZSCORE zset member|ZMSCORE zset {member})
		2* (ZRANK|ZREVRANK) zset member [WITHSCORE]
		ZCOUNT zset scorebound scorebound
		2* (ZRANGE zset index index [REV]|ZREVRANGE zset index index) [WITHSCORES]
		2* ZRANGE zset scorebound scorebound BYSCORE [REV] ` + limit + ` [WITHSCORES]
		2* (ZRANGEBYSCORE|ZREVRANGEBYSCORE) zset scorebound scorebound [WITHSCORES] ` + limit + `
		ZRANGESTORE zset zset (index index|scorebound scorebound BYSCORE) [REV] ` + limit + `
		(ZREMRANGEBYRANK zset index index|ZREMRANGEBYSCORE zset scorebound scorebound)
		2* (ZPOPMIN|ZPOPMAX) zset [count]
		ZMPOP #{zset} (MIN|MAX) [COUNT count]
		2* (ZUNION|ZINTER) ` + weighted + ` [WITHSCORES]
		2* (ZUNIONSTORE|ZINTERSTORE) zset ` + weighted + `
		(ZDIFF #{zset|anykey} [WITHSCORES]|ZDIFFSTORE zset #{zset|anykey})
		ZINTERCARD #{zset|zset|anykey} [LIMIT count]
		shape: ZRANDMEMBER zset [samplesize [WITHSCORES]]
		scanpairs: ZSCAN zset (0|0|0|badcursor) [MATCH pattern] [COUNT scancount]
		2* ZADD lexset <0 member>
		(ZLEXCOUNT|ZLEXCOUNT|ZREMRANGEBYLEX) lexset lexbound lexbound
		(ZRANGEBYLEX|ZREVRANGEBYLEX) lexset lexbound lexbound ` + limit + `
		(ZRANGE|ZRANGESTORE zset) lexset lexbound lexbound BYLEX [REV] ` + limit + ` [WITHSCORES]
		ZADD zset 1 member ; ((BZPOPMIN|BZPOPMAX) [anykey] =zset timeout|BZMPOP timeout 2 =zset zset (MIN|MAX) [COUNT count])
		! ((BZPOPMIN|BZPOPMAX) zset badtimeout|BZMPOP badtimeout 1 zset MIN)
	`),
}
