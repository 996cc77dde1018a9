package testpeer

import (
	"os"
	"testing"
)

// Thorough reports whether $REDSTART_THOROUGH asks for the long tests too, as CI does. It is
// no flag, as "go test ./..." takes only those that every package has.
func Thorough() bool { return os.Getenv("REDSTART_THOROUGH") != "" }

// SkipUnlessThorough skips a long test in a quick run.
func SkipUnlessThorough(t testing.TB) {
	t.Helper()
	if !Thorough() {
		t.Skip("it takes long; set REDSTART_THOROUGH=1")
	}
}

// Effort returns one of two amounts of work, for a quick run and for a thorough one.
func Effort[T any](quick, thorough T) T {
	if Thorough() {
		return thorough
	}
	return quick
}
