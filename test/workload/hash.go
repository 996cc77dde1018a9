package workload

func init() {
	define(map[string]atom{"hash": keys("h1", "h2", "h3")})
}

var hashFamily = family{
	readBack: parseForms(`hashpairs: HGETALL =anykey`),
	forms: parseForms(`
		5* (HSET|HSET|HMSET) hash {member value}
		HSET hash <member word>
		HSETNX hash member value
		2* HDEL hash {member}
		HDEL hash <member>
		3* (HGET|HEXISTS|HSTRLEN) hash member
		HMGET hash {member}
		HLEN hash
		HGETDEL hash FIELDS #{member}
		2* HINCRBY hash member int
		2* HINCRBYFLOAT hash member float
		hashpairs: HGETALL hash
		hashitems: (HKEYS|HVALS) hash
		shape: HRANDFIELD hash [samplesize [WITHVALUES]]
		scanpairs: HSCAN hash (0|0|0|badcursor) [MATCH pattern] [COUNT scancount]
		! scan: HSCAN hash 0 [MATCH pattern] [COUNT scancount] NOVALUES
	`),
}

var hashExpiryFamily = family{
	readBack: parseForms(`
		hashpairs: HGETALL =anykey
		millis: HPEXPIRETIME =anykey FIELDS #{member}
	`),
	forms: parseForms(`
		3* HSET hash {member value}
		HSET hash <member small>
		HDEL hash {member}
		(HINCRBY|HINCRBYFLOAT) hash member small
		HLEN hash
		5* (HEXPIRE hash seconds|HPEXPIRE hash millis|HEXPIREAT hash epochseconds|HPEXPIREAT hash epochmillis) [NX|XX|GT|LT] FIELDS #{member}
		HEXPIRE hash seconds FIELDS #{member} [NX|XX|GT|LT]
		(HPERSIST|HGETDEL) hash FIELDS #{member}
		2* seconds: (HTTL|HEXPIRETIME) hash FIELDS #{member}
		2* millis: (HPTTL|HPEXPIRETIME) hash FIELDS #{member}
		2* HGETEX hash [` + expiry + `|PERSIST] FIELDS #{member}
		3* HSETEX hash [FNX|FXX] [` + expiry + `|KEEPTTL] FIELDS #{member value}
		(HGETEX hash FIELDS #{member}|HSETEX hash FIELDS #{member word}) [` + expiry + `]
	`),
}
