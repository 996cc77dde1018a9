package script

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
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

// A Registry holds libraries of functions. The zero value is empty. Reading and running
// functions are safe at any time. The caller must keep changes apart from each other.
type Registry struct {
	// Memory may be nil, for no limit. It must not change after the first use.
	Memory Memory

	mu sync.Mutex // held to change the catalog, and by readers
	catalog
	// published is a copy of the functions that Find reads without a lock. A change drops it.
	published atomic.Pointer[map[string]*Program]
}

type catalog struct {
	runtime   *runtime // made on first use
	libraries map[string]*Library
	functions map[string]*Program // by name in lower case
	usage     Usage
}

func newCatalog(r *runtime) catalog {
	return catalog{runtime: r, libraries: map[string]*Library{}, functions: map[string]*Program{}}
}

func (c *catalog) count(library *Library, n int) {
	c.usage.Programs += n * len(library.Functions)
	c.usage.SourceBytes += n * len(library.Source)
	c.usage.CodeBytes += n * library.codeBytes
}

func (c *catalog) add(library *Library) {
	c.libraries[library.Name] = library
	for _, function := range library.Functions {
		c.functions[strings.ToLower(function.Name)] = function
	}
	c.count(library, 1)
}

func (c *catalog) remove(name string) (existed bool) {
	library := c.libraries[name]
	if library == nil {
		return false
	}
	delete(c.libraries, name)
	for _, function := range library.Functions {
		delete(c.functions, strings.ToLower(function.Name))
	}
	c.count(library, -1)
	return true
}

// collision says which of a library's names is taken, by other than the libraries that are leaving.
func (c *catalog) collision(library *Library, leaving map[string]*Library) error {
	if c.libraries[library.Name] != nil && leaving[library.Name] == nil {
		return errorf("Library %s already exists", library.Name)
	}
	for _, function := range library.Functions {
		if other := c.functions[strings.ToLower(function.Name)]; other != nil && leaving[other.library] == nil {
			return errorf("Function %s already exists", function.Name)
		}
	}
	return nil
}

// Load runs one library's source, as FUNCTION LOAD does, and returns its name.
func (r *Registry) Load(source []byte, options LoadOptions) (name string, err error) {
	header, err := readLibraryHeader(mem.String(source))
	if err != nil {
		return "", err
	}
	if options.Policy == Append && r.libraries[header.name] != nil {
		return "", errorf("Library '%s' already exists", header.name)
	}
	return header.name, r.Restore([][]byte{source}, options)
}

// Restore loads all of the sources or none. Without sources, Flush just empties the registry.
func (r *Registry) Restore(sources [][]byte, options LoadOptions) error {
	base := r.catalog
	if base.runtime == nil || options.Policy == Flush {
		base = newCatalog(newRuntime(r.Memory, false))
	}
	loaded := newCatalog(base.runtime)
	for _, source := range sources {
		library, err := base.runtime.loadLibrary(source, options)
		if err == nil {
			err = loaded.collision(library, nil)
		}
		if err != nil {
			return err
		}
		loaded.add(library)
	}
	var leaving map[string]*Library
	if options.Policy == Replace {
		leaving = loaded.libraries
	}
	for _, library := range loaded.sorted() {
		if err := base.collision(library, leaving); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.published.Store(nil)
	r.catalog = base
	for name := range leaving {
		r.remove(name)
	}
	for _, library := range loaded.libraries {
		r.add(library)
	}
	return nil
}

// Delete removes a library and reports whether it existed.
func (r *Registry) Delete(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.published.Store(nil)
	return r.remove(name)
}

// Find returns the function with a name, in any letter case, or nil.
func (r *Registry) Find(name []byte) *Program {
	functions := r.published.Load()
	if functions == nil {
		functions = r.publish()
	}
	if function := (*functions)[string(name)]; function != nil {
		return function
	}
	return (*functions)[string(bytes.ToLower(name))]
}

func (r *Registry) publish() *map[string]*Program {
	r.mu.Lock()
	defer r.mu.Unlock()
	functions := new(maps.Clone(r.functions))
	r.published.Store(functions)
	return functions
}

// Libraries returns the libraries in the order of their names.
func (r *Registry) Libraries() []*Library {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sorted()
}

func (c *catalog) sorted() []*Library {
	return slices.SortedFunc(maps.Values(c.libraries), func(a, b *Library) int { return strings.Compare(a.Name, b.Name) })
}

// Usage measures the functions, and says how many libraries they are in.
func (r *Registry) Usage() (usage Usage, libraries int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.usage, len(r.libraries)
}
