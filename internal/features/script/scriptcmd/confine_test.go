package scriptcmd_test

import (
	"testing"

	"github.com/redstartdb/redstart/internal/engine"
)

func TestOnlyScriptsThatMayNameOtherKeysReach(t *testing.T) {
	e := newEngine(t)
	var reached bool
	e.Observe(&engine.Observer{Starting: func(c *engine.Call) { reached = c.MayReach() }})
	for call, want := range map[string]bool{
		"'TIME'":                                        false,
		"'PUBLISH', ARGV[1], 'x'":                       false,
		"'SET', KEYS[1], ARGV[1]":                       false,
		"'HSET', KEYS[1], unpack(ARGV)":                 false,
		"'DEL', unpack(KEYS)":                           false,
		"'MSET', KEYS[1], ARGV[1], KEYS[2], 'x'":        false,
		"'LMOVE', KEYS[1], KEYS[2], unpack(ARGV)":       false,
		"'BLPOP', KEYS[1], KEYS[2], ARGV[1]":            false,
		"'ZUNIONSTORE', KEYS[1], 1, KEYS[2]":            false,
		"'OBJECT', 'ENCODING', KEYS[1]":                 false,
		"'NONSENSE', ARGV[1]":                           false,
		"'GET', ARGV[1]":                                true,
		"'GET', 'other'":                                true,
		"'GET', KEYS[1] .. 'x'":                         true,
		"'GET', unpack(ARGV)":                           true,
		"ARGV[1], KEYS[1]":                              true,
		"'DEL', KEYS[1], unpack(ARGV)":                  true,
		"'MSET', KEYS[1], 'x', ARGV[1], 'x'":            true,
		"'RENAME', KEYS[1], tostring(ARGV[1])":          true,
		"'ZUNIONSTORE', KEYS[1], ARGV[1], KEYS[2], 'x'": true,
		"'ZUNIONSTORE', KEYS[1], 3, KEYS[2]":            true,
		"'ZUNION', 2, unpack(KEYS)":                     true,
		"'OBJECT', ARGV[1], ARGV[2]":                    true,
		"'SORT', KEYS[1], 'BY', ARGV[1]":                true,
		"'XREAD', 'STREAMS', ARGV[1], 0":                true,
		"'DBSIZE'":                                      true,
		"'FLUSHALL'":                                    true,
	} {
		do(e, "EVAL", "return redis.pcall("+call+")", "2", "a", "b", "1", "2")
		if reached != want {
			t.Errorf("redis.pcall(%s): reaching is %v", call, reached)
		}
	}
}
