package acl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/redstartdb/redstart/internal/base/spelling"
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
func ParseFile(path string, lines []string) ([]Definition, error) {
	var users []Definition
	for i, line := range lines {
		words := fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		if len(words) < 2 || !strings.EqualFold(words[0], "user") {
			found := ""
			if _, edits := spelling.Nearest(words[0], []string{"user"}); edits <= spelling.MaxSlips {
				found = fmt.Sprintf(", and starts with %+q", words[0])
			} else if strings.ContainsFunc(words[0], func(r rune) bool { return !unicode.IsPrint(r) }) {
				found = ", and holds an invisible character, such as a no-break space"
			}
			return nil, fmt.Errorf("%s:%d should start with user keyword followed by the username%s", path, i+1, found)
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

// build's errors may be logged.
func (r *Registry) build(d Definition) (*rules, error) {
	if err := checkName(d.Name); err != nil {
		return nil, err
	}
	e := r.newEditor()
	err := e.applyAll(d.Rules)
	if bad, ok := errors.AsType[*RuleError](err); ok {
		err = fmt.Errorf("user '%s': %w: %s", d.Name, bad.Err, pointAt(bad, d.Rules))
	} else if start, ok := errors.AsType[unmatchedError](err); ok && strings.ContainsAny(string(start), "><") {
		err = unmatchedError("(")
	}
	return e.rules, err
}

var keywords = strings.Fields(`nopass resetpass reset allkeys resetkeys allchannels resetchannels allcommands nocommands
	alldbs resetdbs clearselectors sanitize-payload skip-sanitize-payload`)

// pointAt names the word at fault, or gives only its place if it may be a password: one that
// has lost its >, or the rest of one that holds a space.
func pointAt(bad *RuleError, rules []string) string {
	word := bad.word
	_, edits := spelling.Nearest(strings.ToLower(word), keywords)
	hasPassword := slices.ContainsFunc(rules, func(rule string) bool { return isPasswordRule(rule) || strings.EqualFold(rule, "nopass") })
	followsPassword := bad.index > 0 && isPasswordRule(rules[bad.index-1])
	plain := strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-") == ""
	switch {
	case word == "#":
		return "'#' (a comment needs a line of its own)"
	case isPasswordRule(word):
	case strings.IndexAny(word, "+-~%&@") == 0 || strings.HasPrefix(word, "db="),
		edits <= spelling.MaxSlips,
		plain && hasPassword && !followsPassword:
		return "'" + word + "'"
	}
	return fmt.Sprintf("rule %d, which is not shown as it may be a password", bad.index+1)
}
