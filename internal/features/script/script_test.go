package script

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	goruntime "runtime"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// prelude defines show and try, on one line so that line numbers stay as they are.
const prelude = `local function one(v) if type(v)=='string' then return '"'..v..'"' end ` +
	`if type(v)=='function' then return 'function' end if type(v)~='table' then return tostring(v) end ` +
	`local r={} for k,x in pairs(v) do r[#r+1]=one(k)..'='..one(x) end table.sort(r) return '{'..table.concat(r,',')..'}' end ` +
	`local function show(...) local r={} for i=1,select('#',...) do r[i]=one((select(i,...))) end return table.concat(r,' ') end ` +
	`local function try(...) return show(pcall(...)) end `

// echoHost answers every command with its last argument.
type echoHost struct{ onCall func() }

func (h echoHost) Call(args [][]byte, reply *resp.Writer) {
	if h.onCall != nil {
		h.onCall()
	}
	reply.Bulk(args[len(args)-1])
}
func (echoHost) Permits([][]byte) (bool, error) { return true, nil }
func (echoHost) TakeTurns()                     {}
func (echoHost) Log(int, string)                {}

func run(program *Program, keys, args [][]byte, out *resp.Writer) error {
	x := program.Start()
	defer x.Close()
	return x.Run(echoHost{}, keys, args, out)
}

func eval(cache *Cache, source string, args ...[]byte) string {
	return evalWith(cache, func(*Execution) {}, source, args...)
}

// stress makes a state collect garbage at every chance, for good.
func stress(x *Execution) { x.state.Stress() }

func evalWith(cache *Cache, prepare func(*Execution), source string, args ...[]byte) string {
	out := resp.Writer{RESP3: true}
	program, err := cache.Load([]byte(source), false)
	if err == nil {
		x := program.Start()
		defer x.Close()
		prepare(x)
		err = x.Run(echoHost{}, nil, args, &out)
	}
	if err != nil {
		out.Error(err.Error())
	}
	return string(out.Buf)
}

func samples(t testing.TB) (scripts []string) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(string(text), "\n") {
			if line != "" && !strings.HasPrefix(line, "-- ") {
				scripts = append(scripts, strings.ReplaceAll(line, "¶", "\n"))
			}
		}
	}
	return scripts
}

// comparer returns a function that returns a script's reply, and says how it differs from Redis's.
func comparer(t *testing.T) func(source string) (reply, difference string) {
	conn, err := client.Dial(t.Context(), "tcp", testpeer.Redis.Start(t).Addr, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := conn.Do("HELLO", "3"); err != nil {
		t.Fatal(err)
	}
	var cache Cache
	return func(source string) (string, string) {
		reply := eval(&cache, prelude+source)
		want, _ := conn.Do("EVAL", prelude+source, "0")
		got, err := client.ReadValue(bufio.NewReader(strings.NewReader(reply)))
		if err != nil {
			t.Fatal(err)
		}
		if difference := firstDifference(got, want); difference != "" {
			return reply, source + difference
		}
		return reply, ""
	}
}

func firstDifference(got, want client.Value) string {
	for i := range min(len(got.Elems), len(want.Elems)) {
		if difference := firstDifference(got.Elems[i], want.Elems[i]); difference != "" {
			return difference
		}
	}
	// The sign of a NaN depends on the processor.
	describe := func(v client.Value) string { return strings.ReplaceAll(fmt.Sprint(v), "-nan", "nan") }
	if describe(got) != describe(want) {
		return fmt.Sprintf("\n got %q\nwant %q", describe(got), describe(want))
	}
	return ""
}

func TestSamplesMatchRedis(t *testing.T) {
	compare := comparer(t)
	for _, source := range samples(t) {
		if _, difference := compare(source); difference != "" {
			t.Error(difference)
		}
	}
}

func TestSamplesSurviveConstantCollection(t *testing.T) {
	var plain, stressed Cache
	for _, source := range samples(t) {
		if heavy := regexp.MustCompile(`\d0000|15000|1\+f\(\)|collectgarbage`); heavy.MatchString(source) {
			continue
		}
		if want, got := eval(&plain, prelude+source), evalWith(&stressed, stress, prelude+source); got != want {
			t.Errorf("%s\n got %q\nwant %q", source, got, want)
		}
	}
}

func TestTablesMatchAModel(t *testing.T) {
	// The model keeps the same entries under string keys, which need no array.
	const source = `local t, model = {}, {}
	for _, step in ipairs(ARGV) do
		local key, keep = step:match('(%d+) (%a+)')
		local value = keep == 'true' and step or nil
		t[tonumber(key)], model[key] = value, value
		assert((#t == 0 or t[#t]) and not t[#t + 1], 'the length is not a border')
		local entries = 0
		for k, v in pairs(t) do assert(model[tostring(k)] == v) entries = entries + 1 end
		for k, v in pairs(model) do assert(t[tonumber(k)] == v) entries = entries - 1 end
		assert(entries == 0)
	end
	for k in pairs(t) do t[k], model[tostring(k)] = nil end
	return next(t) == nil and next(model) == nil`
	var cache Cache
	step := rapid.Custom(func(t *rapid.T) []byte {
		return fmt.Appendf(nil, "%d %t", rapid.IntRange(0, 12).Draw(t, "key"), rapid.Bool().Draw(t, "keep"))
	})
	rapid.Check(t, func(t *rapid.T) {
		if got := eval(&cache, source, rapid.SliceOfN(step, 20, 80).Draw(t, "steps")...); got != ":1\r\n" {
			t.Fatal(got)
		}
	})
}

func TestExcessIsAnError(t *testing.T) {
	var cache Cache
	for source, want := range map[string]string{
		"return " + strings.Repeat("{", 1e6):                                   "too many syntax levels",
		"return 1" + strings.Repeat("+1", 1e6):                                 "too complex",
		"return a" + strings.Repeat(".a", 1e6):                                 "too complex",
		"return ('a'):rep(300000):find(('a?'):rep(300000))":                    "pattern too complex",
		"return ('abc'):rep(2^30)":                                             "not enough memory",
		"cjson.decode_max_depth(2^30) return cjson.decode(('['):rep(1e6))":     "too many nested",
		"cjson.encode_max_depth(2^30) local t={} t.t=t return cjson.encode(t)": "excessive nesting",
		"local t={} t[1],t[2]=t,t return t":                                    "reached lua stack limit",
		"return setmetatable({},{__index=function(t,k) return t[k]+1 end}).x":  "stack overflow",
		"local function f() coroutine.wrap(f)() end f()":                       "C stack overflow",
		"local function f(...) return 1+f(1,...) end f()":                      "stack overflow",
		"local f local function g() local " + strings.Repeat("a,", 150) + "a return 1+f() end function f() return g() end f()": "-ERR ",
		"local function f() table.sort({1,2},f) end f()":                                                                       "C stack overflow",
		"local t=setmetatable({},{__concat=function(a) return a..1 end}) t=t..1":                                               "stack overflow",
	} {
		if got := eval(&cache, source); !strings.Contains(got, want) {
			t.Errorf("%.80s gave %.200q, want %q", source, got, want)
		}
	}
	if got := eval(&cache, "return 1"); got != ":1\r\n" {
		t.Errorf("afterwards, got %q", got)
	}
}

func TestInterruptEndsEveryKindOfLoop(t *testing.T) {
	var cache Cache
	for _, loop := range []string{
		"while true do end", "repeat until false", "for i=1,1/0 do end", "for _ in os.clock do end",
		"local function f() return f() end f()",
		"while true do pcall(function() while true do end end) end",
		"coroutine.resume(coroutine.create(function() while true do end end))",
		"string.find(('a'):rep(100),('a*'):rep(50)..'b')",
	} {
		program, err := cache.Load([]byte("redis.call('ping') "+loop), false)
		if err != nil {
			t.Fatal(err)
		}
		x := program.Start()
		err = x.Run(echoHost{func() { time.AfterFunc(time.Millisecond, func() { x.Interrupt("ERR stop") }) }}, nil, nil, new(resp.Writer))
		x.Close()
		if !strings.HasPrefix(fmt.Sprint(err), "ERR stop script: ") {
			t.Errorf("%s gave %v", loop, err)
		}
	}
}

func TestLargeArgumentsEndWithTheirScript(t *testing.T) {
	const size = 16 << 20
	heap := func() int {
		var stats goruntime.MemStats
		goruntime.GC()
		goruntime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	var cache Cache
	before := heap()
	eval(&cache, "return #redis.call('echo', ARGV[2])", nil, make([]byte, size))
	if kept := heap() - before; kept > size/2 {
		t.Errorf("%d bytes are still held", kept)
	}
	goruntime.KeepAlive(&cache)
}

func TestScriptsSeeNothingOfEarlierOnes(t *testing.T) {
	const source = `local tables = {KEYS, ARGV, cjson.decode('[1]'), cjson.decode('{"a":1}'), cjson.decode('{"a":1}')}
	local seen = show(tables)
	for i, t in ipairs(tables) do
		assert(getmetatable(t) == nil)
		t.b = true
		if i < #tables then t[2], t[50] = 2, 50 setmetatable(t, {}) end
	end
	return seen`
	var cache Cache
	if first, second := eval(&cache, prelude+source), eval(&cache, prelude+source); first[0] != '$' || second != first {
		t.Errorf("got %q, and then %q", first, second)
	}
}

func TestFunctionsKeepTheirTables(t *testing.T) {
	var registry Registry
	if _, err := registry.Load([]byte(`#!lua name=lib
		local kept
		redis.register_function('first', function(_, args) kept = kept or cjson.decode(args[1]) return kept.a end)`), LoadOptions{}); err != nil {
		t.Fatal(err)
	}
	for _, arg := range []string{`{"a":[1]}`, `{"a":[2]}`} {
		var out resp.Writer
		if err := run(registry.Find([]byte("first")), nil, [][]byte{[]byte(arg)}, &out); string(out.Buf) != "*1\r\n:1\r\n" {
			t.Errorf("got %q (%v)", out.Buf, err)
		}
	}
}

func TestOnlyScriptsFromEvalAreEvicted(t *testing.T) {
	var cache Cache
	kept, _ := cache.Load([]byte("return 'kept'"), true)
	used, _ := cache.Load([]byte("return 'used'"), false)
	unused, _ := cache.Load([]byte("return 'unused'"), false)
	for i := range maxEvictable - 1 {
		cache.Find([]byte(strings.ToUpper(used.Name)))
		eval(&cache, fmt.Sprint("return ", i))
	}
	if cache.Find([]byte(kept.Name)) != kept || cache.Find([]byte(used.Name)) != used || cache.Find([]byte(unused.Name)) != nil {
		t.Error("the wrong script was evicted")
	}
}

// fuzzRun runs a script briefly. Any reply will do; a panic will not.
func fuzzRun(cache *Cache, source string, args ...[]byte) {
	if program, err := cache.Load([]byte(source), false); err == nil {
		x := program.Start()
		stress(x)
		timer := time.AfterFunc(50*time.Millisecond, func() { x.Interrupt("ERR stop") })
		_ = x.Run(echoHost{}, nil, args, new(resp.Writer))
		if stopped := timer.Stop(); stopped {
			x.Close()
		}
	}
}

func FuzzScript(f *testing.F) {
	for _, source := range samples(f) {
		f.Add(source)
	}
	var cache Cache
	f.Fuzz(func(_ *testing.T, source string) { fuzzRun(&cache, prelude+source) })
}

func FuzzDecoders(f *testing.F) {
	f.Add([]byte(`{"a":[1,"\u00e9"]}`), []byte("(%a)[^%d]-%b[]%1"))
	f.Add([]byte("\x92\x01\x81\xa1k\xcd\x01\x00"), []byte(">Bc0s!4i3"))
	f.Add([]byte("12.5"), []byte("%-#8.3g%q"))
	var cache Cache
	f.Fuzz(func(_ *testing.T, data, format []byte) {
		fuzzRun(&cache, `local data, format = ARGV[1], ARGV[2]
			pcall(cjson.decode, data) pcall(cmsgpack.unpack, data) pcall(tonumber, data)
			pcall(struct.unpack, format, data) pcall(struct.pack, format, data, data)
			pcall(string.gsub, data, format, data) pcall(string.format, format, data, data)`, data, format)
	})
}
