package script

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/lua/codegen"
	"github.com/redstartdb/redstart/internal/lua/lualib"
	"github.com/redstartdb/redstart/internal/lua/syntax"
	"github.com/redstartdb/redstart/internal/lua/vm"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	loadTimeout = 500 * time.Millisecond
	badName     = "Library names can only contain letters, numbers, or underscores(_) and must be at least one character long"
)

// About what a library and a function take, whatever their size.
const (
	libraryOverhead  = 6 << 10
	functionOverhead = 400
)

var validName = regexp.MustCompile(`^\w+$`)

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
func (r *runtime) loadLibrary(text []byte, options LoadOptions) (*Library, error) {
	if !r.mayKeep(libraryOverhead+len(text), options.Trusted) {
		return nil, ErrMemory
	}
	source := string(text)
	header, err := readLibraryHeader(source)
	if err != nil {
		return nil, err
	}
	x, library := r.newExecution(), &Library{Name: header.name, Source: source}
	x.logger, x.loading = options.Logger, &registration{library: library, taken: map[string]bool{}}
	if err := x.runLibrary(header.code, options.Trusted); err != nil {
		return nil, err
	}
	x.logger, x.loading = nil, nil
	if len(library.Functions) == 0 {
		return nil, errorf("No functions registered")
	}
	L := x.state
	L.SetEnvironment(r.env)
	L.Rest()
	var keeper *vm.Frozen
	if keepsState := L.CanChange(); !keepsState {
		keeper, x = L.Freeze(), nil
	}
	for _, function := range library.Functions {
		function.runtime, function.library, function.keeper, function.home = r, library.Name, keeper, x
	}
	return library, nil
}

// mayKeep holds a library that has been accepted before only to the last of the limits.
func (r *runtime) mayKeep(bytes int, trusted bool) bool {
	switch {
	case r.memory == nil:
		return true
	case trusted:
		return r.memory.Admit(bytes)
	}
	return r.memory.Keep(bytes)
}

func (x *Execution) runLibrary(code string, trusted bool) (err error) {
	L, reg := x.state, x.loading
	L.SetEnvironment(x.runtime.loading)
	failure := L.Run(func() {
		var chunk *vm.Chunk
		chunk, err = codegen.Compile(code, codegen.Options{
			Name: "@user_function", Owner: L, Globals: x.runtime.env.Globals, Admit: L.Admit,
			Inspect: func(tree *syntax.Function) { reg.surveys, reg.sharedSurvey = surveyLibrary(tree) },
		})
		if err != nil {
			return
		}
		if !trusted {
			defer limitTime(L)()
		}
		L.Push(L.Load(chunk))
		L.Call(0)
		chunk.DropMain()
		reg.library.codeBytes = chunk.Bytes
	})
	switch {
	case errors.Is(err, syntax.ErrMemory), failure != nil && failure.Fatal == vm.ErrMemory:
		return ErrMemory
	case err != nil:
		return errorf("Error compiling function: %v", err)
	case failure != nil:
		return errorf("Error registering functions: %s", x.failureOf(failure).Text)
	}
	return nil
}

func limitTime(L *vm.State) (lift func()) {
	fired := make(chan struct{})
	timer := time.AfterFunc(loadTimeout, func() {
		L.Interrupt("ERR FUNCTION LOAD timeout")
		close(fired)
	})
	return func() {
		if !timer.Stop() {
			<-fired
			L.Resume()
		}
	}
}

// A registration is the state of redis.register_function.
type registration struct {
	library      *Library
	taken        map[string]bool // names in lower case
	surveys      map[string]*survey
	sharedSurvey *survey
}

func register(L *vm.State) int {
	reg := executionOf(L).loading
	if reg == nil {
		throw(L, "redis.register_function can only be called on FUNCTION LOAD command")
	}
	var function *Program
	switch L.Top() {
	case 1:
		function = fromNamedArgs(L)
	case 2:
		function = &Program{
			Name: wantString(L, L.Arg(1), "first argument to"),
			body: wantFunction(L, L.Arg(2), "second argument to"),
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
	function.surveys = []*survey{reg.sharedSurvey}
	if own := reg.surveys[function.Name]; own != nil {
		function.surveys = append(function.surveys, own)
	}
	L.Pin(function.body)
	reg.library.Functions = append(reg.library.Functions, function)
	return 0
}

func wantString(L *vm.State, v vm.Value, which string) string {
	if !v.IsText() {
		throw(L, which+" redis.register_function must be a string")
	}
	L.Charge(functionOverhead + 2*len(v.Text()))
	return lualib.Describe(v)
}

func wantFunction(L *vm.State, v vm.Value, which string) vm.Value {
	if !v.IsFunction() {
		throw(L, which+" redis.register_function must be a function")
	}
	return v
}

func fromNamedArgs(L *vm.State) *Program {
	args := L.Arg(1).Table()
	if args == nil {
		throw(L, "calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).")
	}
	function, named := &Program{}, false
	for key, value := range args.All() {
		if !key.IsText() {
			throw(L, "named argument key given to redis.register_function is not a string")
		}
		switch strings.ToLower(key.Text()) {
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
	if !function.body.IsFunction() {
		throw(L, "redis.register_function must get a callback argument")
	}
	return function
}

func wantFlags(L *vm.State, v vm.Value) (flags Flags) {
	names := v.Table()
	if names == nil {
		throw(L, "flags argument to redis.register_function must be a table representing function flags")
	}
	for i := 1; names.At(i) != vm.Nil; i++ {
		if known := flags.add(strings.ToLower(names.At(i).Text())); !known {
			throw(L, "unknown flag given")
		}
	}
	return flags
}
