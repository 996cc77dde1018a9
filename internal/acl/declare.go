package acl

import (
	"slices"
	"strings"
)

// Declarations is a registry as CONFIG REWRITE sees it.
type Declarations struct {
	Registry *Registry
	// RequirePass is the password that the configuration gives the default user.
	RequirePass string
}

// Names lists the users.
func (d Declarations) Names() (names []string) {
	for _, u := range d.Registry.Users() {
		names = append(names, u.name)
	}
	return names
}

// Rules returns words that rebuild the named user, or nil if there is none.
func (d Declarations) Rules(name string) []string {
	if u := d.Registry.User(name); u != nil {
		return u.Rules()
	}
	return nil
}

// Matches reports whether a declaration with these rules gives the named user just as it is.
func (d Declarations) Matches(name string, rules []string) bool {
	return d.Registry.matches(name, rules)
}

// Implied reports whether the named user would be as it is without any declaration.
func (d Declarations) Implied(name string) bool {
	undeclared := openRules()
	undeclared.requirePassword(d.RequirePass)
	return name == DefaultUser && slices.Equal(d.Rules(name), undeclared.words())
}

func (r *Registry) matches(name string, rules []string) bool {
	u := r.User(name)
	declared, err := r.build(Definition{Name: name, Rules: rules})
	return u != nil && err == nil && slices.Equal(declared.words(), u.Rules())
}

// ReviseFile returns the lines of an ACL file brought up to date. Comments stay, and so does the line of a user who has not changed.
func (r *Registry) ReviseFile(old []string) (lines []string) {
	declared := map[string]bool{}
	for _, line := range old {
		words := fields(line)
		switch {
		case len(words) == 0 || words[0][0] == '#':
			lines = append(lines, line)
		case len(words) < 2 || !strings.EqualFold(words[0], "user") || declared[words[1]]: // It could not be loaded.
		case r.matches(words[1], words[2:]):
			lines, declared[words[1]] = append(lines, line), true
		default:
			if u := r.User(words[1]); u != nil {
				lines, declared[u.name] = append(lines, u.String()), true
			}
		}
	}
	for _, u := range r.Users() {
		if !declared[u.name] {
			lines = append(lines, u.String())
		}
	}
	return lines
}
