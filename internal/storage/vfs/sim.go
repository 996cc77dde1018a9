package vfs

import (
	"io"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// A Sim is a file system in memory that remembers what has not been synced.
// It starts with the empty directory "/", and takes absolute paths.
type Sim struct {
	mu       sync.Mutex
	names    map[string]*node // as running programs see them
	durable  map[string]*node
	pending  []nameChange // from durable to names
	locked   map[string]bool
	capacity int64
	fault    Fault
}

// A Fault is called before each operation, with no lock held. If it returns an
// error the operation fails with it; a failed write stores half of its bytes.
// Operations are named as their methods are, in lower case.
type Fault func(op, name string) error

// A node is a file or a directory.
type node struct {
	isDir    bool
	modified int64
	data     []byte
	durable  []byte
	pending  []dataChange // from durable to data
}

// A nameChange atomically removes the name from, gives a node the name to, or both.
type nameChange struct {
	dir, from, to string
	node          *node
}

func (c nameChange) apply(names map[string]*node) {
	if names[c.from] == c.node {
		delete(names, c.from)
		c.moveChildren(names)
	}
	if c.to != "" {
		names[c.to] = c.node
	}
}

func (c nameChange) moveChildren(names map[string]*node) {
	if c.to == "" || !c.node.isDir {
		return
	}
	for name, n := range maps.Clone(names) {
		if rest, inside := strings.CutPrefix(name, c.from+"/"); inside {
			delete(names, name)
			names[filepath.Join(c.to, rest)] = n
		}
	}
}

// NewSim returns an empty file system of unlimited capacity.
func NewSim() *Sim {
	root := map[string]*node{"/": {isDir: true}}
	return &Sim{names: root, durable: maps.Clone(root), locked: map[string]bool{}}
}

// NewSimWith is NewSim with an empty directory already at a path.
func NewSimWith(dir string) *Sim {
	s := NewSim()
	for ; s.names[dir] == nil; dir = filepath.Dir(dir) {
		s.names[dir] = &node{isDir: true}
	}
	s.durable = maps.Clone(s.names)
	return s
}

// SetFault installs a fault, or with nil removes it.
func (s *Sim) SetFault(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

// SetCapacity limits the total size of files. Zero means no limit.
func (s *Sim) SetCapacity(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capacity = bytes
}

// Used returns the total size of files.
func (s *Sim) Used() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used()
}

func (s *Sim) used() (bytes int64) {
	for _, n := range s.names {
		bytes += int64(len(n.data))
	}
	return bytes
}

// do runs one operation under the lock, unless the fault fails it.
func (s *Sim) do(op, name string, run func() error) error {
	s.mu.Lock()
	fault := s.fault
	s.mu.Unlock()
	var err error
	if fault != nil {
		err = fault(op, name)
	}
	if err == nil {
		s.mu.Lock()
		err = run()
		s.mu.Unlock()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

// on runs an operation on a name that must exist.
func (s *Sim) on(op, name string, run func(*node) error) error {
	return s.do(op, name, func() error {
		if s.names[name] == nil {
			return fs.ErrNotExist
		}
		return run(s.names[name])
	})
}

func (s *Sim) change(c nameChange) {
	c.apply(s.names)
	s.pending = append(s.pending, c)
}

func (s *Sim) add(op, name string, n *node) error {
	return s.do(op, name, func() error {
		dir := filepath.Dir(name)
		if s.names[name] != nil {
			return fs.ErrExist
		}
		if s.names[dir] == nil {
			return fs.ErrNotExist
		}
		s.change(nameChange{dir: dir, to: name, node: n})
		return nil
	})
}

func (s *Sim) open(op, name string, writable bool) (f File, err error) {
	err = s.on(op, name, func(n *node) error {
		f = &simFile{sim: s, name: name, node: n, writable: writable}
		return nil
	})
	return f, err
}

func (s *Sim) children(dir string) (names []string) {
	for name := range s.names {
		if name != dir && filepath.Dir(name) == dir {
			names = append(names, filepath.Base(name))
		}
	}
	slices.Sort(names)
	return names
}

// Create implements FS.
func (s *Sim) Create(name string) (File, error) {
	n := &node{}
	if err := s.add("create", name, n); err != nil {
		return nil, err
	}
	return &simFile{sim: s, name: name, node: n, writable: true}, nil
}

// Open implements FS.
func (s *Sim) Open(name string) (File, error) { return s.open("open", name, false) }

// Edit implements FS.
func (s *Sim) Edit(name string) (File, error) { return s.open("edit", name, true) }

// Mkdir implements FS.
func (s *Sim) Mkdir(dir string) error { return s.add("mkdir", dir, &node{isDir: true}) }

// Remove implements FS.
func (s *Sim) Remove(name string) error {
	return s.on("remove", name, func(n *node) error {
		if n.isDir && len(s.children(name)) > 0 {
			return syscall.ENOTEMPTY
		}
		s.change(nameChange{dir: filepath.Dir(name), from: name, node: n})
		return nil
	})
}

// Rename implements FS.
func (s *Sim) Rename(from, to string) error {
	return s.on("rename", from, func(n *node) error {
		if n.isDir && s.names[to] != nil || filepath.Dir(from) != filepath.Dir(to) {
			return syscall.EINVAL
		}
		s.settle(func(dir string) bool { return strings.HasPrefix(dir+"/", from+"/") }) // Changes are known by their paths.
		s.change(nameChange{dir: filepath.Dir(from), from: from, to: to, node: n})
		return nil
	})
}

// List implements FS.
func (s *Sim) List(dir string) (names []string, err error) {
	err = s.on("list", dir, func(*node) error {
		names = s.children(dir)
		return nil
	})
	return names, err
}

// SyncDir implements FS.
func (s *Sim) SyncDir(dir string) error {
	return s.on("syncdir", dir, func(*node) error {
		s.settle(func(other string) bool { return other == dir })
		return nil
	})
}

// settle makes the changes in some directories durable.
func (s *Sim) settle(chosen func(dir string) bool) {
	s.pending = slices.DeleteFunc(s.pending, func(c nameChange) bool {
		if chosen(c.dir) {
			c.apply(s.durable)
		}
		return chosen(c.dir)
	})
}

// Free implements FS.
func (s *Sim) Free(string) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.capacity == 0 {
		return math.MaxInt64, nil
	}
	return max(0, s.capacity-s.used()), nil
}

// Modified implements FS.
func (s *Sim) Modified(name string) (at int64, err error) {
	err = s.on("modified", name, func(n *node) error {
		at = n.modified
		return nil
	})
	return at, err
}

// Changed implements FS. Only writes count.
func (s *Sim) Changed(name string) (int64, error) { return s.Modified(name) }

// Lock implements FS.
func (s *Sim) Lock(dir string) (io.Closer, error) { return s.lock(dir, dir) }

// LockName implements FS.
func (s *Sim) LockName(path string) (io.Closer, error) { return s.lock(filepath.Dir(path), path) }

func (s *Sim) lock(dir, path string) (lock io.Closer, err error) {
	err = s.on("lock", dir, func(*node) error {
		if s.locked[path] {
			return ErrLocked
		}
		s.locked[path], lock = true, simLock{s, path}
		return nil
	})
	return lock, err
}

type simLock struct {
	sim  *Sim
	path string
}

func (l simLock) Close() error {
	l.sim.mu.Lock()
	defer l.sim.mu.Unlock()
	delete(l.sim.locked, l.path)
	return nil
}
