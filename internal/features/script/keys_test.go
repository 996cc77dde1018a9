package script

import (
	"strings"
	"testing"
)

// mayBeKey knows a few commands: the key is the first argument, or for DEL every one.
func mayBeKey(site *CallSite, index int) bool {
	switch strings.ToLower(string(site.Args[0])) {
	case "get", "set", "rpush":
		return index == 1
	case "del":
		return index > 0
	case "time":
		return false
	}
	return true
}

func TestProofOfDeclaredKeys(t *testing.T) {
	var cache Cache
	for want, sources := range map[bool][]string{
		true: {
			"return 1", "return redis.call('time')", "return redis.call('GET', KEYS[1])", "server.pcall('set', KEYS[#KEYS], ARGV[1] .. 1)",
			"local call, key = redis.call, KEYS[1] local function f() return call('get', key) end return f()",
			"local keys, name = KEYS, 'get' return redis.call(name, (keys[2]))",
			"for _, key in ipairs(KEYS) do redis.call('del', key) end", "redis.call('del', unpack(KEYS))",
			"redis.call('rpush', KEYS[1], unpack(ARGV))", "pcall(redis.call, 'get', KEYS[1])", "return redis.error_reply(KEYS[1])",
		},
		false: {
			"redis.call('get', 'a')", "redis.call('get', ARGV[1])", "redis.call('get', KEYS[1] .. 'x')", "redis.call('flushall')",
			"redis.call(ARGV[1], KEYS[1])", "redis.call(unpack(ARGV))", "redis.call('get', unpack(ARGV))", "redis.call('del', KEYS[1], ...)",
			"redis.call('get', KEYS[2] or 'a')", "local key = KEYS[1] key = 'a' redis.call('get', key)",
			"for _, key in ipairs(KEYS) do key = 'a' redis.call('get', key) end", "for i in ipairs(KEYS) do redis.call('get', i) end",
			"local ipairs = function() return pairs{'a'} end for _, key in ipairs(KEYS) do redis.call('get', key) end",
			"KEYS[1] = 'a' redis.call('get', KEYS[1])", "local keys = KEYS keys[1] = 'a'", "table.insert(KEYS, 'a')", "local _, t = ipairs(KEYS)",
			"setmetatable(KEYS, {__index = type})", "local t = {KEYS}", "local function f() return KEYS end", "local t = nil or KEYS", "KEYS:f()",
			"local t t = KEYS", "local t = setmetatable({}, {__index = rawset}) local _ = t[KEYS]", "for _ in rawset, KEYS, 1 do end",
			"_G.KEYS[1] = 'a'", "loadstring(ARGV[1])()", "redis[ARGV[1]]('get', 'a')", "local t = {redis.call} t[1]('get', 'a')",
			"local call = redis.call call = call", "redis:call('get')", "string.gsub('get a', '(.*) (.*)', redis.call)", "for _, f in pairs(redis) do end",
			"pcall(pcall, redis.call, 'get', 'a')", "local a, b = 1, 2, redis.call('get', 'a')", "if redis.call('get', 'a') then end",
			"repeat until redis.call('get', 'a')", "local t = {} t[redis.call('get', 'a')] = 1", "return -#redis.call('get', 'a')",
			"redis.call('del', unpack(KEYS, redis.call('get', 'a')))",
		},
	} {
		for _, source := range sources {
			program, err := cache.Load([]byte(source), false)
			if err != nil {
				t.Fatal(err)
			}
			if got := program.TouchesOnlyDeclaredKeys(mayBeKey); got != want {
				t.Errorf("%s: got %t", source, got)
			}
		}
	}
}

func TestProofOfDeclaredKeysInLibraries(t *testing.T) {
	var registry Registry
	for _, source := range []string{
		`#!lua name=plain
		local function named(keys) return redis.call('get', keys[1]) end
		redis.register_function('yes1', named)
		redis.register_function{function_name = 'yes2', callback = function(keys, args) redis.call('set', keys[1], args[1]) end}
		redis.register_function('no1', function(keys, args) redis.call('get', args[1]) end)`,
		`#!lua name=called
		local function named(keys) return redis.call('get', keys[1]) end
		redis.register_function('no2', named)
		redis.register_function('no3', function(_, args) return named(args) end)`,
		`#!lua name=twice
		redis.register_function('no5', function(_, args) redis.call('get', args[1]) end)
		do return end
		redis.register_function('no5', function() end)`,
		`#!lua name=stateful
		local earlier
		redis.register_function('no4', function(keys)
			if earlier then earlier() end
			earlier = function() redis.call('get', keys[1]) end
		end)`,
	} {
		if _, err := registry.Load([]byte(source), LoadOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	for _, library := range registry.Libraries() {
		for _, function := range library.Functions {
			if got := function.TouchesOnlyDeclaredKeys(mayBeKey); got != strings.HasPrefix(function.Name, "yes") {
				t.Errorf("%s: got %t", function.Name, got)
			}
		}
	}
}
