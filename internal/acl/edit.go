package acl

import (
	"encoding/hex"
	"slices"
	"strings"
)

// RuleError says which rule was refused, and why.
type RuleError struct {
	Rule string
	Err  error
	// word is the part of a selector that is at fault, or else the rule. The rule starts at index among those given.
	word  string
	index int
}

// Error is the reply to the client that sent the rule, which may be a secret.
func (e *RuleError) Error() string {
	return "Error in ACL SETUSER modifier '" + e.Rule + "': " + e.Err.Error()
}

// editor applies rules to a user that has not been published.
type editor struct {
	*rules
	registry *Registry
}

// newEditor starts from a user who can do nothing.
func (r *Registry) newEditor() editor {
	return editor{&rules{selectors: []*selector{r.newSelector()}}, r}
}

func (r *Registry) newSelector() *selector { return &selector{allChannels: r.allChannels.Load()} }

// applyAll takes a selector either as one rule or spread over several.
func (e editor) applyAll(rules []string) error {
	for i, n := 0, 0; i < len(rules); i += n {
		n = 1
		isSelector := strings.HasPrefix(rules[i], "(")
		if isSelector {
			n = 1 + slices.IndexFunc(rules[i:], func(rule string) bool { return strings.HasSuffix(rule, ")") })
		}
		if n == 0 {
			return unmatchedError(rules[i])
		}
		rule := strings.Join(rules[i:i+n], " ")
		var err error
		word := rule
		if isSelector {
			word, err = e.addSelector(rule[1 : len(rule)-1])
		} else {
			err = e.apply(rule)
		}
		if err != nil {
			return &RuleError{rule, err, word, i}
		}
	}
	return nil
}

// unmatchedError is the first word of a selector that has no end.
type unmatchedError string

func (e unmatchedError) Error() string {
	return "Unmatched parenthesis in acl selector starting at '" + string(e) + "'."
}

func (e editor) apply(rule string) error {
	switch word := strings.ToLower(rule); word {
	case "":
	case "on", "off":
		e.enabled = word == "on"
	case "nopass", "resetpass":
		e.noPassword, e.passwords = word == "nopass", nil
	case "sanitize-payload", "skip-sanitize-payload":
		e.skipSanitize = word == "skip-sanitize-payload"
	case "clearselectors":
		e.selectors = e.selectors[:1]
	case "reset":
		*e.rules = *e.registry.newEditor().rules
	default:
		if isPasswordRule(rule) {
			return e.applyPassword(rule[0], rule[1:])
		}
		return e.selectors[0].apply(rule, e.registry.catalog())
	}
	return nil
}

func isPasswordRule(rule string) bool { return strings.IndexAny(rule, "><#!") == 0 }

func (e editor) applyPassword(operator byte, text string) error {
	hash := hashPassword([]byte(text))
	if operator == '#' || operator == '!' {
		raw, err := hex.DecodeString(text)
		if err != nil || len(raw) != len(hash) || text != strings.ToLower(text) {
			return Error("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
		}
		hash = passwordHash(raw)
	}
	switch i := slices.Index(e.passwords, hash); {
	case operator == '>' || operator == '#':
		if e.noPassword = false; i < 0 {
			e.passwords = append(e.passwords, hash)
		}
	case i < 0:
		return Error("The password you are trying to remove from the user does not exist")
	default:
		e.passwords = slices.Delete(e.passwords, i, i+1)
	}
	return nil
}

func (e editor) addSelector(rules string) (badRule string, err error) {
	s := e.registry.newSelector()
	for _, rule := range fields(rules) {
		if err := s.apply(rule, e.registry.catalog()); err != nil {
			return rule, err
		}
	}
	e.selectors = append(e.selectors, s)
	return "", nil
}
