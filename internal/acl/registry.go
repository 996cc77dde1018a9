// Package acl decides who may log in, and which commands, keys and channels
// each user may use. Its rules and messages are those of Redis's ACL.
//
// A connection holds a *User. The user's rules are immutable and replaced
// whole, so checks take no lock, and a user who may do everything is
// recognised by one load: see [User.Unrestricted].
package acl

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// DefaultUser is the name of the user that a new connection starts as.
const DefaultUser = "default"

// Error is a message for a client, in Redis's words and without a prefix.
type Error string

func (e Error) Error() string { return string(e) }

// Command is what rules need to know of a command.
type Command struct {
	// Name is in lower case. A subcommand's is like "config|get".
	Name       string
	Categories Category
}

// catalog finds commands by name. A command's id is its place in the list.
type catalog struct {
	commands    []Command
	ids         map[string]int
	subcommands map[int][]int
}

func newCatalog(commands []Command) *catalog {
	c := &catalog{commands: commands, ids: make(map[string]int, len(commands)), subcommands: map[int][]int{}}
	for id, command := range commands {
		c.ids[command.Name] = id
	}
	for id, command := range commands {
		if parent, _, ok := strings.Cut(command.Name, "|"); ok {
			c.subcommands[c.ids[parent]] = append(c.subcommands[c.ids[parent]], id)
		}
	}
	return c
}

// Registry holds a server's users. It is safe for concurrent use.
type Registry struct {
	// Log records refusals.
	Log Log

	catalog     func() *catalog
	allChannels atomic.Bool
	defaultUser *User

	mu    sync.RWMutex
	users map[string]*User
}

// New returns a registry whose only user is the default one, who needs no
// password and may do everything. A [Request] names its command by its index
// in the list from commands, which has subcommands and their parents alike,
// and is not asked for until a rule is applied.
func New(commands func() []Command) *Registry {
	r := &Registry{
		catalog:     sync.OnceValue(func() *catalog { return newCatalog(commands()) }),
		defaultUser: &User{name: DefaultUser},
	}
	r.defaultUser.publish(openRules())
	r.users = map[string]*User{DefaultUser: r.defaultUser}
	return r
}

// GrantChannelsByDefault says whether new users and selectors, and users that
// are reset, may use every channel or none.
func (r *Registry) GrantChannelsByDefault(all bool) { r.allChannels.Store(all) }

// Default returns the default user, who can be changed but never removed.
func (r *Registry) Default() *User { return r.defaultUser }

// User returns the named user, or nil.
func (r *Registry) User(name string) *User {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.users[name]
}

// Users returns every user, ordered by name.
func (r *Registry) Users() []*User {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.SortedFunc(maps.Values(r.users), func(a, b *User) int { return strings.Compare(a.name, b.name) })
}

// Authenticate returns the user with this name and password, or nil.
func (r *Registry) Authenticate(name string, password []byte) *User {
	// Hashing comes first so that timing does not tell which users exist.
	hash := hashPassword(password)
	if u := r.User(name); u != nil && u.rules.Load().admits(hash) {
		return u
	}
	return nil
}

// SetUser applies rules to a user, who is created if need be. Either all of
// them take effect or none does.
func (r *Registry) SetUser(name string, rules ...string) (*User, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.newEditor()
	if u := r.users[name]; u != nil {
		e.rules = u.rules.Load().clone()
	}
	if err := e.applyAll(rules); err != nil {
		return nil, err
	}
	return r.install(name, e.rules), nil
}

// Visitor returns a user of another server, who has the rules but is not registered.
func (r *Registry) Visitor(name string, rules []string) (*User, error) {
	e := r.newEditor()
	if err := e.applyAll(rules); err != nil {
		return nil, err
	}
	u := &User{name: name}
	u.publish(e.rules)
	return u, nil
}

func checkName(name string) error {
	if hasSpaces(name) {
		return Error("Usernames can't contain spaces or null characters")
	}
	return nil
}

func (r *Registry) install(name string, rules *rules) *User {
	u := r.users[name]
	if u == nil {
		u = &User{name: name}
		r.users[name] = u
	}
	u.publish(rules)
	return u
}

// RequirePassword gives the default user this one password, or none if it is
// empty.
func (r *Registry) RequirePassword(password string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rules := r.defaultUser.rules.Load().clone()
	rules.requirePassword(password)
	r.defaultUser.publish(rules)
}

// Remove deletes users and counts those that existed. Connections that still
// hold one are refused everything.
func (r *Registry) Remove(names ...string) (int, error) {
	if slices.Contains(names, DefaultUser) {
		return 0, Error("The 'default' user cannot be removed")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.users)
	for _, name := range names {
		r.remove(name)
	}
	return before - len(r.users), nil
}

func (r *Registry) remove(name string) {
	if u := r.users[name]; u != nil {
		u.publish(&rules{removed: true, selectors: []*selector{{}}})
		delete(r.users, name)
	}
}
