package workload

func init() {
	define(map[string]atom{
		"list":    keys("l1", "l2", "l3"),
		"element": plain(rarely(4, value, member)),
	})
}

// LSET is not spoiled: Redis cuts an index down to 32 bits, and may replace some other element.
var listFamily = family{
	readBack: parseForms(`LRANGE =anykey 0 -1`),
	forms: parseForms(`
		5* (LPUSH|RPUSH) list {element}
		2* (LPUSH|RPUSH) list <member>
		(LPUSHX|RPUSHX) list {element}
		3* (LPOP|RPOP) list [count]
		LLEN list
		2* LINDEX list index
		2* LRANGE list index index
		2* ! LSET list (index|index|index|index|2147483647|'1x') element
		3* LINSERT list (BEFORE|AFTER) member element
		2* LREM list index element
		LTRIM list index index
		3* LPOS list element [RANK index] [COUNT small] [MAXLEN count]
		2* LMOVE list list (LEFT|RIGHT) (LEFT|RIGHT)
		RPOPLPUSH list list
		LMPOP #{list} (LEFT|RIGHT) [COUNT count]
		RPUSH list element ; (BLPOP|BRPOP) [anykey] =list [anykey] timeout
		RPUSH list element ; (BRPOPLPUSH =list list|BLMOVE =list list (LEFT|RIGHT) (LEFT|RIGHT)) timeout
		RPUSH list element ; BLMPOP timeout 2 =list list (LEFT|RIGHT) [COUNT count]
		! ((BLPOP|BRPOP) list badtimeout|BRPOPLPUSH list list badtimeout|BLMOVE list list LEFT RIGHT badtimeout|BLMPOP badtimeout 1 list LEFT)
	`),
}
