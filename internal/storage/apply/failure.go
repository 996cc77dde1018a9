package apply

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
)

// The reasons why a write may have to wait. Nothing of it has been applied.
var (
	ErrNoMemory = errors.New("there is no memory for more data: raise max-resident-memory, or the limit of the container")
	ErrNoDisk   = errors.New("the disk has no room for more writes")
)

var errIncomplete = errors.New("a command or transaction is incomplete")

// A Failure is a recorded command that cannot be applied.
type Failure struct {
	// Command is its name in upper case, or empty if it has none that is safe to show.
	Command string

	unknown bool
	cause   error // It may quote arguments.
}

// commandName matches the names of Redis's commands and its modules'. Other text may be a stray piece of a value.
var commandName = regexp.MustCompile(`^[A-Za-z_]{1,24}(\.[A-Za-z_]{1,24})?$`)

func newFailure(c *engine.Call, err error) *Failure {
	f := &Failure{unknown: c.Command == nil, cause: err}
	if commandName.Match(c.Args[0]) {
		f.Command = strings.ToUpper(string(c.Args[0]))
	}
	return f
}

// An error's text is shown only if it is one of these. Of others, the code is shown if it is one of these.
var (
	fixedErrors = []error{
		engine.ErrSyntax, engine.ErrWrongType, engine.ErrNotInteger, engine.ErrNotFloat, engine.ErrNotPositive,
		engine.ErrOutOfRange, engine.ErrOverflow, engine.ErrNoSuchKey, engine.ErrDBIndex,
	}
	errorCodes = []string{"BUSYGROUP", "BUSYKEY", "INVALIDOBJ", "NOGROUP", "NOSCRIPT", "WRONGTYPE"}
)

// Reason says what went wrong, without quoting the command.
func (f *Failure) Reason() string {
	switch code, _, _ := strings.Cut(f.cause.Error(), " "); {
	case f.unknown:
		return "unknown command or subcommand"
	case f.cause == engine.ErrOutOfMemory:
		return ErrNoMemory.Error()
	case slices.Contains(fixedErrors, f.cause):
		return f.cause.Error()
	case slices.Contains(errorCodes, code):
		return code
	case f.Command == "":
		return "it is not in Redis's protocol"
	}
	return "its arguments were refused"
}

func (f *Failure) Error() string {
	if f.Command == "" {
		return "unreadable command: " + f.Reason()
	}
	return fmt.Sprintf("command %q: %s", f.Command, f.Reason())
}

// Is matches the command's own error, which errors.Unwrap does not give away.
func (f *Failure) Is(target error) bool { return f.cause == target }
