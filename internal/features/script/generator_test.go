package script

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var (
	programs  = flag.Int("programs", 1500, "how many random programs to compare with Redis")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first random program")
)

// The generated programs start with these variables. The functions n, s and i turn anything into a number, a string or a small index.
const generatedPrelude = `local a,b,c,t,u,out,later=1,'2',nil,{k=1},{3,1,2},{},{} ` +
	`local function log(...) out[#out+1]=show(...) end ` +
	`local function n(x) x=tonumber(x) return x and x==x and x~=0 and x or 4 end ` +
	`local function s(x) return (type(x)=='string' or type(x)=='number') and tostring(x):sub(1,40) or type(x) end ` +
	`local function i(x) x=n(x) return x>-9 and x<9 and math.ceil(x)+0 or 2 end ` +
	`local function two(x,y) return y,x end local function bump() a=n(a)+1 return a end ` +
	`local meta={__index=function(_,k) return s(k) end,__newindex=function(_,k,v) log(k,v) end,__call=function(_,...) return ... end,` +
	`__add=function(x,y) return type(x) end,__mul=function(x,y) return type(y) end,__mod=two,__unm=function() return 5 end,` +
	`__concat=function(x,y) return s(x)..s(y) end,__eq=function() return bump()>3 end,__lt=function(x) return type(x) end} ` +
	`local o,p=setmetatable({},meta),setmetatable({},meta) local heir=setmetatable({m=function(_,...) return ... end},{__index=t,__newindex=t})` + "\n"

// grammar makes programs that always end, and keeps clear of what Lua leaves open: the order of pairs,
// the length of a table with holes, and addresses. An <x> stands for any of x's forms, or the first two when deep.
// An <exp> cannot fail. A <wild> often does, and so compares the errors.
var grammar = map[string][]string{
	"var":    {"a", "b", "c"},
	"number": {"1", "2", "3", "7", "-1", "-5", "2.5", "0.1", "255", "1e15", "2^31", "2^53", "1000003", "123456789", "-1e-7"},
	"text":   {"'x'", "'7'", "''", "'abc'", "' 0x1F '", "'1e2'", "'a,b;c d'", "'(a(b))'", "'Hello World 42'", `'a\0b'`, `'\255%'`, "'aaab'"},
	"atom":   {"<var>", "<number>", "<text>", "<var>", "nil", "false", "true", "t.k", "t[2]", "u[1]", "heir.k", "o.f", "(...)", "..."},
	"num": {"n(<var>)", "<number>", "n(<exp>)", "(<num>+<num>)", "(<num>- <num>)", "<num>*<num>", "(<num>/n(<exp>))", "(<num>%n(<exp>))", "(<num>%7)",
		"((n(<var>)+n(<var>))%1000003)", "(i(<exp>)^i(<exp>))", "(-n(<exp>))", "#(<str>)", "#u", "bump()", "math.floor(<num>)", "math.ceil(<num>)", "math.abs(<num>)",
		"math.max(<num>,<num>)", "math.min(<num>,<num>,<num>)", "math.fmod(<num>,n(<exp>))", "math.sqrt(math.abs(<num>))", "select('#',<list>)",
		"bit.<bitop>(i(<exp>)*<number>%2^40,i(<exp>))"},
	"bitop": {"band", "bor", "bxor", "lshift", "rshift", "arshift", "rol", "ror", "bnot", "bswap", "tobit"},
	"str": {"s(<var>)", "<text>", "s(<exp>)", "s(<str>..<str>)", "s(<str>..n(<exp>)..<str>)", "s(<exp>):sub(i(<exp>),i(<exp>))", "s(<exp>):upper()",
		"s(<exp>):reverse()", "s(<exp>):rep(i(<exp>))", "type(<atom>,1)", "table.concat({<str>,n(<exp>)},<text>)", "bit.tohex(i(<exp>),i(<exp>))",
		"string.format('<directive>|%5s',n(<exp>),<str>)", "string.format('%q%-3.2s',<str>,<str>)"},
	"directive": {"%d", "%g", "%5.2f", "%+e", "%05d", "%x", "%#o", "%.3g", "%-8.3d", "%s"},
	"test":      {"<var>==<atom>", "<num> < <num>", "<num> >= <num>", "2<=<num>", "<num> >1", "<str> < <str>", "<str> >= <str>", "(<exp>)~=(<exp>)", "<str>==<text>", "<num>==0", "o==p", "o<=p"},
	"exp": {"<var>", "<atom>", "<num>", "<str>", "(<test>)", "(<exp>)", "(<exp> and <exp>)", "(<exp> or <exp>)", "(<exp> and <exp> or <exp>)", "(not <exp>)",
		"two(<list>)", "({<list>})[2]", "({k=<exp>,[3]=<exp>}).k", "({j=<exp>,k=<exp>,<list>}).k", "(function(...) return <list> end)(<list>)",
		"(function(x,y,...) return y,<list> end)(<list>)", "(function(x,...) return arg.n,arg[1] end)(<list>)", "heir:m(<list>)", "o(<list>)",
		"o+<atom>", "(<number>*o)", "(-o)", "(<str>..o..<str>)", "select(2,1,<list>)", "unpack({<list>},1,2)", "tonumber(<str>)"},
	"list":     {"<exp>", "<var>", "<exp>,<list>"},
	"operand":  {"<var>", "<atom>", "t.none", "o", "u", "two", "(<wild>)"},
	"operator": {"+", "-", "*", "/", "%", " .. ", "<", "<=", ">", ">=", "=="},
	"wild": {"<operand> <operator> <operand>", "<var>.x", "<operand> <operator>\n<operand>", "<var>[<operand>]", "t.k.x.y", "<var>(<list>)", "t.k(<list>)", "<var>:len()",
		"t:none()", "-<var>", "#<var>", "{[<operand>]=1}", "missing", "error(<atom>)", "error(<str>,2)", "assert(<list>)", "<library>(<operand>,<operand>)",
		"<library>(<operand>)", "(<str>):<finder>(<pattern>)", "(<str>):<finder>(<pattern>,i(<exp>))", "(<str>):gsub(<pattern>,<replacement>)",
		"cjson.decode(cjson.encode(<data>))", "cjson.encode({<atom>,<str>,n(<exp>)})", "cjson.decode('<json>')", "cmsgpack.unpack(cmsgpack.pack(<data>,<exp>))",
		"cmsgpack.pack({n(<exp>),<str>})", "struct.unpack('<layout>',struct.pack('<layout>',i(<exp>),<str>,i(<exp>)))"},
	"library": {"string.len", "string.byte", "string.char", "string.sub", "math.floor", "math.modf", "tonumber", "rawget", "rawequal", "table.concat",
		"table.maxn", "bit.band", "select", "string.format", "redis.sha1hex"},
	"finder":      {"find", "match"},
	"pattern":     {"'<piece>'", "'<piece><piece>'", "'<piece><piece><piece><piece>'", "'^<piece><piece>'", "'<piece>$'"},
	"piece":       {"<class>", "<class><repeat>", "<class><repeat>", "(<piece>)", "(<piece><piece>)", "()", "%b()", "%f[%w]", "%1", "<stray>"},
	"class":       {".", "a", "%a", "%d", "%s", "%W", "%p", "b", "[a-c]", "[^,;]", "[%d%u]", "[]a-]", "%(", "%z", "%l", "%x"},
	"repeat":      {"*", "+", "-", "?"},
	"stray":       {"(", ")", "[", "%", "]", "^", "$", "-", "*", "%b", "%f"},
	"replacement": {"'-'", "'<%0%1>'", "'%2%%'", "{a=1,b=false,c={}}", "two", "string.upper", "7", "function(x) return #s(x)>1 and x..x end"},
	"data":        {"<atom>", "{}", "{<data>,1}", "{k=<data>,j=<str>}", "{1,2,<data>}", "{[2]=<num>}", "u"},
	"json":        {"1", `"a"`, "[<json>,<json>]", `{"k":<json>,"j" : <json>}`, "[]", "{}", "null", "true", "-2.5e3", `"\\u00e9\\n"`, "0x1F", "<json><json>", "[<json>,]", "-", "{<json>}"},
	"layout":      {"<order>isb", "<order>dc1H", "<order>!4hsi", "<order>I3sl", "<order>fsB"},
	"order":       {"", " >", "< "},
	"target":      {"<var>", "t.k", "t[2]", "t[i(<atom>)]", "heir.k", "heir[s(<exp>)]", "o.f", "t[bump()]"},
	"block":       {"<stat>", "<stat>", "<stat>; <block>", "<stat>;\n<block>"},
	"stat": {"log(<list>)", "<target>=<exp>", "<target>,<target>=<list>", "local <var>=<exp>", "local <var>,<var>=<list>", "local <var>",
		"log(pcall(function(...) return <wild> end,<list>))", "log(pcall(function(...) local <var>=<exp> local r={<wild>} return r[1],r[2],r[3] end))",
		"log(pcall(function(...) <var>.x=<exp> end))", "log(xpcall(function(...) <block>; return <wild> end,function(e) return {e} end))",
		"if <exp> then <block> elseif <test> then <block> else <block> end", "if <test> and <exp> or not (<test>) then <block> end", "do <block> end",
		"for <var>=1,2 do <block>; if <exp> then break end end", "for <var>=i(<exp>),1,-2.5 do log(<list>) end", "for _,<var> in ipairs{5,6} do <block> end",
		"for <var>,<var>,<var> in pairs{k=<str>} do <block> end", "for <var> in (<str>):gmatch('%a+') do log(<list>) end",
		"for <var>,<var> in function(_,k) if k<2 then return k+1,'v' end end,nil,0 do <block> end",
		"do local r=0 repeat r=r+1; <block> until r>1 or <exp> end", "do local r=0 while r<2 and (<exp>) do r=r+1; <block> end end",
		"later[#later+1]=function(...) <var>=n(<var>)+1 log(a,b,c) end", "later[#later+1]=function(...) log(<list>) end", "pcall(function(...) <block>; error() end,<list>)",
		"local function f(r,...) if r==0 then return <list> end return f(r-1,<list>) end log(f(2))",
		"table.insert(u,n(<exp>))", "table.insert(u,1,n(<exp>))", "log(table.remove(u))", "log(table.remove(u,1))", "u[#u+1]=n(<exp>)", "table.sort(u)",
		"table.sort(u,function(x,y) return math.floor(x/2)>math.floor(y/2) end) log(u)",
		"do local co=coroutine.create(function(...) log(coroutine.yield(<list>)) <block>; return <wild> end) for _=1,3 do log(coroutine.resume(co,<list>)) end end",
		"for <var> in coroutine.wrap(function(...) coroutine.yield(1) <block>; coroutine.yield(<str>) end) do log(<list>) end"},
}

var nonterminal = regexp.MustCompile(`<[a-z]+>`)

func expand(random *rand.Rand, symbol string, depth int) string {
	forms := grammar[symbol]
	if depth > 5 && strings.Contains(strings.Join(forms, ""), "<") {
		forms = forms[:2]
	}
	return nonterminal.ReplaceAllStringFunc(forms[random.IntN(len(forms))], func(match string) string {
		return expand(random, strings.Trim(match, "<>"), depth+1)
	})
}

func generate(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var body string
	for range 6 {
		body += expand(random, "block", 0) + ";\n"
	}
	return generatedPrelude + body + "for _,f in ipairs(later) do f() end log(a,b,c,t,u) return out"
}

func TestRandomProgramsMatchRedis(t *testing.T) {
	compare := comparer(t)
	var plain, stressed Cache
	failures, finished := 0, 0
	for seed := *firstSeed; seed < *firstSeed+uint64(*programs) && failures < 5; seed++ {
		source := generate(seed)
		reply, difference := compare(source)
		if difference != "" {
			failures++
			t.Errorf("seed %d: %s", seed, strings.TrimPrefix(difference, generatedPrelude))
		}
		if reply[0] == '*' {
			finished++
		}
		if seed%20 == 0 && evalWith(&stressed, stress, prelude+source) != eval(&plain, prelude+source) {
			t.Errorf("seed %d: collecting garbage changes the reply", seed)
		}
	}
	if failures == 0 && finished < *programs*8/10 {
		t.Errorf("only %d programs ran to their end", finished)
	}
}
