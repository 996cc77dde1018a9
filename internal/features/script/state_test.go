package script

import (
	"fmt"
	goruntime "runtime"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/lua/vm"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// allowance admits a number of bytes in all.
type allowance struct{ left int }

func (a *allowance) Admit(bytes int) bool {
	if bytes > a.left {
		return false
	}
	a.left -= bytes
	return true
}
func (a *allowance) Keep(bytes int) bool { return a.Admit(bytes) }
func (a *allowance) Room() int           { return a.left }

func allocatedBytes() int {
	var stats goruntime.MemStats
	goruntime.ReadMemStats(&stats)
	return int(stats.TotalAlloc)
}

func TestMemoryIsAskedForBeforeItIsTaken(t *testing.T) {
	const limit = 8 << 20
	const big = "local s = ('x'):rep(1e6) local t = {} for i = 1, 100 do t[i] = s end "
	for _, source := range []string{
		"local t = {} for i = 1, 1e9 do t[i] = i end", "local t = {} for i = 1, 1e9 do t['k' .. i] = i end", "local t while true do t = {t} end",
		"local f while true do local g = f f = function() return g end end", "local s = 'x' while true do s = s .. s end",
		"while true do pcall(string.rep, 'x', 1e8) end",
		"local t = {} for i = 1, 1e9 do t[i] = coroutine.create(function() end) end", "local t = {} for i = 1, 1e9 do t[i] = cjson.new() end",
		"local t = {} for i = 1, 1e9 do t[i] = loadstring('return ' .. i) end", "local function f(...) return 1 + f(1, ...) end f()",
		big + "return table.concat(t)", big + "return cjson.encode(t)", big + "return cmsgpack.pack(t)", big + "return struct.pack(('s'):rep(100), unpack(t))",
		big + "return string.format(('%q'):rep(100), unpack(t))", big + "return (('a'):rep(100)):gsub('a', s)", big + "return load(function() return s end)",
		big + "redis.call('rpush', unpack(t))", big + "redis.log(0, unpack(t))", big + "return s:match(s)", big + "error(s .. s .. s)",
		"return #cjson.decode('[' .. ('{},'):rep(3e5) .. '1]')", `return #cmsgpack.unpack('\221\0\8\0\0' .. ('\144'):rep(2^19))`,
		"return loadstring(('a=1 '):rep(2e5))", "local a " + strings.Repeat("a=1 ", 2e5), "local a return a" + strings.Repeat("+a", 9e4),
	} {
		cache := Cache{Memory: &allowance{limit}}
		before := allocatedBytes()
		got := eval(&cache, source)
		if taken := allocatedBytes() - before; !strings.Contains(got, vm.ErrMemory) || taken > limit+limit/4 {
			t.Errorf("%.120s took %d bytes and gave %.100q", source, taken, got)
		}
	}
}

func TestGarbageIsNotCounted(t *testing.T) {
	for _, source := range []string{
		"for i = 1, 2e5 do local t = {i, 'k' .. i, f = function() return i end} end",
		"local t = {} for i = 1, 2e5 do t['key' .. i] = 1 t[next(t)] = nil end",
		"local queue = {} for i = 1, 5e5 do queue[i], queue[i - 10] = i, nil end",
		"local kept = {} for i = 1, 1e5 do kept[i % 1000] = ('x'):rep(i % 700) end",
	} {
		if got := eval(&Cache{Memory: &allowance{3 << 20}}, source+" return 1"); got != ":1\r\n" {
			t.Errorf("%s gave %q", source, got)
		}
	}
}

// The loops would take hours if an operation walked what has been removed.
func TestRemovedKeysAreNotWalked(t *testing.T) {
	const source = `local n, t = 3e5, {}
	for _, key in ipairs{function(i) return i end, function(i) return 'k' .. i end, function(i) return -i end} do
		for i = 1, n do t[key(i)] = i end
		for _ = 1, n do t[next(t)] = nil end
	end
	for i = 1, n do t[i] = i end
	for i = 1, n do t['k' .. i] = 1 t['k' .. i] = nil t[#t] = nil t[#t + 1] = i end
	return #t`
	if got := eval(new(Cache), source); got != ":300000\r\n" {
		t.Error(got)
	}
}

func TestSmallScriptsAllocateNothing(t *testing.T) {
	program, err := new(Cache).Load([]byte(`local d = cjson.decode(redis.call('get', ARGV[1])) d.n = d.n + 1.5
		return {cjson.encode(d), string.format('%d:%s', d.n, KEYS[1]:match('%a+')), (pcall(tostring, d.n))}`), true)
	if err != nil {
		t.Fatal(err)
	}
	x, keys, args := program.Start(), [][]byte{[]byte("key")}, [][]byte{[]byte(`{"n":1}`)}
	var out resp.Writer
	allocations := testing.AllocsPerRun(100, func() {
		out.Reset()
		if err := x.Run(echoHost{}, keys, args, &out); err != nil {
			t.Fatal(err)
		}
		x.state.Reset()
	})
	if allocations > 0 {
		t.Errorf("%v allocations for %q", allocations, out.Buf)
	}
}

func loadFunction(t *testing.T, library string) *Program {
	var registry Registry
	if _, err := registry.Load([]byte("#!lua name=lib\n"+library), LoadOptions{}); err != nil {
		t.Fatal(err)
	}
	return registry.Find([]byte("f"))
}

func TestLibrariesKeepTheirState(t *testing.T) {
	for library, want := range map[string]string{
		"local n = 0 server.register_function('f', function() n = n + 1 return n end)":                    ":1\r\n:2\r\n",
		"local t = {} redis.register_function('f', function() t[#t + 1] = 'x' .. #t return #t end)":       ":1\r\n:2\r\n",
		"local word = ('a bb'):gmatch('%a+') redis.register_function('f', function() return #word() end)": ":1\r\n:2\r\n",
		`local c redis.register_function('f', function()
			c = c or coroutine.wrap(function() for i = 5, 9 do coroutine.yield(i) end end) return c() end)`: ":5\r\n:6\r\n",
		"local s = 'a' .. 1 local function g() return #s end redis.register_function('f', function() return g() end)": ":2\r\n:2\r\n",
	} {
		function := loadFunction(t, library)
		var out resp.Writer
		for range 2 {
			x := function.Start()
			stress(x)
			if err := x.Run(echoHost{}, nil, nil, &out); err != nil {
				t.Fatal(err)
			}
			x.Close()
			goruntime.GC()
		}
		if string(out.Buf) != want || function.KeepsState() != (want[1] != want[5]) {
			t.Errorf("%s gave %q, and KeepsState is %t", library, out.Buf, function.KeepsState())
		}
	}
}

func TestProgramsRunSideBySide(t *testing.T) {
	const body = `local t = cjson.decode('{"list":[],"format":0}') math.randomseed(ARGV[1])
		for i = 1, 300 do t.list[i], t.format = ('%s:%d'):format(ARGV[1], math.random(1000)), t.format + #_VERSION end
		for name in pairs(string) do t[name] = next(math) end
		table.sort(t.list)
		return redis.sha1hex(cmsgpack.pack(t))`
	script, err := new(Cache).Load([]byte(body), true)
	if err != nil {
		t.Fatal(err)
	}
	for _, program := range []*Program{
		script,
		loadFunction(t, "redis.register_function('f', function(_, ARGV) "+body+" end)"),
		loadFunction(t, "local last redis.register_function('f', function(_, ARGV) last = ARGV "+body+" end)"),
	} {
		reply := func(n int) string {
			var out resp.Writer
			if err := run(program, nil, [][]byte{fmt.Append(nil, n)}, &out); err != nil {
				t.Error(err)
			}
			return string(out.Buf)
		}
		var group sync.WaitGroup
		for n := range 4 {
			want := reply(n)
			group.Go(func() {
				for range 20 {
					if got := reply(n); got != want {
						t.Errorf("got %q, want %q", got, want)
					}
				}
			})
		}
		group.Wait()
	}
}

// impatientHost stops a program as soon as that offers it the core.
type impatientHost struct {
	echoHost
	x *Execution
}

func (h impatientHost) TakeTurns() { h.x.Interrupt("ERR my turn") }

func TestLongScriptsTakeTurns(t *testing.T) {
	for _, source := range []string{
		"for i = 1, 1e5 do end", "local function f(n) return n < 2 and n or f(n - 1) + f(n - 2) end f(22)",
		"local function f(n) if n > 0 then return f(n - 1) end end f(1e5)", "string.find(('a'):rep(500), 'a*a*b')",
		"table.sort(cjson.decode('[' .. ('\"' .. ('a'):rep(300) .. '\",'):rep(9000) .. '\"\"]'))",
	} {
		program, err := new(Cache).Load([]byte(source), false)
		if err != nil {
			t.Fatal(err)
		}
		x := program.Start()
		if err := x.Run(impatientHost{x: x}, nil, nil, new(resp.Writer)); !strings.HasPrefix(fmt.Sprint(err), "ERR my turn") {
			t.Errorf("%s gave %v", source, err)
		}
		x.Close()
	}
}
