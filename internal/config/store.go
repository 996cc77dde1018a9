// Package config holds the server's settings.
//
// One table, the fields of [Settings] and the foreign settings beside them,
// serves the command line, configuration files, CONFIG and the manual. Readers
// take an immutable snapshot from a [Store] for the price of one atomic load.
package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/glob"
)

// Store holds the current settings. It is safe for concurrent use.
type Store struct {
	current atomic.Pointer[Settings]

	mu       sync.Mutex // orders changes and rewrites
	watchers []func(old, next *Settings) error
	setting  []string // the names in the change that the watchers are called for
}

// Load returns the current settings, which the caller must not modify.
func (st *Store) Load() *Settings { return st.current.Load() }

// OnChange registers a function that applies a change before it is published,
// or refuses it with an error. If a later function refuses, it is called again
// with its arguments swapped. It must not change the Store. CONFIG SET calls it
// with the whole keyspace locked.
func (st *Store) OnChange(apply func(old, next *Settings) error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.watchers = append(st.watchers, apply)
}

// IsSetting tells an OnChange function whether a name with the prefix is being set, even to the value that it has.
func (st *Store) IsSetting(prefix string) bool {
	return slices.ContainsFunc(st.setting, func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// Set changes settings, given as name, value, name, value..., on behalf of the
// server itself or the program that embeds it, so fixed and protected ones too.
// Either all change or none does.
func (st *Store) Set(pairs ...string) error {
	return st.set(pairs, func(*setting, string) error { return nil })
}

// SetByClient is Set with the restrictions of CONFIG SET. The flag says whether
// the client is on this machine. Errors are Redis's, without the ERR.
func (st *Store) SetByClient(local bool, pairs ...string) error {
	return st.set(pairs, func(d *setting, text string) error {
		switch {
		case d.own && text == st.Load().values[d.index].text:
		case d.fixed:
			return errors.New("can't set immutable config")
		case d.protected && !st.Load().EnableProtectedConfigs.Allows(local):
			return errors.New("can't set protected config")
		}
		return nil
	})
}

func (st *Store) set(pairs []string, permit func(d *setting, text string) error) error {
	if len(pairs)%2 != 0 {
		return errors.New("syntax error")
	}
	var names []string
	for pair := range slices.Chunk(pairs, 2) {
		name := strings.ToLower(pair[0])
		def := table().lookup(name)
		if def == nil {
			return redisError("Unknown option or number of arguments for CONFIG SET - '" + pair[0] + "'")
		}
		if err := permit(def, pair[1]); err != nil {
			return setFailed(pair[0], err)
		}
		if slices.Contains(names, name) {
			return setFailed(pair[0], errors.New("duplicate parameter"))
		}
		names = append(names, name)
	}

	st.mu.Lock()
	defer st.mu.Unlock()
	old := st.Load()
	next := old.clone()
	st.setting = names
	for i, name := range names {
		if err := table().lookup(name).assign(next, pairs[2*i+1]); err != nil {
			return setFailed(name, err)
		}
	}
	if err := st.apply(old, next); err != nil {
		if refusal, ok := errors.AsType[Refusal](err); ok {
			names = []string{refusal.Setting}
		}
		return setFailed(strings.Join(names, "', '"), err)
	}
	st.current.Store(next)
	return nil
}

// Refusal is an error from an OnChange function that knows which setting is at fault.
type Refusal struct{ Setting, Reason string }

func (r Refusal) Error() string { return r.Reason }

func setFailed(name string, err error) error {
	return fmt.Errorf("CONFIG SET failed (possibly related to argument '%s') - %w", name, err)
}

func (st *Store) apply(old, next *Settings) error {
	for i, watcher := range st.watchers {
		if err := watcher(old, next); err != nil {
			for _, undo := range slices.Backward(st.watchers[:i]) {
				err = errors.Join(err, undo(next, old))
			}
			return err
		}
	}
	return nil
}

func (s *Settings) clone() *Settings {
	next := *s
	next.values = slices.Clone(s.values)
	return &next
}

func defaults() (*Settings, error) {
	s := &Settings{values: make([]value, len(table().all))}
	for _, def := range table().all {
		if err := def.assign(s, def.initial); err != nil {
			return nil, fmt.Errorf("%s: %w", def.names[0], err)
		}
		s.values[def.index].explicit = false
	}
	return s, nil
}

// Match returns name, value, name, value... for the settings and aliases that
// match any of the patterns, as CONFIG GET does.
func (s *Settings) Match(patterns ...[]byte) []string {
	var pairs []string
	seen := map[string]bool{}
	add := func(name string, def *setting) {
		if key := strings.ToLower(name); !seen[key] {
			seen[key] = true
			pairs = append(pairs, name, s.values[def.index].text)
		}
	}
	for _, pattern := range patterns {
		if def := table().lookup(string(pattern)); def != nil {
			add(string(pattern), def)
			continue
		}
		for _, def := range table().all {
			for _, name := range def.names {
				if !def.hidden && glob.MatchFold(pattern, []byte(name)) {
					add(name, def)
				}
			}
		}
	}
	return pairs
}

// Secret reports whether a setting's value must be kept out of logs.
func Secret(name string) (secret, known bool) {
	def := table().lookup(name)
	return def != nil && def.secret, def != nil
}
