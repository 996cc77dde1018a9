package workload

func init() {
	define(map[string]atom{
		"key":      {roleFixed, rarely(3, keys("k1", "k2", "k:3").pick, anyKey)},
		"db":       plain(rarely(10, among("15", "16", "-1"), among("0", "1"))),
		"typename": plain(rarely(4, among("STRING", "none"), typeName)),
		"lastdump": delicate(among(LastDump)),
	})
}

var genericFamily = family{
	readBack: parseForms(`
		TYPE =anykey
		millis: PEXPIRETIME =anykey
	`),
	forms: parseForms(`
		6* SET key value [` + expiry + `]
		2* (DEL|UNLINK) {key}
		3* (EXISTS|TOUCH) {key}
		2* TYPE key
		8* (EXPIRE key seconds|PEXPIRE key millis|EXPIREAT key epochseconds|PEXPIREAT key epochmillis) [NX|XX] [GT|LT]
		2* PERSIST key
		3* seconds: (TTL|EXPIRETIME) key
		3* millis: (PTTL|PEXPIRETIME) key
		4* (RENAME|RENAMENX) key key
		4* COPY key key [DB db] [REPLACE]
		2* MOVE key db
		(SELECT db|SELECT 0|SELECT 0|SWAPDB db db)
		2* DBSIZE
		2* unordered: KEYS pattern
		2* scan: SCAN (0|0|0|badcursor) [MATCH pattern] [COUNT scancount] [TYPE typename]
		shape: RANDOMKEY
		shape: OBJECT (ENCODING|REFCOUNT|IDLETIME|FREQ) key
		(PING [word]|ECHO value|WAIT 0 0|(FLUSHDB|FLUSHDB|FLUSHALL) [SYNC|ASYNC])
	`),
}

var dumpFamily = family{forms: parseForms(`
	SET key value [` + expiry + `]
	4* shape: DUMP key ; RESTORE key (0|0|millis) lastdump [REPLACE] [IDLETIME small|FREQ small]
	shape: DUMP key ; RESTORE =key 0 lastdump REPLACE
	shape: DUMP key ; RESTORE key epochmillis lastdump ABSTTL [REPLACE]
	RESTORE key (0|-1) value [REPLACE] [IDLETIME int] [FREQ int]
`)}
