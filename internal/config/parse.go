package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	maxFileBytes = 16 << 20
	// maxFiles bounds the work that includes can cause, cycles among them too.
	maxFiles = 1000

	commandLine = "command line"
)

// Parse reads a command line as redis-server takes it, without the program's
// name: an optional configuration file, then flags that override the file,
// such as --port 7000 --save "".
func Parse(args []string) (*Store, error) {
	s, err := defaults()
	if err != nil {
		return nil, err
	}
	l := &loader{settings: s, included: map[*setting]bool{}}
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		if s.File, err = filepath.Abs(args[0]); err != nil {
			return nil, err
		}
		if err := l.readFile(args[0]); err != nil {
			return nil, err
		}
		args = args[1:]
	}
	if err := l.readFlags(args); err != nil {
		return nil, err
	}
	st := &Store{included: l.included}
	st.current.Store(s)
	return st, nil
}

type loader struct {
	settings  *Settings
	included  map[*setting]bool
	reading   []string // the files being read, outermost first
	filesRead int
}

func (l *loader) readFlags(args []string) error {
	for n := 1; len(args) > 0; n++ {
		flag, ok := strings.CutPrefix(args[0], "--")
		if !ok || flag == "" {
			return fmt.Errorf("unexpected argument %q: settings are given as --name value", args[0])
		}
		words, rest, err := cutFlag(flag, args[1:])
		if err != nil {
			return err
		}
		if err := l.directive(commandLine, n, words); err != nil {
			return err
		}
		args = rest
	}
	return nil
}

// cutFlag returns a flag's name and values, and the arguments after them.
func cutFlag(flag string, args []string) (words, rest []string, err error) {
	isFlag := func(arg string) bool { return strings.HasPrefix(arg, "--") }
	switch i := strings.IndexAny(flag, "= "); {
	case i > 0 && flag[i] == '=':
		words = []string{flag[:i], flag[i+1:]}
	case i > 0:
		if words, err = splitLine([]byte(flag)); err != nil || len(words) == 0 {
			return nil, nil, errors.New("command line: unbalanced quotes in a flag")
		}
	case strings.EqualFold(flag, "save") && (len(args) == 0 || isFlag(args[0])):
		// A shell or container runtime has dropped the "" of --save "".
		words = []string{flag, ""}
	case len(args) > 0:
		// The first value may itself start with dashes, as a password can.
		words, args = []string{flag, args[0]}, args[1:]
	default:
		words = []string{flag}
	}
	for len(args) > 0 && !isFlag(args[0]) {
		words, args = append(words, args[0]), args[1:]
	}
	return words, args, nil
}

func (l *loader) readFile(path string) error {
	if slices.Contains(l.reading, path) {
		return fmt.Errorf("%s includes itself", path)
	}
	if l.filesRead++; l.filesRead > maxFiles {
		return fmt.Errorf("more than %d files are included", maxFiles)
	}
	lines, err := ReadLines(path)
	if err != nil {
		return err
	}
	l.reading = append(l.reading, path)
	defer func() { l.reading = l.reading[:len(l.reading)-1] }()
	for i, line := range lines {
		words, err := splitLine(line)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		if len(words) > 0 {
			if err := l.directive(path, i+1, words); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadLines returns the lines of a configuration or ACL file, without their
// endings or a byte order mark.
func ReadLines(path string) ([][]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than %d MB", path, maxFileBytes>>20)
	case bytes.IndexByte(data, 0) >= 0:
		return nil, fmt.Errorf("%s holds zero bytes: save it as UTF-8 text, not UTF-16", path)
	}
	var lines [][]byte
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		// A lone CR would let a comment swallow the settings after it.
		if line = bytes.TrimRight(line, "\r\n"); bytes.IndexByte(line, '\r') >= 0 {
			return nil, fmt.Errorf("%s:%d: a line ends in CR alone: save the file with LF or CRLF", path, len(lines)+1)
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// splitLine returns a line's words, and none for a comment.
func splitLine(line []byte) ([]string, error) {
	if line = bytes.TrimSpace(line); bytes.HasPrefix(line, []byte("#")) {
		return nil, nil
	}
	parts, ok := resp.SplitArgs(line)
	if !ok {
		return nil, errors.New("unbalanced quotes")
	}
	words := make([]string, len(parts))
	for i, part := range parts {
		words[i] = string(part)
	}
	return words, nil
}

func (l *loader) directive(file string, line int, words []string) error {
	source := file
	if file != commandLine {
		source = fmt.Sprintf("%s:%d", file, line)
	}
	name, args := strings.ToLower(words[0]), words[1:]
	var err error
	switch def := table().lookup(name); {
	case def != nil:
		err = l.assign(def, args)
	case name == "include" && len(args) == 1:
		err = l.include(l.settings.Path(args[0]))
	case name == "user" && len(args) >= 1:
		l.settings.Users = append(l.settings.Users, Directive{args, file, line})
	case name == "rename-command" && len(args) == 2:
		l.settings.Renames = append(l.settings.Renames, Directive{args, file, line})
	case name == "sentinel":
		err = errors.New("not supported: Redstart cannot act as a Sentinel")
	case slices.Contains(directives, name):
		err = errArgumentCount(args)
	default:
		// Only as much is quoted as could be a name: the rest may be a secret.
		name, _, _ = strings.Cut(strings.Map(nameRune, name), " ")
		return fmt.Errorf("%s: unknown setting %q%s", source, name, hint(name, words[0]))
	}
	if err != nil {
		return fmt.Errorf("%s: %s: %w", source, name, err)
	}
	return nil
}

// directives are the words that can start a line without being settings.
var directives = []string{"include", "user", "rename-command"}

func errArgumentCount(args []string) error {
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "#") }) {
		return errors.New("wrong number of arguments: a comment needs a line of its own")
	}
	return errors.New("wrong number of arguments: a value with spaces needs quotes")
}

func (l *loader) assign(def *setting, args []string) error {
	if len(args) == 0 && def.names[0] == "save" {
		args = []string{""} // Redis takes a bare save to mean never.
	} else if len(args) == 0 {
		return errors.New("a value is missing")
	}
	commented := slices.Contains(args[1:], "#")
	if len(args) > 1 && (commented || !def.takesWords()) {
		return errArgumentCount(args[1:])
	}
	s, text := l.settings, strings.Join(args, " ")
	// Lines of save add up, once the first has replaced the default.
	if previous := s.values[def.index]; def.names[0] == "save" && previous.explicit && text != "" {
		text = previous.text + " " + text
	}
	if err := def.assign(s, text); err != nil {
		return err
	}
	if len(l.reading) > 1 {
		l.included[def] = true
	}
	return nil
}

func (l *loader) include(pattern string) error {
	if !strings.ContainsAny(pattern, "*?[") {
		return l.readFile(pattern)
	}
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := l.readFile(path); err != nil {
			return err
		}
	}
	return nil
}
