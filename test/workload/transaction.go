package workload

var transactionFamily = family{forms: parseForms(`
	3* MULTI ; @ ; EXEC
	3* MULTI ; @ ; @ ; @ ; EXEC
	MULTI ; @ ; DISCARD
	MULTI ; @ ; (MULTI|WATCH anykey|UNWATCH|NOSUCHCOMMAND [word]|GET|DISCARD word) ; @ ; EXEC
	5* WATCH {usedkey} ; @ ; MULTI ; @ ; EXEC
	WATCH {usedkey} ; @ ; UNWATCH ; MULTI ; EXEC
	(EXEC|DISCARD|UNWATCH|WATCH anykey)
`)}

// Inside MULTI, blocking commands answer at once.
var blockingFamily = family{forms: parseForms(`
	RPUSH list {element}
	ZADD zset {float member}
	(XADD stream newid 'f' word|XGROUP CREATE stream group 0 MKSTREAM)
	MULTI ; (BLPOP|BRPOP) {list} timeout ; EXEC
	MULTI ; (BRPOPLPUSH list list|BLMOVE list list (LEFT|RIGHT) (LEFT|RIGHT)) timeout ; EXEC
	MULTI ; BLMPOP timeout #{list} (LEFT|RIGHT) [COUNT count] ; EXEC
	MULTI ; (BZPOPMIN|BZPOPMAX) {zset} timeout ; EXEC
	MULTI ; BZMPOP timeout #{zset} (MIN|MAX) [COUNT count] ; EXEC
	MULTI ; XREAD [COUNT count] BLOCK small STREAMS stream (id|$|+) ; EXEC
	MULTI ; XREADGROUP GROUP group consumer [COUNT count] BLOCK small STREAMS stream ('>'|id) ; EXEC
`)}
