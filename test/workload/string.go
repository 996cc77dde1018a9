package workload

func init() {
	define(map[string]atom{
		"string":  keys("s1", "s2", "s3", "", "s:\xff \r\n"),
		"counter": keys("n1", "n2"),
		"text":    privateKeys("lcs1", "lcs2", "lcs3"), // short, as LCS is quadratic
		"letters": plain(func(s *source) string {
			letters := make([]byte, s.IntN(30))
			for i := range letters {
				letters[i] = oneOf(s, []byte("acgt")...)
			}
			return string(letters)
		}),
		"byteoffset": delicate(rarely(10, among("-1", "536870912", "9223372036854775807", "1.5"), func(s *source) string {
			return between(0, oneOf(s, 8, s.longest))(s)
		})),
		// The digests of "a", "hello" and "", and of nothing known. It is never spoiled,
		// as Redis replies twice to a SET with GET and a digest of the wrong length.
		"digest": fixed(among("e6c632b61e964e1f", "9555e8555c62dcfd", "9555E8555C62DCFD", "2d06800538d394c2", "0000000000000000", "zzzzzzzzzzzzzzzz")),
	})
}

const condition = "IFEQ word|IFNE word|IFDEQ digest|IFDNE digest"

var stringFamily = family{
	readBack: parseForms(`GET =anykey`),
	forms: parseForms(`
		3* SET string value
		4* SET string value [NX|XX|` + condition + `] [GET] [` + expiry + `|KEEPTTL]
		SET string ('a'|'hello') ; (SET =string word|DELEX =string) (` + condition + `)
		(SET string word|DELEX string) (IFDEQ|IFDNE) (word|digest)
		SET counter (int|float)
		(SETNX|GETSET|APPEND|APPEND) string value
		(SETEX string seconds|PSETEX string millis) value
		(MSET|MSETNX) {string value}
		MSETEX #{string value} [NX|XX] [` + expiry + `|KEEPTTL]
		3* (GET|GET|GETDEL|STRLEN|DIGEST) (string|counter)
		MGET {string|counter}
		GETEX string [` + expiry + `|PERSIST]
		DELEX string [` + condition + `]
		2* (GETRANGE|SUBSTR) (string|counter) index index
		SETRANGE (string|string|counter) byteoffset value
		APPEND counter small
		(INCR|DECR) counter
		2* (INCRBY|DECRBY) counter int
		INCRBYFLOAT counter float
		INCREX counter [BYINT int] [SATURATE] [LBOUND int] [UBOUND int] [` + expiry + `|PERSIST] [ENX]
		INCREX counter [BYFLOAT float] [SATURATE] [LBOUND float] [UBOUND float] [` + expiry + `|PERSIST] [ENX]
		2* INCREX counter [BYINT int|BYFLOAT float] [SATURATE] [LBOUND (-20|0)] [UBOUND (5|200)] [EX seconds [ENX]]
		SET text letters
		2* LCS text text [LEN] [IDX] [MINMATCHLEN small] [WITHMATCHLEN]
	`),
}
