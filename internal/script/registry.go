package script

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// A Library is a source that has registered functions. It does not change.
type Library struct {
	Name      string
	Source    string
	Functions []*Program
	codeBytes int
}

// A Policy says what loading does about the libraries that exist.
type Policy int

// The policies.
const (
	Append  Policy = iota // refuse a library whose name is taken
	Replace               // put it in that library's place
	Flush                 // remove all libraries first
)

// LoadOptions say how libraries are loaded.
type LoadOptions struct {
	Policy Policy
	Logger Logger
	// Trusted sources have been loaded before, so they get as long as they need. Others get half a second.
	Trusted bool
}

// A Registry holds libraries of functions. The zero value is empty. Reading is safe at any time; the
// caller must keep Load, Delete and running functions apart from each other, as they share a Lua state.
type Registry struct {
	current atomic.Pointer[catalog]
}

// A catalog is replaced as a whole, so a load that fails changes nothing.
type catalog struct {
	runtime   *runtime
	libraries map[string]*Library
	functions map[string]*Program // by name in lower case
}

func (r *Registry) catalog() catalog {
	if c := r.current.Load(); c != nil {
		return *c
	}
	return catalog{}
}

func (c catalog) clone() *catalog {
	if c.runtime == nil {
		return &catalog{newFunctionRuntime(), map[string]*Library{}, map[string]*Program{}}
	}
	return &catalog{c.runtime, maps.Clone(c.libraries), maps.Clone(c.functions)}
}

func (c *catalog) remove(name string) {
	if library := c.libraries[name]; library != nil {
		delete(c.libraries, name)
		for _, function := range library.Functions {
			delete(c.functions, strings.ToLower(function.Name))
		}
	}
}

func (c *catalog) add(library *Library) error {
	if c.libraries[library.Name] != nil {
		return errorf("Library %s already exists", library.Name)
	}
	c.libraries[library.Name] = library
	for _, function := range library.Functions {
		key := strings.ToLower(function.Name)
		if c.functions[key] != nil {
			return errorf("Function %s already exists", function.Name)
		}
		c.functions[key] = function
	}
	return nil
}

// Load runs one library's source, as FUNCTION LOAD does, and returns its name.
func (r *Registry) Load(source []byte, options LoadOptions) (name string, err error) {
	header, err := readLibraryHeader(string(source))
	if err != nil {
		return "", err
	}
	if options.Policy == Append && r.catalog().libraries[header.name] != nil {
		return "", errorf("Library '%s' already exists", header.name)
	}
	return header.name, r.Restore([][]byte{source}, options)
}

// Restore loads all of the sources or none. Without sources, Flush just empties the registry.
func (r *Registry) Restore(sources [][]byte, options LoadOptions) error {
	var base catalog
	if options.Policy != Flush {
		base = r.catalog()
	}
	next := base.clone()
	var loaded []*Library
	for _, source := range sources {
		library, err := next.runtime.loadLibrary(string(source), options)
		if err != nil {
			return err
		}
		if options.Policy == Replace {
			next.remove(library.Name)
		}
		loaded = append(loaded, library)
	}
	for _, library := range loaded {
		if err := next.add(library); err != nil {
			return err
		}
	}
	r.current.Store(next)
	return nil
}

// Delete removes a library and reports whether it existed.
func (r *Registry) Delete(name string) bool {
	current := r.catalog()
	if current.libraries[name] == nil {
		return false
	}
	next := current.clone()
	next.remove(name)
	r.current.Store(next)
	return true
}

// Find returns the function with a name, in any letter case, or nil.
func (r *Registry) Find(name []byte) *Program {
	functions := r.catalog().functions
	if function := functions[string(name)]; function != nil {
		return function
	}
	return functions[string(bytes.ToLower(name))]
}

// Libraries returns the libraries in the order of their names.
func (r *Registry) Libraries() []*Library {
	return slices.SortedFunc(maps.Values(r.catalog().libraries), func(a, b *Library) int { return strings.Compare(a.Name, b.Name) })
}

// Usage measures the functions, and says how many libraries they are in.
func (r *Registry) Usage() (usage Usage, libraries int) {
	current := r.catalog()
	for _, library := range current.libraries {
		usage.Programs += len(library.Functions)
		usage.SourceBytes += len(library.Source)
		usage.CodeBytes += library.codeBytes
	}
	return usage, len(current.libraries)
}
