package config

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

const (
	commandLine   = "command line"
	standardInput = "standard input"
)

// Parse is ParseWithInput for a program that has no standard input to offer.
func Parse(args []string) (*Store, error) { return ParseWithInput(args, nil) }

// ParseWithInput reads a command line as redis-server takes it, without the program's name: an
// optional configuration file, then flags such as --port 7000 --save "". A lone dash stands for
// settings in stdin. Those override the file, and the flags override both.
func ParseWithInput(args []string, stdin io.Reader) (*Store, error) {
	l, err := newLoader()
	if err != nil {
		return nil, err
	}
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		if err := l.readMainFile(args[0]); err != nil {
			return nil, err
		}
		args = args[1:]
	}
	flags, wantsInput, err := groupFlags(args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", commandLine, err)
	}
	if wantsInput {
		if err := l.readInput(stdin); err != nil {
			return nil, err
		}
	}
	for i, words := range flags {
		if err := l.directive(commandLine, i+1, words); err != nil {
			return nil, fmt.Errorf("%s: %w", commandLine, err)
		}
	}
	st := &Store{}
	st.current.Store(l.settings)
	return st, nil
}

func (l *loader) readMainFile(name string) (err error) {
	switch {
	case name == "": // A script has quoted a variable that is not set.
		return nil
	case strings.ContainsAny(name, "*?"):
		return l.include(name)
	}
	l.settings.File, err = filepath.Abs(name)
	if err != nil {
		return err
	}
	return l.readFile(name)
}

func (l *loader) readInput(stdin io.Reader) error {
	if stdin == nil {
		return errors.New("only the server program reads settings from standard input")
	}
	text, err := readText(standardInput, stdin)
	if err != nil {
		return err
	}
	return l.readLines(standardInput, text.Lines)
}

// groupFlags turns arguments into the words of configuration lines. Two dashes start a line, and
// the rest of that argument is split as a file's text is. Any other argument is one more word.
func groupFlags(args []string) (lines [][]string, wantsInput bool, err error) {
	lines = [][]string{nil}
	for _, arg := range args {
		last := len(lines) - 1
		flag, isFlag := strings.CutPrefix(arg, "--")
		// A first value may itself look like a flag, as a password can. But a shell or a
		// container runtime may have dropped the "" of --save "".
		needsValue := len(lines[last]) == 1 && !slices.Contains([]string{"save", "sentinel"}, strings.ToLower(lines[last][0]))
		switch {
		case needsValue || !isFlag && arg != "-":
			lines[last] = append(lines[last], arg)
		case arg == "-":
			wantsInput = true
		default:
			more, err := splitFlag(flag)
			if err != nil {
				return nil, false, err
			}
			lines = append(lines, more...)
		}
	}
	return slices.DeleteFunc(lines, func(words []string) bool { return len(words) == 0 }), wantsInput, nil
}

// splitFlag takes "name", "name=value" or "name value...". A block of YAML may hold several lines.
func splitFlag(flag string) (lines [][]string, err error) {
	if i := strings.IndexAny(flag, "= \t\n"); i > 0 && flag[i] == '=' {
		return [][]string{{flag[:i], flag[i+1:]}}, nil
	}
	for line := range strings.SplitSeq(strings.TrimSpace(flag), "\n") {
		words, err := splitLine(line)
		if err != nil {
			return nil, err
		}
		lines = append(lines, words)
	}
	return lines, nil
}
