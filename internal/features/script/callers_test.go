package script

import (
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// Each way of calling a library function leaves the stack differently. Wrapped in a closure, it is called in the plain way.
// The operands have metamethods that allocate and move the stack, and the collector runs at every chance.
func TestLibraryFunctionsServeAsHandlers(t *testing.T) {
	const source = `
	local function deep(n) local kept = {n} if n > 0 then deep(n - 1) end return kept[1] end
	local busy = {}
	busy.__index = function(_, key) return tostring(deep(3)) .. type(key) end
	busy.__lt = function(a, b) return deep(1) and a[1] < b[1] end
	busy.__call = function() error(setmetatable({}, busy)) end
	busy.__tostring = function() return 'busy' .. deep(30) end
	local function object(event, handler)
		local meta = {}
		for name, method in pairs(busy) do meta[name] = method end
		meta[event] = handler
		local t = {}
		for i = 1, 5 do t[i] = setmetatable({i * 3 % 5}, busy) end
		return setmetatable(t, meta)
	end
	local ways = {
		function(f, x) return object('__add', f) + x end,
		function(f, x) return x .. object('__concat', f) end,
		function(f, x) return object('__index', f)[x] end,
		function(f, x) object('__newindex', f)[x or 'k'] = x end,
		function(f, x) return (object('__call', f)(x)) end,
		function(f) return object('__le', f) <= object('__le', f) end,
		function(f, x) for first in f, object('none'), x do return first end end,
		function(f, x) return coroutine.wrap(function() return object('__sub', f) - x end)() end,
		function(f) return ('a1'):gsub('(.)(.)', f) end,
	}
	local function outcome(way, f, x)
		local before = {'before'}
		local ok, result = xpcall(function() return way(f, x) end, type)
		assert(before[1] == 'before')
		return tostring(ok) .. ' ' .. (ok and type(result) or '')
	end
	local differences, tried = {}, 0
	for name, f in pairs(_G[ARGV[1]]) do
		if type(f) == 'function' and name ~= 'yield' then
			for n, way in ipairs(ways) do
				for i = 1, 3 do
					local x = ({nil, '2', function() return deep(2) == 0 end})[i]
					local direct, wrapped = outcome(way, f, x), outcome(way, function(...) return f(...) end, x)
					if direct ~= wrapped then differences[#differences + 1] = table.concat({name, n, i, direct, wrapped}, ' ') end
					tried = tried + 1
				end
			end
		end
	end
	return tried > 0 and table.concat(differences, ', ')`
	var cache Cache
	for _, library := range []string{"_G", "table", "string", "coroutine", "cjson", "cmsgpack", "struct", "redis"} {
		if got := evalWith(&cache, stress, source, []byte(library)); got != "$0\r\n\r\n" {
			t.Errorf("%s: %s", library, got)
		}
	}
}

// evalAround runs one script while another is in a call of a command, and returns both replies.
func evalAround(t *testing.T, cache *Cache, outer, inner string) (outerReply, innerReply string) {
	program, err := cache.Load([]byte(outer), false)
	if err != nil {
		t.Fatal(err)
	}
	x := program.Start()
	defer x.Close()
	var out resp.Writer
	if err := x.Run(echoHost{func() { innerReply = eval(cache, inner) }}, nil, nil, &out); err != nil {
		t.Fatal(err)
	}
	return string(out.Buf), innerReply
}

func TestJSONSettingsChangeBetweenScriptsOnly(t *testing.T) {
	var cache Cache
	outer, inner := evalAround(t, &cache,
		"cjson.encode_number_precision(2) redis.call('ping') return cjson.encode{1.234, (cjson.encode_max_depth())}",
		"cjson.encode_max_depth(7) return cjson.encode(1.234)")
	if outer != "$11\r\n[1.2,1e+03]\r\n" || inner != "$5\r\n1.234\r\n" {
		t.Errorf("at once, got %q and %q", outer, inner)
	}
	if got := eval(&cache, "return {cjson.encode_number_precision(), cjson.encode_max_depth()}"); got != "*2\r\n:2\r\n:7\r\n" {
		t.Errorf("afterwards, got %q", got)
	}
}

func TestScriptsAtOnceDrawDifferentNumbers(t *testing.T) {
	const draw = "math.random(2^31 - 1)"
	var cache Cache
	outer, inner := evalAround(t, &cache,
		"local first = "+draw+" redis.call('ping') return {first, "+draw+", "+draw+"}", "return {"+draw+", "+draw+", "+draw+"}")
	later := eval(&cache, "return {"+draw+", "+draw+", "+draw+"}")
	seen := map[string]bool{}
	for line := range strings.Lines(outer + inner + later) {
		if line[0] == ':' {
			seen[line] = true
		}
	}
	if len(seen) != 9 {
		t.Errorf("got %q, %q and %q", outer, inner, later)
	}
	eval(&cache, "math.randomseed(7)")
	if got, want := eval(&cache, "return "+draw), eval(&cache, "math.randomseed(7) return "+draw); got != want {
		t.Errorf("after a seed from another script, got %q, want %q", got, want)
	}
}
