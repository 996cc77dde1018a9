package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/base/spelling"
)

// The messages here name the word at fault, and are logged, so they must not hold a password.

// leadingName returns as much of a word as could be a setting's name: the rest may be a secret.
func leadingName(word string) string {
	word = strings.ToLower(word)
	if end := strings.IndexFunc(word, func(r rune) bool {
		return r != '-' && r != '_' && r != '.' && (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}); end >= 0 {
		word = word[:end]
	}
	for name, def := range table().byName {
		if def.secret && strings.HasPrefix(word, name) && len(word) > len(name)+1 {
			return name
		}
	}
	return word
}

func nearestName(name string) (nearest string, edits int) {
	candidates := slices.Clone(directives)
	for _, def := range table().all {
		candidates = append(candidates, def.names...)
	}
	return spelling.Nearest(name, candidates)
}

func errUnknownSetting(word string) error {
	name := leadingName(word)
	if len(name) < len(word) {
		if name == "" {
			name = string([]rune(word)[:1])
		}
		return fmt.Errorf("unknown setting %+q (a name ends at a plain space, and a comment starts with #)", name)
	}
	if nearest, _ := nearestName(name); nearest != "" {
		return fmt.Errorf("unknown setting %q; the nearest is %q", name, nearest)
	}
	return errors.New("unknown setting with a very long name")
}

// quoteValue quotes the value of a setting that is no secret. A misplaced quote or a
// missing line break can put other settings into it, so it stops after a word that may announce a secret.
func quoteValue(text string) string {
	const longest = 80
	lower := strings.ToLower(text)
	end := min(len(text), longest)
	for _, warning := range []string{"pass", "auth", "secret", "user", ">", "://"} {
		if i := strings.Index(lower, warning); i >= 0 {
			end = min(end, i+len(warning))
		}
	}
	if end < len(text) {
		return strconv.QuoteToASCII(text[:end]) + "..."
	}
	return strconv.QuoteToASCII(text)
}

// errExtraWords explains words after a complete value.
func errExtraWords(extra []string, secret bool) error {
	switch {
	case slices.ContainsFunc(extra, func(word string) bool { return strings.HasPrefix(word, "#") }):
		return errors.New("wrong number of arguments: a comment needs a line of its own")
	case secret:
		return errors.New("wrong number of arguments: a value with spaces needs quotes")
	}
	return fmt.Errorf("wrong number of arguments at %s: a value with spaces needs quotes", quoteValue(extra[0]))
}
