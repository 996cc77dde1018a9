package testpeer

import (
	"os"
	"regexp"
	"testing"
)

// StartModules runs the program that $REDSTART_MODULES_PEER names, without persistence, until the test ends. That is
// a Redis 8.8 with some or all of its bundled modules. No package has one, so without it the test is skipped, in CI too.
func StartModules(t testing.TB, flags ...string) *Process {
	t.Helper()
	program := os.Getenv("REDSTART_MODULES_PEER")
	if program == "" {
		t.Skip("REDSTART_MODULES_PEER does not name a Redis with modules")
	}
	return StartProgram(t, program, append([]string{"--save", "", "--appendonly", "no"}, flags...)...)
}

var searchCode = regexp.MustCompile(`^SEARCH_[A-Z_]+ `)

// WithoutSearchCode cuts the code off an error of a search command. The peer's module may be from before 8.8, which added them.
func WithoutSearchCode(text string) string { return searchCode.ReplaceAllString(text, "") }
