package script

import (
	"bytes"
	"container/list"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/codegen"
	"github.com/redstartdb/redstart/internal/lua/interp"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// maxEvictable is how many scripts are kept that only EVAL has sent.
const maxEvictable = 500

// A Cache holds compiled scripts. The zero value is empty, and it is safe for concurrent use.
type Cache struct {
	mu        sync.Mutex
	runtime   *runtime // made on first use
	bySHA     map[string]*cached
	bySource  map[string]*cached // spares EVAL the SHA-1
	evictable list.List          // of *cached, least recently used first
	usage     Usage
	evictions int
}

type cached struct {
	Program
	source string
	place  *list.Element // nil for a script that stays
}

func newScriptRuntime() *runtime {
	return newRuntime(func(r *runtime, globals, redis *lua.LTable) {
		r.keys, r.argv = interp.NewList(), interp.NewList()
		globals.RawSetString("KEYS", &r.keys.Table)
		globals.RawSetString("ARGV", &r.argv.Table)
		interp.Functions{
			"replicate_commands": func(L *lua.LState) int { return interp.Return(L, lua.LTrue) },
			// These answer as they do outside Redis's debugger.
			"breakpoint": func(L *lua.LState) int { return interp.Return(L, lua.LFalse) },
			"debug":      func(*lua.LState) int { return 0 },
		}.AddTo(redis)
	})
}

// Load returns the program for a source, compiling it if need be. Unless it is ever loaded with keep, it may be evicted.
func (c *Cache) Load(source []byte, keep bool) (*Program, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	script := c.bySource[string(source)]
	if script == nil {
		var err error
		if script, err = c.compile(source); err != nil {
			return nil, err
		}
		if !keep && c.evictable.Len() == maxEvictable {
			c.evict()
		}
		c.bySHA[script.Name], c.bySource[script.source] = script, script
		c.count(script, 1)
		script.place = c.evictable.PushBack(script)
	}
	if keep && script.place != nil {
		c.evictable.Remove(script.place)
		script.place = nil
	}
	return c.use(script), nil
}

func (c *Cache) compile(source []byte) (*cached, error) {
	script := &cached{source: string(source)}
	flags, code, err := cutScriptHeader(script.source)
	if err != nil {
		return nil, err
	}
	if c.runtime == nil {
		c.runtime, c.bySHA, c.bySource = newScriptRuntime(), map[string]*cached{}, map[string]*cached{}
	}
	body, err := c.runtime.vm.Compile(code, "user_script", c.runtime.globals, true)
	if err != nil {
		return nil, errorf("Error compiling script (new function): %v", err)
	}
	script.Program = Program{Name: digest(source), Flags: flags, runtime: c.runtime, body: body}
	return script, nil
}

func (c *Cache) evict() {
	script := c.evictable.Remove(c.evictable.Front()).(*cached)
	delete(c.bySHA, script.Name)
	delete(c.bySource, script.source)
	c.count(script, -1)
	c.evictions++
}

func (c *Cache) count(script *cached, n int) {
	c.usage.Programs += n
	c.usage.SourceBytes += n * len(script.source)
	top, inner := codegen.Size(script.body)
	c.usage.CodeBytes += n * (top + inner)
}

func (c *Cache) use(script *cached) *Program {
	if script.place != nil {
		c.evictable.MoveToBack(script.place)
	}
	return &script.Program
}

// Find returns the program with a SHA-1, in either letter case, or nil.
func (c *Cache) Find(sha []byte) *Program {
	c.mu.Lock()
	defer c.mu.Unlock()
	script := c.bySHA[string(sha)]
	if script == nil {
		if script = c.bySHA[string(bytes.ToLower(sha))]; script == nil {
			return nil
		}
	}
	return c.use(script)
}

// Flush forgets all scripts, and whatever they have changed in the Lua state.
func (c *Cache) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runtime, c.bySHA, c.bySource, c.usage = nil, nil, nil, Usage{}
	c.evictable.Init()
}

// Usage measures the scripts, and says how many have been evicted.
func (c *Cache) Usage() (usage Usage, evictions int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usage, c.evictions
}

// ResetEvictions sets the count of evictions to zero.
func (c *Cache) ResetEvictions() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evictions = 0
}

// FlagsOf returns what a script's source declares, without compiling it. A faulty #! line counts as none.
func FlagsOf(source []byte) Flags {
	if bytes.HasPrefix(source, []byte("#!")) {
		if flags, _, err := cutScriptHeader(string(source[:bytes.IndexByte(source, '\n')+1])); err == nil {
			return flags
		}
	}
	return Undeclared
}

// cutScriptHeader reads an optional first line such as "#!lua flags=no-writes". The code keeps its line numbers.
func cutScriptHeader(source string) (flags Flags, code string, err error) {
	if !strings.HasPrefix(source, "#!") {
		return Undeclared, source, nil
	}
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return 0, "", errorf("Invalid script shebang")
	}
	words, ok := resp.SplitArgs([]byte(source[:end]))
	if !ok {
		return 0, "", errorf("Invalid engine in script shebang")
	}
	if string(words[0]) != "#!lua" {
		return 0, "", errorf("Unexpected engine in script shebang: %s", words[0])
	}
	for _, word := range words[1:] {
		names, ok := strings.CutPrefix(string(word), "flags=")
		if !ok {
			return 0, "", errorf("Unknown lua shebang option: %s", word)
		}
		for name := range strings.SplitSeq(names, ",") {
			if names != "" && !flags.add(name) {
				return 0, "", errorf("Unexpected flag in script shebang: %s", name)
			}
		}
	}
	return flags, source[end:], nil
}
