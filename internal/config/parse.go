package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// maxFiles bounds the work that includes can cause, cycles among them too.
const maxFiles = 1000

// A loader applies lines of configuration to settings that are not published yet.
type loader struct {
	settings  *Settings
	reading   []string // the files being read, outermost first
	filesRead int
	// skipErrors makes the loader take what it can from files that may have been spoilt since the start.
	skipErrors bool
}

func newLoader() (*loader, error) {
	s, err := defaults()
	return &loader{settings: s}, err
}

func (l *loader) readFile(path string) error {
	if slices.Contains(l.reading, path) {
		return fmt.Errorf("%s includes itself", path)
	}
	l.filesRead++
	if l.filesRead > maxFiles {
		return fmt.Errorf("more than %d files are included", maxFiles)
	}
	text, err := ReadTextFile(path)
	if err != nil {
		return err
	}
	return l.readLines(path, text.Lines)
}

func (l *loader) readLines(file string, lines []string) error {
	l.reading = append(l.reading, file)
	defer func() { l.reading = l.reading[:len(l.reading)-1] }()
	for i, line := range lines {
		words, err := splitLine(line)
		if len(words) > 0 {
			err = l.directive(file, i+1, words)
		}
		if err != nil && !l.skipErrors {
			return fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
	}
	return nil
}

// splitLine returns a line's words, and none for a comment.
func splitLine(line string) ([]string, error) {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "#") {
		return nil, nil
	}
	words, ok := splitWords(line)
	if !ok {
		return nil, fmt.Errorf("unbalanced quotes after %q", leadingName(line))
	}
	return words, nil
}

func splitWords(text string) (words []string, ok bool) {
	parts, ok := resp.SplitArgs([]byte(text))
	for _, part := range parts {
		words = append(words, string(part))
	}
	return words, ok
}

// directives are the words that can start a line without being settings.
var directives = []string{"include", "user", "rename-command", "loadmodule"}

var errMissingValue = errors.New("a value is missing")

func (l *loader) directive(file string, line int, words []string) (err error) {
	s, name, args := l.settings, strings.ToLower(words[0]), words[1:]
	switch def := table().lookup(name); {
	case name == "dir" && file == commandLine && len(args) == 1:
		// The flag must mean the same after CONFIG REWRITE has put its directory in the file.
		var dir string
		dir, err = filepath.Abs(args[0])
		err = errors.Join(err, l.assign(def, []string{dir}))
	case def != nil:
		err = l.assign(def, args)
	case name == "sentinel":
		err = errors.New("not supported: Redstart cannot act as a Sentinel")
	case !slices.Contains(directives, name) && !s.isModuleSetting(name):
		return errUnknownSetting(words[0])
	case len(args) == 0:
		err = errMissingValue
	case name == "include" && len(args) > 1:
		err = errExtraWords(args[1:], false)
	case name == "include":
		err = l.include(args[0])
	case name == "user":
		s.Users = append(s.Users, Directive{args, file, line})
	case name == "rename-command":
		err = l.rename(Directive{args, file, line})
	case !slices.Contains(s.forModules, name):
		s.forModules = append(s.forModules, name)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (l *loader) rename(d Directive) error {
	switch {
	case len(d.Args) == 1:
		return errors.New(`the new name is missing: write "" for none`)
	case len(d.Args) > 2:
		return errExtraWords(d.Args[2:], true)
	case d.File == commandLine && l.settings.hasRename(d):
		return nil // CONFIG REWRITE has copied the flag to the file.
	}
	l.settings.Renames = append(l.settings.Renames, d)
	return nil
}

func (s *Settings) hasRename(d Directive) bool {
	return slices.ContainsFunc(s.Renames, func(other Directive) bool { return slices.Equal(other.Args, d.Args) })
}

func (l *loader) assign(def *setting, args []string) error {
	text, err := def.join(args)
	if err != nil {
		return err
	}
	s, given := l.settings, text
	switch previous := s.values[def.index]; {
	case def.names[0] == "save" && previous.explicit && text != "":
		text = previous.text + " " + text // The lines add up, once the first has replaced the default.
	case def.names[0] == "dbfilename" && text == "":
		def = table().lookup("save") // No file name is a common way to ask for no snapshots.
	}
	err = def.assign(s, text)
	if err != nil && !def.secret {
		return fmt.Errorf("%w (got %s)", err, quoteValue(given))
	}
	return err
}

// join makes a setting's value of the words after its name.
func (d *setting) join(args []string) (string, error) {
	switch {
	case len(args) == 0 && (d.names[0] == "save" || d.names[0] == "latency-tracking-info-percentiles"):
	case len(args) == 0:
		return "", errMissingValue
	case len(args) == 1 && d.takesWords():
		// A list that comes as one argument, from Kubernetes for example, may hold quotes of its own.
		if words, ok := splitWords(args[0]); ok {
			args = words
		}
	case len(args) > 1 && (!d.takesWords() || slices.Contains(args[1:], "#")):
		return "", errExtraWords(args[1:], d.secret)
	}
	return strings.Join(args, " "), nil
}

// include reads a file, or those that match a pattern. As in a shell, a wildcard skips hidden
// names, which in a volume of Kubernetes are links to the same files again.
func (l *loader) include(pattern string) error {
	if !strings.ContainsAny(pattern, "*?[") {
		return l.readFile(l.settings.Path(pattern))
	}
	wantsHidden := strings.HasPrefix(filepath.Base(pattern), ".")
	pattern = strings.ReplaceAll(pattern, "[!", "[^")
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(escapeWildcards.Replace(l.settings.Dir), pattern)
	}
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && info.IsDir() || !wantsHidden && strings.HasPrefix(filepath.Base(path), ".") {
			continue
		}
		if err := l.readFile(path); err != nil {
			return err
		}
	}
	return nil
}

var escapeWildcards = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, `\`, `\\`)
