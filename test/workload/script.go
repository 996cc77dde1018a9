package workload

import (
	"crypto/sha1"
	"fmt"
)

const (
	callScript = "return redis.call(unpack(ARGV))"
	library    = `#!lua name=workload
redis.register_function('call', function(keys, args) return redis.call(unpack(args)) end)
redis.register_function{function_name='read', flags={'no-writes'}, callback=function(keys, args) return redis.pcall(unpack(args)) end}`
)

func init() {
	define(map[string]atom{
		"caller":    delicate(among(callScript, "return redis.pcall(unpack(ARGV))")),
		"callerone": delicate(among(callScript)),
		"callersha": delicate(among(fmt.Sprintf("%x", sha1.Sum([]byte(callScript))))),
		"library":   delicate(among(library)),
		"resp3caller": delicate(among(
			"redis.setresp(3); return redis.call(unpack(ARGV))",
			"redis.setresp(3); return type(redis.call(unpack(ARGV)))",
			"return type(redis.call(unpack(ARGV)))")),
		"script": delicate(among(
			"return {KEYS, ARGV}",
			"return {1, 2.9, -2.9, true, false, 'x', nil, 'unseen'}",
			"return tostring(tonumber(ARGV[1]))",
			"return {ok = ARGV[1]}",
			"return redis.error_reply('MY ' .. #ARGV)",
			"return {double = #ARGV / 4}",
			"return redis.sha1hex(ARGV[1] or '')",
			"return cjson.encode(ARGV)",
			"return cmsgpack.pack(ARGV)",
			"return redis.call('SET', 'k', #ARGV / 3)",
			"#!lua flags=no-writes\nreturn redis.call('DEL', 'k')")),
	})
}

// Scripts and functions outlive FLUSHALL, so each step loads what it calls.
var scriptFamily = family{forms: parseForms(`
	8* (EVAL|EVAL|EVAL|EVAL_RO) caller 0 @
	SCRIPT LOAD callerone ; (EVALSHA|EVALSHA_RO) callersha 0 @
	FUNCTION LOAD REPLACE library ; (FCALL|FCALL_RO) ('call'|'read') 0 @
	2* EVAL resp3caller 0 (GET anykey|SET anykey word NX|EXISTS anykey|MGET anykey anykey|ZSCORE anykey member|ZPOPMIN anykey|LPOP anykey 2)
	2* ! (EVAL|EVAL_RO) script (0|#{anykey}) {value}
	! (EVALSHA|EVALSHA_RO|FCALL|FCALL_RO) word (0|-1|1)
`)}
