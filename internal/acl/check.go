package acl

import (
	"bytes"
	"slices"

	"github.com/redstartdb/redstart/internal/base/glob"
)

// Access is what a command does with a key. A command that only asks about a
// key, such as STRLEN, needs no access in particular, but some.
type Access uint8

// The kinds of access.
const (
	ReadAccess Access = 1 << iota
	WriteAccess
)

// Key is a key that a request uses.
type Key struct {
	Name   []byte
	Access Access
}

// Request is a command to be checked.
type Request struct {
	// Command is an index into the list given to [New].
	Command int
	// Exempt marks commands that everyone may run, such as AUTH.
	Exempt bool
	// Args start with the command's name, and their number suits it.
	Args [][]byte
	// Database is the one that the connection has selected.
	Database int
	Keys     []Key
	// Channels are those to be published or subscribed to. If they are
	// Patterns, a rule must name each exactly.
	Channels [][]byte
	Patterns bool
}

// Reason is why something was refused. The later ones are the more specific.
type Reason uint8

// The reasons.
const (
	Allowed Reason = iota
	DeniedDatabase
	DeniedCommand
	DeniedKey
	DeniedAuth
	DeniedChannel
)

// String returns the word that ACL LOG uses.
func (r Reason) String() string {
	return [...]string{"", "database", "command", "key", "auth", "channel"}[r]
}

// Verdict is the outcome of a check.
type Verdict struct {
	Reason Reason
	// Object is the key, channel or database that was refused, borrowed from the request.
	Object []byte
	place  int
}

// Explain words a refusal. A client is not told which key or channel it was.
func (v Verdict) Explain(user, command string, nameObject bool) string {
	switch {
	case v.Reason == DeniedCommand:
		return "User " + user + " has no permissions to run the '" + command + "' command"
	case v.Reason == DeniedDatabase && nameObject:
		return "User " + user + " has no permissions to access database " + string(v.Object)
	case v.Reason == DeniedDatabase:
		return "No permissions to access database"
	case nameObject:
		return "User " + user + " has no permissions to access the '" + string(v.Object) + "' " + v.Reason.String()
	}
	return "No permissions to access a " + v.Reason.String()
}

// Check decides a request. If every selector refuses it, the verdict is that
// of the one that got furthest.
func (u *User) Check(req *Request) Verdict {
	var furthest Verdict
	for _, s := range u.rules.Load().selectors {
		v := s.check(req)
		if v.Reason == Allowed {
			return v
		}
		if v.Reason > furthest.Reason || v.Reason == furthest.Reason && v.place > furthest.place {
			furthest = v
		}
	}
	return furthest
}

// MayReadEveryKey reports whether the user may run the request with access to
// keys that it does not name, as SORT BY and SORT GET need.
func (u *User) MayReadEveryKey(req *Request) bool {
	return slices.ContainsFunc(u.rules.Load().selectors, func(s *selector) bool {
		readsAll := s.allKeys || slices.ContainsFunc(s.keys, func(k keyPattern) bool {
			return k.access&ReadAccess != 0 && string(k.pattern) == "*"
		})
		return readsAll && s.check(req).Reason == Allowed
	})
}

// MayAccessPrefixes reports whether the user may run the request with access
// to every key that starts with one of the prefixes, as a search index needs.
func (u *User) MayAccessPrefixes(req *Request, prefixes []string, access Access) bool {
	return slices.ContainsFunc(u.rules.Load().selectors, func(s *selector) bool {
		return s.check(req).Reason == Allowed &&
			!slices.ContainsFunc(prefixes, func(prefix string) bool { return !s.allowsPrefix(prefix, access) })
	})
}

// allowsPrefix looks for a pattern that matches the prefix and ends with a star. One that
// is escaped or in brackets would not match a longer name as well.
func (s *selector) allowsPrefix(prefix string, access Access) bool {
	return s.allKeys || slices.ContainsFunc(s.keys, func(k keyPattern) bool {
		return k.access&access == access && bytes.HasSuffix(k.pattern, []byte("*")) && (len(k.pattern) == 1 ||
			glob.Match(k.pattern, []byte(prefix)) && glob.Match(k.pattern, []byte(prefix+"\x00")))
	})
}

// MayListen reports whether the user may stay subscribed to a channel, or to a
// pattern of channels.
func (u *User) MayListen(channel []byte, pattern bool) bool {
	return slices.ContainsFunc(u.rules.Load().selectors, func(s *selector) bool { return s.allowsChannel(channel, pattern) })
}

func (s *selector) check(req *Request) Verdict {
	if s.databases != nil {
		if db, refused := s.databases.refuses(req); refused {
			return Verdict{Reason: DeniedDatabase, Object: db}
		}
	}
	if !req.Exempt && !s.allowsCommand(req) {
		return Verdict{Reason: DeniedCommand}
	}
	for i, key := range req.Keys {
		if !s.allowsKey(key) {
			return Verdict{DeniedKey, key.Name, i}
		}
	}
	for i, channel := range req.Channels {
		if !s.allowsChannel(channel, req.Patterns) {
			return Verdict{DeniedChannel, channel, i}
		}
	}
	return Verdict{}
}

func (s *selector) allowsCommand(req *Request) bool {
	return s.allCommands || s.allowed != nil && s.allowed[req.Command] || len(req.Args) > 1 &&
		slices.ContainsFunc(s.firstArgs[req.Command], func(arg string) bool { return bytes.EqualFold([]byte(arg), req.Args[1]) })
}

func (s *selector) allowsKey(key Key) bool {
	for i := range s.keys {
		if k := &s.keys[i]; k.access&key.Access == key.Access && k.matches(key.Name) {
			return true
		}
	}
	return s.allKeys
}

func (s *selector) allowsChannel(channel []byte, pattern bool) bool {
	return s.allChannels || slices.ContainsFunc(s.channels, func(allowed []byte) bool {
		if pattern {
			return bytes.Equal(allowed, channel)
		}
		return glob.Match(allowed, channel)
	})
}
