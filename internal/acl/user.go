package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// User is an identity that connections log in as.
type User struct {
	unrestricted atomic.Bool
	rules        atomic.Pointer[rules]
	name         string
}

// Superuser returns the identity of the server's own work. It is in no Registry, and may do everything.
var Superuser = sync.OnceValue(func() *User {
	u := &User{name: "(superuser)"}
	u.publish(openRules())
	return u
})

type passwordHash [sha256.Size]byte

func hashPassword(password []byte) passwordHash { return sha256.Sum256(password) }

// rules is all that is known of a user. It does not change once published.
type rules struct {
	enabled      bool
	noPassword   bool
	skipSanitize bool // only remembered: payloads are always checked
	removed      bool
	passwords    []passwordHash
	// A request is allowed if any one selector allows the whole of it. The
	// first holds the rules that were given outside parentheses.
	selectors []*selector
}

// openRules are the default user's, until they are changed.
func openRules() *rules {
	return &rules{enabled: true, noPassword: true, selectors: []*selector{
		{allCommands: true, startsAllowed: true, allKeys: true, allChannels: true},
	}}
}

// clone copies what an editor may change, which excludes the later selectors.
func (r *rules) clone() *rules {
	c := *r
	c.passwords, c.selectors = slices.Clone(r.passwords), slices.Clone(r.selectors)
	c.selectors[0] = r.selectors[0].clone()
	return &c
}

func (r *rules) admits(hash passwordHash) bool {
	matches := 0
	for _, p := range r.passwords {
		matches |= subtle.ConstantTimeCompare(p[:], hash[:])
	}
	return r.enabled && (r.noPassword || matches == 1)
}

func (r *rules) requirePassword(password string) {
	r.noPassword, r.passwords = password == "", nil
	if password != "" {
		r.passwords = []passwordHash{hashPassword([]byte(password))}
	}
}

func (u *User) publish(r *rules) {
	u.rules.Store(r)
	u.unrestricted.Store(slices.ContainsFunc(r.selectors, func(s *selector) bool {
		return s.allCommands && s.allKeys && s.allChannels && s.databases == nil
	}))
}

// Name returns the user's name.
func (u *User) Name() string { return u.name }

// Unrestricted reports whether the user may do everything, so that there is no
// need to build a [Request].
func (u *User) Unrestricted() bool { return u.unrestricted.Load() }

// Enabled reports whether the user may log in.
func (u *User) Enabled() bool { return u.rules.Load().enabled }

// NoPassword reports whether any password will do for the user.
func (u *User) NoPassword() bool { return u.rules.Load().noPassword }

// Removed reports whether the user has been deleted.
func (u *User) Removed() bool { return u.rules.Load().removed }

// Description is a user as ACL GETUSER shows it.
type Description struct {
	Flags     []string
	Passwords []string // SHA-256, in hexadecimal
	// Selectors starts with the user's own permissions.
	Selectors []Permissions
}

// Permissions are one selector's rules, as text. Databases is empty if it may use them all.
type Permissions struct{ Commands, Keys, Channels, Databases string }

// Describe returns the user's current rules.
func (u *User) Describe() Description { return u.rules.Load().describe() }

func (r *rules) describe() Description {
	d := Description{Flags: []string{"off"}}
	if r.enabled {
		d.Flags[0] = "on"
	}
	if r.noPassword {
		d.Flags = append(d.Flags, "nopass")
	}
	if r.skipSanitize {
		d.Flags = append(d.Flags, "skip-sanitize-payload")
	} else {
		d.Flags = append(d.Flags, "sanitize-payload")
	}
	for _, p := range r.passwords {
		d.Passwords = append(d.Passwords, hex.EncodeToString(p[:]))
	}
	for _, s := range r.selectors {
		d.Selectors = append(d.Selectors, s.describe())
	}
	return d
}

// Rules returns rules that would rebuild the user, in a canonical order.
func (u *User) Rules() []string { return u.rules.Load().words() }

func (r *rules) words() []string {
	d := r.describe()
	words := d.Flags
	for _, hash := range d.Passwords {
		words = append(words, "#"+hash)
	}
	words = append(words, d.Selectors[0].words()...)
	for _, s := range d.Selectors[1:] {
		words = append(words, "("+strings.Join(s.words(), " ")+")")
	}
	return words
}

// String returns the user's line in ACL LIST and in an ACL file.
func (u *User) String() string { return "user " + u.name + " " + strings.Join(u.Rules(), " ") }

func (p Permissions) words() []string {
	channels := p.Channels
	if channels != "&*" {
		channels = "resetchannels " + channels
	}
	return fields(p.Keys + " " + channels + " " + p.Databases + " " + p.Commands)
}

const spaces = " \t\n\v\f\r\x00"

func hasSpaces(s string) bool { return strings.ContainsAny(s, spaces) }

// fields differs from strings.Fields in leaving Unicode's spaces in patterns.
func fields(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(spaces, r) })
}
