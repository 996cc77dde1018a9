package script

import (
	"bytes"
	"container/list"
	"crypto/sha1"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/lua/codegen"
	"github.com/redstartdb/redstart/internal/lua/syntax"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// maxEvictable is how many scripts are kept that only EVAL has sent.
const maxEvictable = 500

// scriptOverhead is about what the cache takes for a small script. The compiler has asked for anything large.
const scriptOverhead = 2 << 10

// A Cache holds compiled scripts. The zero value is empty. It is safe for
// concurrent use, and finding a script takes no lock and as a rule writes nothing.
type Cache struct {
	// Memory may be nil, for no limit. It must not change after the first use.
	Memory Memory

	bySHA    sync.Map // of *cached
	bySource sync.Map // spares EVAL the SHA-1

	mu        sync.Mutex // held to change the maps, and for the rest
	runtime   *runtime   // made on first use
	evictable list.List  // of *cached, oldest first
	usage     Usage
	evictions int
}

type cached struct {
	Program
	source string
	place  *list.Element // nil for a script that stays
	used   atomic.Bool   // since it joined the end of the list
}

func (s *cached) use() *Program {
	if !s.used.Load() {
		s.used.Store(true)
	}
	return &s.Program
}

func lookUp(index *sync.Map, key []byte) *cached {
	found, _ := index.Load(mem.String(key))
	script, _ := found.(*cached)
	return script
}

// Load returns the program for a source, compiling it if need be. Unless it is ever loaded with keep, it may be evicted.
func (c *Cache) Load(source []byte, keep bool) (*Program, error) {
	script := lookUp(&c.bySource, source)
	if script != nil && !keep {
		return script.use(), nil
	}
	if script == nil {
		var err error
		if script, err = c.compile(source); err != nil {
			return nil, err
		}
		fits := c.Memory == nil || c.Memory.Keep(scriptOverhead)
		if !fits && keep {
			return nil, ErrMemory
		}
		if !fits { // It can still run, and may be what frees memory.
			return &script.Program, nil
		}
	}
	return &c.add(script, keep).Program, nil
}

func (c *Cache) currentRuntime() *runtime {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.runtime == nil {
		c.runtime = newRuntime(c.Memory, true)
	}
	return c.runtime
}

func (c *Cache) compile(source []byte) (*cached, error) {
	r, admit := c.currentRuntime(), admitter(c.Memory)
	if !admit(len(source)) {
		return nil, ErrMemory
	}
	script := &cached{source: string(source), Program: Program{Name: digest(source), runtime: r}}
	flags, code, err := cutScriptHeader(script.source)
	if err != nil {
		return nil, err
	}
	script.Flags = flags
	script.chunk, err = codegen.Compile(code, codegen.Options{
		Name: "@user_script", Globals: r.env.Globals, Fixed: isFixed, Admit: admit,
		Inspect: func(tree *syntax.Function) { script.surveys = []*survey{surveyScript(tree)} },
	})
	if errors.Is(err, syntax.ErrMemory) {
		return nil, ErrMemory
	}
	if err != nil {
		return nil, errorf("Error compiling script (new function): %v", err)
	}
	return script, nil
}

// add returns the script that the cache has with that source, which is this one unless another was quicker.
func (c *Cache) add(script *cached, keep bool) *cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	if present := lookUp(&c.bySHA, []byte(script.Name)); present != nil {
		script = present
	} else {
		if !keep && c.evictable.Len() == maxEvictable {
			c.evict()
		}
		c.bySHA.Store(script.Name, script)
		c.bySource.Store(script.source, script)
		c.count(script, 1)
		script.place = c.evictable.PushBack(script)
	}
	if keep && script.place != nil {
		c.evictable.Remove(script.place)
		script.place = nil
	}
	return script
}

// evict removes the oldest script that has not been used since it was last passed over.
func (c *Cache) evict() {
	oldest := func() *cached { return c.evictable.Front().Value.(*cached) }
	for range maxEvictable {
		if wasUsed := oldest().used.Swap(false); !wasUsed {
			break
		}
		c.evictable.MoveToBack(oldest().place)
	}
	script := oldest()
	c.evictable.Remove(script.place)
	c.bySHA.Delete(script.Name)
	c.bySource.Delete(script.source)
	c.count(script, -1)
	c.evictions++
}

func (c *Cache) count(script *cached, n int) {
	c.usage.Programs += n
	c.usage.SourceBytes += n * len(script.source)
	c.usage.CodeBytes += n * script.chunk.Bytes
}

func (c *Cache) find(sha []byte) *cached {
	if script := lookUp(&c.bySHA, sha); script != nil || len(sha) != 2*sha1.Size {
		return script
	}
	return lookUp(&c.bySHA, bytes.ToLower(sha))
}

// Find returns the program with a SHA-1, in either letter case, or nil.
func (c *Cache) Find(sha []byte) *Program {
	if script := c.find(sha); script != nil {
		return script.use()
	}
	return nil
}

// Has is Find that does not count as a use.
func (c *Cache) Has(sha []byte) bool { return c.find(sha) != nil }

// Flush forgets all scripts, and whatever they have changed in the libraries. Those that are running go on.
func (c *Cache) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bySHA.Clear()
	c.bySource.Clear()
	c.runtime, c.usage = nil, Usage{}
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
