package upgrade

import (
	"fmt"
	"strings"
)

// The archives hold the outcome of these commands, so they must not change.
// LONG forces a collection's large encoding, and HUGE makes a snapshot write a value in pieces.
const (
	inSnapshot = `
SET text hello PXAT 4102444800123
SET number -9000000000000
SET huge HUGE
SETBIT bitmap 77 1
PFADD sketch a b c
RPUSH list:small a 1 -70000
RPUSH list:large LONG a HUGE z
SADD set:numbers 1 -2 70000
SADD set:small a 1
SADD set:large LONG 1
ZADD zset:small 1 a 0.1 b -inf c
ZADD zset:large 0.1 LONG inf a
GEOADD places 13.361389 38.115556 a 15.087269 37.502669 b
HSET hash:small f v n 12
HSET hash:large f LONG 1 2
HPEXPIREAT hash:small 4102444800456 FIELDS 1 f
HPEXPIREAT hash:large 4102444800789 FIELDS 1 f
XADD stream 1-1 f 1
XADD stream 1-2 f text
XADD stream 2-0 g LONG
XADD stream 3-0 f 3
XDEL stream 1-2
XGROUP CREATE stream readers 0
XREADGROUP GROUP readers alice COUNT 2 STREAMS stream >
XNACK stream readers FAIL IDS 1 2-0
HSET customer:1 age 30 city oslo
SET doomed 1
FUNCTION LOAD FIRST
SELECT 9
SET elsewhere 9
SELECT 0
FT.CREATE customers ON HASH PREFIX 1 customer: SCHEMA age NUMERIC SORTABLE city TAG`
	inLog = `
APPEND text +log
INCRBYFLOAT float 1.5
PEXPIREAT list:small 4102444800000
LPOP list:large
SADD popped only
SPOP popped
ZINCRBY zset:small 2 a
HSETEX hash:small PXAT 4102444800999 FIELDS 1 later x
XREADGROUP GROUP readers bob COUNT 1 STREAMS stream >
XACK stream readers 1-1
XADD stream MAXLEN 100 9000000000001-0 f 5
DEL doomed
EVAL redis.call('INCR',KEYS[1])redis.call('INCR',KEYS[1]) 1 scripted
HSET customer:2 age 40 city oslo
FUNCTION LOAD SECOND
MULTI
INCR number
SELECT 3
SET other db
SELECT 0
EXEC
FT.CREATE ages ON HASH PREFIX 1 customer: SCHEMA age NUMERIC`
)

var macros = map[string]string{
	"LONG":   strings.Repeat("long ", 40),
	"HUGE":   strings.Repeat("huge ", 30_000),
	"FIRST":  library("first", 1),
	"SECOND": library("second", 2),
}

func library(name string, answer int) string {
	return fmt.Sprintf("#!lua name=%s\nredis.register_function('%s', function() return %d end)", name, name, answer)
}

// commands expands the lines. A cluster gets no other databases, transactions across slots or indexes.
func commands(lines string, forCluster bool) (all [][]string) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		args := strings.Fields(line)
		if forCluster && (args[0] == "SELECT" || args[0] == "MULTI" || args[0] == "EXEC" || args[0] == "FT.CREATE") {
			continue
		}
		for i, arg := range args {
			if expanded, ok := macros[arg]; ok {
				args[i] = expanded
			}
		}
		all = append(all, args)
	}
	return all
}
