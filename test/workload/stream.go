package workload

import (
	"fmt"
	"strconv"
)

func init() {
	streams := keys("x1", "x2")
	define(map[string]atom{
		"stream": streams,
		// Once a stream's ids are ahead of the clock, * does not depend on it.
		"futurestream": {roleFixed, func(s *source) string {
			if s.streamBase == 0 {
				return keys("x3").pick(s)
			}
			return streams.pick(s)
		}},
		"futureid":  delicate(func(s *source) string { return strconv.Itoa(farFutureMillis+s.streamTime) + "-*" }),
		"futureold": delicate(func(s *source) string { return strconv.Itoa(farFutureMillis+s.streamTime) + "-0" }),
		"newid":     delicate(rarely(30, badID, newID)),
		"id":        plain(rarely(40, badID, oldID)),
		"idbound": plain(rarely(3, among("-", "+", "-", "+", "0", "(-", "(0-0", "("+maxID, maxID), func(s *source) string {
			return oneOf(s, "", "", "(") + oldID(s)
		})),
		"maxlen":   plain(rarely(4, count, between(10, 300))),
		"group":    plain(rarely(8, among("g2"), among("g"))),
		"consumer": plain(among("alice", "alice", "bob", "")),
		"producer": plain(among("p1", "p1", "p2", "")),
		// An entry has been idle for seconds at most, or was made to look idle for hours.
		"minidle": delicate(among("0", "0", "0", "5000000", "-1")),
		"idle":    delicate(lifetime(1000)),
		"longago": delicate(between(1, 3)),
	})
}

const maxID = "18446744073709551615-18446744073709551615"

var badID = among("0-0", "0", "0-1", "1-", "-1", "1-2-3", "1-x", "", "18446744073709551616-0", "0-*", "$", ">", "+", "-")

func newID(s *source) string {
	s.streamTime += oneOf(s, 0, 1, 1, 1)
	return strconv.Itoa(s.streamBase+s.streamTime) + oneOf(s, "", "-0", "-0", "-1", "-*", "-*", "-*")
}

func oldID(s *source) string {
	age := s.IntN(1 + min(s.streamTime, oneOf(s, 3, 10, 1000)))
	return fmt.Sprint(s.streamBase+s.streamTime-age, oneOf(s, "", "-0", "-0", "-0", "-1"))
}

const (
	entry      = "('f' value|'f' small 'g' word|{member word})"
	references = "[KEEPREF|DELREF|ACKED]"
	threshold  = "(MAXLEN [=] maxlen|MINID [=] id)"
	burst      = "XADD stream newid 'f' small ; XADD =stream newid 'f' word ; XADD =stream newid 'f' small ; XADD =stream newid 'f' word"
)

// What ~ trims depends on the size of chunks, so an exact trim follows it.
var streamFamily = family{
	readBack: parseForms(`XRANGE =anykey - +`),
	forms: parseForms(`
		8* XADD stream newid ` + entry + `
		6* ` + burst + ` ; ` + burst + `
		XADD stream newid <member word>
		2* XADD stream [NOMKSTREAM] ` + references + ` [` + threshold + ` [LIMIT small]] newid ` + entry + `
		XADD futurestream futureid 'f' word ; XADD =futurestream * ` + entry + `
		XADD futurestream futureid 'f' word ; XADD =futurestream (IDMP producer small|IDMPAUTO producer) * 'f' small
		XADD futurestream futureid 'f' word ; XIDMPRECORD =futurestream producer small futureold
		XCFGSET futurestream {IDMP-DURATION (1000|1000|86400|86401|0)|IDMP-MAXSIZE (1|2|2|100|10001|0)}
		XADD stream MAXLEN ~ maxlen [LIMIT count] newid 'f' word ; shape: XTRIM =stream MAXLEN =maxlen
		shape: XTRIM stream MINID ~ id [LIMIT count] ; shape: XTRIM =stream MINID =id
		XTRIM stream ` + threshold + ` ` + references + `
		2* XLEN stream
		4* (XRANGE|XREVRANGE) stream idbound idbound [COUNT count]
		3* XDEL stream {id}
		XDELEX stream ` + references + ` IDS #{id}
		2* XREAD [COUNT count] STREAMS (stream (id|id|$|+)|stream stream id (id|+))
		DEL stream ; XADD =stream 1-1 'f' word ; XREAD BLOCK 0 STREAMS =stream (0|+)
		! XREAD BLOCK (-1|'x'|1.5) STREAMS stream id
		XSETID stream (id|newid|newid) [ENTRIESADDED maxlen] [MAXDELETEDID id]
		streamstate: XINFO STREAM stream [FULL [COUNT count]]
	`),
}

var streamGroupFamily = family{
	readBack: parseForms(`streamstate: XINFO STREAM =anykey FULL COUNT 0`),
	forms: parseForms(`
		6* XADD stream newid 'f' word
		2* ` + burst + `
		XDEL stream {id}
		XTRIM stream ` + threshold + ` ` + references + `
		XDELEX stream ` + references + ` IDS #{id}
		3* XGROUP CREATE stream group 0 MKSTREAM
		2* XGROUP CREATE stream group (0|0|$|id) [MKSTREAM] [ENTRIESREAD count]
		XGROUP (SETID stream group (0|$|id) [ENTRIESREAD count]|SETID stream group id|DESTROY stream group)
		XGROUP (CREATECONSUMER|DELCONSUMER) stream group consumer
		6* XREADGROUP GROUP group consumer [COUNT count] [NOACK] STREAMS (stream '>'|stream '>'|stream stream '>' (id|'>'))
		2* XREADGROUP GROUP group consumer [COUNT count] STREAMS stream (0|id|id|$|+)
		2* streamstate: XREADGROUP GROUP group consumer CLAIM 5000000 [COUNT count] [NOACK] STREAMS stream ('>'|'>'|id)
		2* XACK stream group {id}
		2* XACKDEL stream group ` + references + ` IDS #{id}
		2* XNACK stream group (SILENT|FAIL|FATAL) IDS #{id} [RETRYCOUNT small] [FORCE]
		XPENDING stream group
		2* streamstate: XPENDING stream group [IDLE minidle] (- +|idbound idbound) count [consumer]
		4* XCLAIM stream group consumer minidle {id} [IDLE idle|TIME longago] [RETRYCOUNT small] [FORCE] [JUSTID] [LASTID id]
		2* XAUTOCLAIM stream group consumer minidle (0|idbound) [COUNT count] [JUSTID]
		3* streamstate: XINFO (GROUPS stream|CONSUMERS stream group|STREAM stream FULL [COUNT count])
	`),
}
