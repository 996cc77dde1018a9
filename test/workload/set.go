package workload

func init() {
	define(map[string]atom{"set": keys("set1", "set2", "set3", "set4")})
}

var setFamily = family{
	readBack: parseForms(`unordered: SMEMBERS =anykey`),
	forms: parseForms(`
		6* SADD set {member}
		3* SADD set <member>
		SADD set value
		2* SREM set {member}
		SREM set <member>
		2* SCARD set
		2* SISMEMBER set member
		SMISMEMBER set {member|int}
		2* SMOVE set set member
		unordered: SMEMBERS set
		3* unordered: (SINTER|SUNION|SDIFF) {set}
		3* (SINTERSTORE|SUNIONSTORE|SDIFFSTORE) set {set}
		2* SINTERCARD #{set} [LIMIT count]
		shape: SRANDMEMBER set [samplesize]
		! unordered: (SRANDMEMBER|SPOP) set (100000|0|'-x') [word]
		shape: SPOP set [count] ; SCARD =set ; DEL =set
		scan: SSCAN set (0|0|0|badcursor) [MATCH pattern] [COUNT scancount]
	`),
}
