package script

import (
	"regexp"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/codegen"
	"github.com/redstartdb/redstart/internal/lua/interp"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	loadTimeout = 500 * time.Millisecond
	badName     = "Library names can only contain letters, numbers, or underscores(_) and must be at least one character long"
)

var validName = regexp.MustCompile(`^\w+$`)

func newFunctionRuntime() *runtime { return newRuntime(func(*runtime, *lua.LTable, *lua.LTable) {}) }

// A libraryHeader is what a first line such as "#!lua name=mylib" says. The code keeps its line numbers.
type libraryHeader struct{ name, code string }

func readLibraryHeader(source string) (h libraryHeader, err error) {
	if !strings.HasPrefix(source, "#!") {
		return h, errorf("Missing library metadata")
	}
	line, _, complete := strings.Cut(source, "\n")
	words, ok := resp.SplitArgs([]byte(line))
	if !complete || !ok {
		return h, errorf("Invalid library metadata")
	}
	for i, word := range words[1:] {
		key, value, ok := strings.Cut(string(word), "=")
		if !ok || !strings.EqualFold(key, "name") {
			return h, errorf("Invalid metadata value given: %s", word)
		}
		if h.name = value; i > 0 {
			return h, errorf("Invalid metadata value, name argument was given multiple times")
		}
	}
	switch engine := string(words[0][2:]); {
	case len(words) == 1:
		return h, errorf("Library name was not given")
	case !validName.MatchString(h.name):
		return h, errorf(badName)
	case !strings.EqualFold(engine, "lua"):
		return h, errorf("Engine '%s' not found", engine)
	}
	h.code = source[len(line):]
	return h, nil
}

// loadLibrary runs a library's source, which sees nothing but a small redis library. Its functions then see the usual globals.
func (r *runtime) loadLibrary(source string, options LoadOptions) (*Library, error) {
	header, err := readLibraryHeader(source)
	if err != nil {
		return nil, err
	}
	loading := &registration{runtime: r, library: &Library{Name: header.name, Source: source}, taken: map[string]bool{}}
	redis := interp.Functions{"register_function": loading.register}.AddTo(r.basicLibrary())
	visible := interp.NewTable(0, 1)
	visible.RawSetString("redis", interp.Strict(redis))
	globals := interp.Strict(visible)
	body, err := r.vm.Compile(header.code, "user_function", globals, false)
	if err != nil {
		return nil, errorf("Error compiling function: %v", err)
	}
	if !options.Trusted {
		defer r.limitTime()()
	}
	r.logger = options.Logger
	_, loading.library.codeBytes = codegen.Size(body) // The top level runs once and is not kept.
	_, failure := r.vm.Run(body)
	r.logger, loading.over = nil, true
	if failure != nil {
		return nil, errorf("Error registering functions: %s", errorText(failure.Value))
	}
	if len(loading.library.Functions) == 0 {
		return nil, errorf("No functions registered")
	}
	interp.Replace(globals, r.globals)
	return loading.library, nil
}

func (r *runtime) limitTime() (lift func()) {
	fired := make(chan struct{})
	timer := time.AfterFunc(loadTimeout, func() {
		r.vm.Interrupt(errorTable("ERR FUNCTION LOAD timeout"))
		close(fired)
	})
	return func() {
		if !timer.Stop() {
			<-fired
			r.vm.Resume()
		}
	}
}

// A registration is the state of redis.register_function.
type registration struct {
	runtime *runtime
	library *Library
	taken   map[string]bool // names in lower case
	over    bool
}

func (reg *registration) register(L *lua.LState) int {
	if reg.over {
		throw(L, "redis.register_function can only be called on FUNCTION LOAD command")
	}
	var function *Program
	switch L.GetTop() {
	case 1:
		function = fromNamedArgs(L)
	case 2:
		function = &Program{
			Name: wantString(L, L.Get(1), "first argument to"),
			body: wantFunction(L, L.Get(2), "second argument to"),
		}
	default:
		throw(L, "wrong number of arguments to redis.register_function")
	}
	if !validName.MatchString(function.Name) {
		throw(L, badName)
	}
	if reg.taken[strings.ToLower(function.Name)] {
		throw(L, "Function already exists in the library")
	}
	reg.taken[strings.ToLower(function.Name)] = true
	function.runtime, function.library = reg.runtime, reg.library.Name
	reg.library.Functions = append(reg.library.Functions, function)
	return 0
}

func wantString(L *lua.LState, v lua.LValue, which string) string {
	text, ok := interp.ToString(v)
	if !ok {
		throw(L, which+" redis.register_function must be a string")
	}
	return text
}

func wantFunction(L *lua.LState, v lua.LValue, which string) *lua.LFunction {
	fn, ok := v.(*lua.LFunction)
	if !ok {
		throw(L, which+" redis.register_function must be a function")
	}
	return fn
}

func fromNamedArgs(L *lua.LState) *Program {
	args, ok := L.Get(1).(*lua.LTable)
	if !ok {
		throw(L, "calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).")
	}
	function, named := &Program{}, false
	for key, value := range interp.Entries(args) {
		name, ok := interp.ToString(key)
		if !ok {
			throw(L, "named argument key given to redis.register_function is not a string")
		}
		switch strings.ToLower(name) {
		case "function_name":
			function.Name, named = wantString(L, value, "function_name argument given to"), true
		case "description":
			function.Description = new(wantString(L, value, "description argument given to"))
		case "callback":
			function.body = wantFunction(L, value, "callback argument given to")
		case "flags":
			function.Flags = wantFlags(L, value)
		default:
			throw(L, "unknown argument given to redis.register_function")
		}
	}
	if !named {
		throw(L, "redis.register_function must get a function name argument")
	}
	if function.body == nil {
		throw(L, "redis.register_function must get a callback argument")
	}
	return function
}

func wantFlags(L *lua.LState, v lua.LValue) (flags Flags) {
	names, ok := v.(*lua.LTable)
	if !ok {
		throw(L, "flags argument to redis.register_function must be a table representing function flags")
	}
	for i := 1; names.RawGetInt(i) != lua.LNil; i++ {
		if name, _ := interp.ToString(names.RawGetInt(i)); !flags.add(strings.ToLower(name)) {
			throw(L, "unknown flag given")
		}
	}
	return flags
}
