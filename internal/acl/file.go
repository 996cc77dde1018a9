package acl

import (
	"errors"
	"fmt"
	"strings"
)

// Definition declares a user, in an ACL file or in the configuration.
type Definition struct {
	Name  string
	Rules []string
	// File and Line say where, for messages.
	File string
	Line int
}

// ParseFile reads the lines of an ACL file: blank, a comment, or "user", a name
// and rules, separated by spaces and without quoting.
func ParseFile(path string, lines [][]byte) ([]Definition, error) {
	var users []Definition
	for i, line := range lines {
		words := fields(string(line))
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		if len(words) < 2 || !strings.EqualFold(words[0], "user") {
			return nil, fmt.Errorf("%s:%d should start with user keyword followed by the username", path, i+1)
		}
		users = append(users, Definition{words[1], words[2:], path, i + 1})
	}
	return users, nil
}

// Replace makes these the only users, or changes nothing if one is invalid. A
// user may be declared again only in another file. Unless the default user is
// given passwords of its own, it gets requirePass, if that is not empty.
func (r *Registry) Replace(users []Definition, requirePass string) error {
	next := map[string]*rules{DefaultUser: openRules()}
	declaredIn := map[string]string{}
	for _, d := range users {
		rules, err := r.build(d)
		if file, ok := declaredIn[d.Name]; ok && file == d.File {
			err = Error("Duplicate user '" + d.Name + "' found")
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", d.File, d.Line, err)
		}
		next[d.Name], declaredIn[d.Name] = rules, d.File
	}
	if rules := next[DefaultUser]; rules.noPassword {
		rules.requirePassword(requirePass)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for name := range r.users {
		if next[name] == nil {
			r.remove(name)
		}
	}
	for name, rules := range next {
		r.install(name, rules)
	}
	return nil
}

// build's errors may be logged, so they quote only rules about commands: any
// other could be a password, or part of one.
func (r *Registry) build(d Definition) (*rules, error) {
	if err := checkName(d.Name); err != nil {
		return nil, err
	}
	e := r.newEditor()
	err := e.applyAll(d.Rules)
	if bad, ok := errors.AsType[*RuleError](err); ok {
		err = fmt.Errorf("user '%s': %w", d.Name, bad.Err)
		if errors.Is(err, errUnknown) {
			err = fmt.Errorf("%w: '%s'", err, bad.Rule)
		}
	}
	return e.rules, err
}
