package main

// Medium collections are about the largest that the servers keep packed.
var collections = []size{{"small", 20_000, 8}, {"medium", 1600, 100}, {"large", 16, 10_000}}

var families = []family{{
	name: "string", sizes: []size{{"small", 200_000, 32}, {"large", 8000, 4096}},
	load: "SET k:{i} {text:$size}",
	steps: `
		GET $r
		MGET $r*10
		STRLEN $r
		GETRANGE $r $n -1
		SUBSTR $r 0 $n
		DIGEST $r
		LCS $r $r IDX MINMATCHLEN 4
		SET $r {text:$size}
		SET NX: SET $r {text:$size} NX
		SETNX $r {text:$size}
		GETSET $r {text:$size}
		MSET $r,{text:$size}*10
		MSETNX $r,{text:$size}*10
		SETRANGE $r {any:24} {text:8}
		GETDEL $k; SET $k {text:$size}
		DELEX $k IFNE x; SET $k {text:$size}
		APPEND $k {text:16}; SET $k {text:$size}
		SETEX $r 3600 {text:$size}
		PSETEX $r 3600000 {text:$size}
		GETEX $r EX 3600
		MSETEX 10 $r,{text:$size}*10 EX 3600`,
}, {
	name: "counter", sizes: []size{{"small", 200_000, 1}},
	load: "SET k:{i} {any:100000+500000}",
	steps: `
		INCR $r
		DECR $r
		INCRBY $r {any:100}
		DECRBY $r {any:100}
		INCREX $r BYINT 2 UBOUND 900000 EX 3600
		INCRBYFLOAT $r 0.25`,
}, {
	name: "key", sizes: []size{{"small", 200_000, 32}},
	load: "SET k:{i} {text:$size}",
	steps: `
		EXISTS $r
		TYPE $r
		TOUCH $r
		OBJECT ENCODING: OBJECT ENCODING $r
		~OBJECT IDLETIME: OBJECT IDLETIME $r
		OBJECT REFCOUNT: OBJECT REFCOUNT $r
		RANDOMKEY
		~SCAN {any:65536} COUNT 20
		KEYS k:{any:1000}?
		DUMP $r
		RESTORE $r 0 @dump REPLACE
		COPY $r $d REPLACE
		DEL $k; SET $k {text:$size}
		UNLINK $k; SET $k {text:$size}
		RENAME $k $d; RENAME $d $k
		RENAMENX $k $k:new; RENAMENX $k:new $k
		MOVE $k 1; SELECT 1; MOVE $k 0; SELECT 0
		PERSIST $k; EXPIRE $k 3600
		EXPIRE $r {any:1000+3600}
		PEXPIRE $r {any:1000000+3600000}
		EXPIREAT $r {any:1000+4000000000}
		PEXPIREAT $r {any:1000000+4000000000000}
		TTL $r
		PTTL $r
		EXPIRETIME $r
		PEXPIRETIME $r`,
}, {
	name: "bitmap", element: "{#*8+3}", sizes: []size{{"small", 20_000, 128}, {"large", 16, million}},
	load: "SET k:{i} {text:$size}",
	steps: `
		GETBIT $r $a
		BITCOUNT $r
		BITCOUNT range: BITCOUNT $r $a -1 BIT
		BITPOS $r 1 $a -1 BIT
		BITFIELD_RO $r GET u8 $a
		BITOP XOR $d $r $r
		BITOP NOT: BITOP NOT $d $r
		SETBIT $r $a {any:2}
		BITFIELD $r INCRBY u8 $a 1 GET i16 $a`,
}, {
	name: "hyperloglog", element: "user:{#}", sizes: []size{{"small", 4000, 30}, {"large", 32, 5000}},
	load: "PFADD k:{i/$size} $new:{i/$size}",
	steps: `
		PFCOUNT $r
		PFCOUNT of two: PFCOUNT $r $r
		PFMERGE $d $r $r; DEL $d
		PFADD $k $a`,
}, {
	name: "hash", element: "field:{#}", sizes: collections,
	load: "HSET k:{i/$size} $new {text:16}",
	steps: `
		HGET $r $a
		HMGET $r $a*5
		HEXISTS $r $a
		HSTRLEN $r $a
		HLEN $r
		HGETALL $r
		HKEYS $r
		HVALS $r
		HRANDFIELD $r
		HRANDFIELD of 5: HRANDFIELD $r 5 WITHVALUES
		~HSCAN $r 0 COUNT 100
		~DUMP $r
		COPY $r $d REPLACE
		HSET $r $a {text:16}
		HMSET $r $a,{text:16}*5
		HIMPORT PREPARE u a b c d e; HIMPORT SET $d u {text:16}*5
		HSETNX $r $a {text:16}
		HDEL $k $e; HSET $k $e {text:16}
		HGETDEL $k FIELDS 1 $e; HSET $k $e {text:16}
		HINCRBY $r count {any:100}
		HINCRBYFLOAT $r total 0.25
		HEXPIRE $r 3600 FIELDS 1 $a
		HPEXPIRE $r 3600000 FIELDS 1 $a
		HEXPIREAT $r {any:1000+4000000000} FIELDS 1 $a
		HPEXPIREAT $r {any:1000000+4000000000000} FIELDS 1 $a
		HSETEX $r EX 3600 FIELDS 1 $a {text:16}
		HGETEX $r EX 3600 FIELDS 1 $a
		HPERSIST $k FIELDS 1 $e; HEXPIRE $k 3600 FIELDS 1 $e
		HTTL $r FIELDS 1 $a
		HPTTL $r FIELDS 1 $a
		HEXPIRETIME $r FIELDS 1 $a
		HPEXPIRETIME $r FIELDS 1 $a`,
}, {
	name: "list", element: "item:{#|padded}", sizes: collections,
	load: "RPUSH k:{i/$size} $new",
	steps: `
		LLEN $r
		LINDEX $r $n
		LRANGE $r $n {one:$size+9}
		LRANGE of all: LRANGE $r 0 -1
		LPOS $r $a
		SORT $r ALPHA DESC
		SORT_RO $r BY weight:* LIMIT 0 5
		~DUMP $r
		COPY $r $d REPLACE
		LSET $r $n $e
		LINSERT $k AFTER $e new; LREM $k 1 new
		LREM $k 1 $e; RPUSH $k $e
		LPUSH $k $a; RPOP $k
		RPUSH $k $a; LPOP $k
		LPUSHX $k $a; LPOP $k
		RPUSHX $k $a; RPOP $k
		LPOP $k 5; RPUSH $k $a*5
		RPOP $k 5; LPUSH $k $a*5
		LTRIM $k 1 -1; RPUSH $k $a
		LMOVE $k $k LEFT RIGHT
		LMOVEM $k $k LEFT RIGHT COUNT 5 BULK
		BLMOVEM $k $k LEFT RIGHT 1 COUNT 5 BULK
		RPOPLPUSH $k $k:taken; RPOPLPUSH $k:taken $k
		LMPOP 1 $k LEFT; RPUSH $k $a
		BLPOP $k 1; RPUSH $k $a
		BRPOP $k 1; LPUSH $k $a
		BLMOVE $k $k LEFT RIGHT 1
		BRPOPLPUSH $k $k 1
		BLMPOP 1 1 $k LEFT; RPUSH $k $a`,
},
	setFamily("set of text", "user:{#|padded}"),
	setFamily("set of integers", "{#}"),
	setFamily("set of 64-bit ids", "{#|id64}"),
	{
		name: "sorted set", element: "player:{#|padded}", sizes: collections,
		load: "ZADD k:{i/$size} {any:$size} $new",
		steps: `
		ZCARD $r
		ZSCORE $r $a
		ZMSCORE $r $a*5
		ZRANK $r $a
		ZREVRANK $r $a
		ZCOUNT $r $n +inf
		ZRANGE $r $n {one:$size+9} WITHSCORES
		ZRANGE of all: ZRANGE $r 0 -1
		ZREVRANGE $r 0 9 WITHSCORES
		ZRANGEBYSCORE $r $n +inf LIMIT 0 10
		ZREVRANGEBYSCORE $r $n -inf LIMIT 0 10
		ZRANDMEMBER $r
		ZRANDMEMBER of 5: ZRANDMEMBER $r 5 WITHSCORES
		~ZSCAN $r 0 COUNT 100
		ZUNION 2 $r $r WITHSCORES
		ZINTER 2 $r $r
		ZINTERCARD 2 $r $r
		ZDIFF 2 $r none
		ZUNIONSTORE $d 2 $r $r WEIGHTS 1 2
		ZINTERSTORE $d 2 $r $r
		ZDIFFSTORE $d 2 $k k:{own:$keys+1}
		ZRANGESTORE $d $r 0 $n
		~DUMP $r
		COPY $r $d REPLACE
		ZADD $r {any:$size} $a
		ZINCRBY $r {any:5} $a
		ZREM $k $e; ZADD $k $n $e
		ZREMRANGEBYSCORE $k -inf -1; ZADD $k -1 extra
		ZREMRANGEBYRANK $k 0 0; ZADD $k -1 extra
		ZPOPMIN $k; ZADD $k -1 extra
		BZPOPMIN $k 1; ZADD $k -1 extra
		ZMPOP 1 $k MIN; ZADD $k -1 extra
		BZMPOP 1 1 $k MIN; ZADD $k -1 extra
		ZPOPMAX $k; ZADD $k 1000000 top
		BZPOPMAX $k 1; ZADD $k 1000000 top`,
	}, {
		name: "sorted set, tied", element: "word:{#|padded}", sizes: collections,
		load: "ZADD k:{i/$size} 0 $new",
		steps: `
		ZLEXCOUNT $r [$a +
		ZRANGEBYLEX $r [$a + LIMIT 0 10
		ZREVRANGEBYLEX $r [$a - LIMIT 0 10
		ZRANK $r $a
		ZREMRANGEBYLEX $k [$e [$e; ZADD $k 0 $e`,
	}, {
		name: "sorted set, floats", element: "{#|id64}", sizes: collections,
		load: "ZADD k:{i/$size} {float:$size} $new",
		steps: `
		ZSCORE $r $a
		ZRANGE $r $n +inf BYSCORE LIMIT 0 10 WITHSCORES
		ZADD $r {float:$size} $a
		ZINCRBY $r {float:1} $a`,
	}, {
		name: "geo", element: "shop:{#}", sizes: collections,
		load: "GEOADD k:{i/$size} {float:2} {float:2} $new",
		steps: `
		~GEOPOS $r $a
		GEOHASH $r $a
		GEODIST $r $a $a km
		GEOSEARCH $r FROMLONLAT {float:2} {float:2} BYRADIUS 30 km ASC COUNT 10 WITHDIST
		GEOSEARCH box: GEOSEARCH $r FROMMEMBER $a BYBOX 40 40 km
		GEOSEARCHSTORE $d $r FROMMEMBER $a BYRADIUS 20 km
		GEORADIUS $r {float:2} {float:2} 20 km
		GEORADIUS_RO $r {float:2} {float:2} 20 km ASC
		GEORADIUSBYMEMBER $r $a 20 km
		GEORADIUSBYMEMBER_RO $r $a 20 km WITHDIST
		GEOADD $r {float:2} {float:2} $a`,
	}, {
		// Every entry is pending in the group g. The steps that add entries come last, and use ever higher ids.
		name: "stream", element: "{#+1}-0", sizes: collections,
		load: `XADD k:{i/$size} $new room {any:500} note {text:16}
			XGROUP CREATE k:{i} g 0; XREADGROUP GROUP g me STREAMS k:{i} >; XGROUP CREATE k:{i} h 0`,
		steps: `
		XLEN $r
		XRANGE $r $a + COUNT 10
		XRANGE of all: XRANGE $r - +
		XREVRANGE $r $a - COUNT 10
		XREAD COUNT 10 STREAMS $r $a
		XREADGROUP GROUP g me COUNT 5 STREAMS $r $a
		XPENDING $r g
		~XPENDING range: XPENDING $r g $a + 10
		~XINFO STREAM: XINFO STREAM $r
		~XINFO GROUPS: XINFO GROUPS $r
		~XINFO CONSUMERS: XINFO CONSUMERS $r g
		~DUMP $r
		COPY $r $d REPLACE
		XCLAIM $r g me 0 $a
		XAUTOCLAIM $r g me 0 $a COUNT 5
		XNACK $k g FAIL IDS 1 $e; XCLAIM $k g me 0 $e JUSTID
		XACK $k g $e; XCLAIM $k g me 0 $e FORCE JUSTID
		XGROUP SETID: XGROUP SETID $r h $a
		XGROUP CREATE: XGROUP CREATE $k new $; XGROUP DESTROY $k new
		XGROUP CREATECONSUMER: XGROUP CREATECONSUMER $k h new; XGROUP DELCONSUMER $k h new
		XCFGSET $r IDMP-DURATION 100
		XIDMPRECORD $k producer $e $e
		XSETID $k {i+1000000000}-0
		XDEL: XADD $k {i+2000000000}-0 room 1 note {text:16}; XDEL $k {i+2000000000}-0
		XDELEX: XADD $k {i+3000000000}-0 room 1 note {text:16}; XDELEX $k DELREF IDS 1 {i+3000000000}-0
		XACKDEL: XADD $k {i+4000000000}-0 room 1 note {text:16}; XCLAIM $k g me 0 {i+4000000000}-0 FORCE JUSTID; XACKDEL $k g IDS 1 {i+4000000000}-0
		XTRIM $k MAXLEN $size; XADD $k * room {any:500} note {text:16}
		XADD $k MAXLEN $size * room {any:500} note {text:16}`,
	}, {
		name: "array", element: "{#}", sizes: collections,
		load: "ARSET k:{i/$size} $new {text:16}",
		steps: `
		ARLEN $r
		ARCOUNT $r
		ARNEXT $r
		~ARINFO $r
		ARGET $r $a
		ARMGET $r $a*5
		ARGETRANGE $r $n {one:$size+9}
		ARGETRANGE of all: ARGETRANGE $r 0 $size
		ARSCAN $r $a $size LIMIT 10
		ARLASTITEMS $r 10
		ARGREP $r - + MATCH {text:2}
		ARGREP RE: ARGREP $r - + RE ^[a-f]+{text:1}.*z NOCASE
		AROP $r 0 $size USED
		DUMP $r
		COPY $r $d REPLACE
		ARSET $r $a {text:16}
		ARMSET $r $a,{text:16}*5
		ARDEL $k $e; ARSET $k $e {text:16}
		ARDELRANGE $k $e $e; ARSET $k $e {text:16}
		ARRING $k $size {text:16}
		ARSEEK $r $a
		ARINSERT: ARSEEK $k $e; ARINSERT $k {text:16}`,
	}, {
		name: "json", element: "{#}", sizes: collections,
		load: `JSON.SET k:{i} $ {"title":"{text:12}","items":[],"counts":{}}
		JSON.ARRAPPEND k:{i/$size} $.items {"id":$new,"name":"{text:8}","price":{any:100}.1,"sold":false}; JSON.SET k:{i/$size} $.counts.n$new 1`,
		steps: `
		JSON.GET $r $.items[$a].name
		JSON.GET of all: JSON.GET $r
		JSON.GET of a member: JSON.GET $r $.counts.n$a
		JSON.GET with a filter: JSON.GET $r $.items[?(@.id==$a)].name
		JSON.GET with a descent: JSON.GET $r $..id
		JSON.MGET $r*5 $.items[$a]
		JSON.RESP $r $.items[$a]
		JSON.TYPE $r $.items[$a].price
		JSON.STRLEN $r $.items[$a].name
		JSON.ARRLEN $r $.items
		JSON.ARRINDEX $r $.items {"id":$a}
		JSON.OBJLEN $r $.counts
		JSON.OBJKEYS $r $.counts
		~JSON.DEBUG MEMORY $r $.items[$a]
		~DUMP $r
		COPY $r $d REPLACE
		JSON.SET $r $.items[$a].name "{text:8}"
		JSON.MSET $r $.title "{text:12}" $r $.items[$a].name "{text:8}"
		JSON.MERGE $r $.items[$a] {"name":"{text:8}","gone":null}
		JSON.NUMINCRBY $k $.counts.n$e 1000; JSON.NUMINCRBY $k $.counts.n$e -1000
		JSON.NUMMULTBY $r $.items[$a].price 1
		JSON.NUMPOWBY $r $.counts.n$a 2
		JSON.TOGGLE $k $.items[$e].sold; JSON.TOGGLE $k $.items[$e].sold
		JSON.STRAPPEND $k $.title "{text:8}"; JSON.SET $k $.title "{text:12}"
		JSON.ARRAPPEND $k $.items {"id":$a}; JSON.ARRPOP $k $.items
		JSON.ARRINSERT $k $.items $e {"id":$a}; JSON.ARRPOP $k $.items $e
		JSON.ARRPOP $k $.items 0; JSON.ARRAPPEND $k $.items {"id":$a,"name":"{text:8}","price":{any:100}.1,"sold":false}
		JSON.ARRTRIM $k $.items 1 -1; JSON.ARRAPPEND $k $.items {"id":$a,"name":"{text:8}","price":{any:100}.1,"sold":false}
		JSON.CLEAR $k $.counts.n$e; JSON.SET $k $.counts.n$e 1
		JSON.DEL $k $.counts.n$e; JSON.SET $k $.counts.n$e 1
		JSON.FORGET $k $.items[$e].sold; JSON.SET $k $.items[$e].sold false`,
	}, {
		name: "array of numbers", element: "{#}000", sizes: collections,
		load: "ARSET k:{i/$size} $new {any:100000}; ARSET k:{i/$size} $a {any:100}.{any:100}",
		steps: `
		ARGET $r $a
		ARSCAN $r $a 1000000000 LIMIT 10
		AROP SUM: AROP $r 0 1000000000 SUM
		AROP MAX: AROP $r 0 1000000000 MAX
		AROP XOR: AROP $r 0 1000000000 XOR
		AROP MATCH: AROP $r 0 1000000000 MATCH 12
		ARSET $r $a {any:100000}
		ARDEL $k $e; ARSET $k $e {any:100000}`,
	}, {
		name: "vector set", element: "e{#}", sizes: []size{{"small", 2000, 8}, {"large", 8, 2000}},
		load: `VADD k:{i/$size} VALUES 8 {float:1}*8 $new SETATTR "{any:9}"`,
		steps: `
		VCARD $r
		VDIM $r
		~VINFO $r
		VISMEMBER $r $a
		VGETATTR $r $a
		VEMB $r $a
		~VLINKS $r $a
		VRANDMEMBER $r
		~VRANGE $r [$a + 10
		VSIM $r ELE $a NOTHREAD
		VSETATTR $r $a {text:16}
		VADD $r VALUES 8 {float:1}*8 $a
		VREM $k $e; VADD $k VALUES 8 {float:1}*8 $e`,
	}}

// The load removes members at random, so that the sets differ from each other by about a third.
func setFamily(name, element string) family {
	return family{name: name, element: element, sizes: collections,
		load: "SADD k:{i/$size} $new; SREM k:{i/$size} $a",
		steps: `
		SCARD $r
		SISMEMBER $r $a
		SMISMEMBER $r $a*5
		SMEMBERS $r
		SRANDMEMBER $r
		SRANDMEMBER of 5: SRANDMEMBER $r 5
		~SSCAN $r 0 COUNT 100
		SINTER $r $r
		SINTERCARD 2 $r $r
		SUNIONCARD 2 $r $r
		SDIFFCARD 2 $r $r
		SUNION $r $r
		SDIFF $r $r
		SINTERSTORE $d $r $r
		SUNIONSTORE $d $r $r
		SDIFFSTORE $d $r $r
		~DUMP $r
		COPY $r $d REPLACE
		SADD $r $a
		SREM $k $e; SADD $k $e
		SMOVE $k $k:moved $e; SMOVE $k:moved $k $e
		~SPOP $k; SADD $k $fresh`,
	}
}
