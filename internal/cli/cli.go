// Package cli is redstart-cli: redis-cli's flags, quoting and output, for any server that speaks RESP.
//
// Two rules hold throughout. Whatever came from a server reaches a terminal only through
// escapeControls. A command whose outcome is unknown is never sent again.
package cli

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/redstartdb/redstart/internal/base/version"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

var (
	errReported = errors.New("failed") // The user has already been told why.
	errQuit     = errors.New("quit")
)

// Main runs the program on the process's standard streams and returns its exit status.
func Main(args []string) int {
	out := newOutput(os.Stdout)
	err := run(context.Background(), args, out)
	if err = errors.Join(err, out.flush()); err != nil {
		report(err)
		return 1
	}
	return 0
}

func run(ctx context.Context, args []string, out *output) error {
	opts, err := parseOptions(args, out.isTerminal)
	switch {
	case errors.Is(err, flag.ErrHelp):
		out.print(usage())
		return nil
	case err != nil:
		return fmt.Errorf("%w; see redstart-cli --help", err)
	case opts.version:
		out.printf("redstart-cli %s\n", version.Number)
		return nil
	}
	s, err := newSession(opts, out)
	if err != nil {
		return err
	}
	defer s.disconnect()
	if opts.mode == nil && len(opts.command) == 0 && isTerminal(os.Stdin) && out.isTerminal {
		return s.interact(ctx)
	}
	if opts.connectsItself {
		return opts.mode(s, ctx)
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	switch {
	case opts.mode != nil:
		err = opts.mode(s, ctx)
	case len(opts.command) > 0:
		err = s.runArguments(ctx)
	default:
		err = s.runScript(ctx, os.Stdin)
	}
	if err == nil && s.sawError && (opts.mode != nil || !standsInForRedisCLI()) {
		return errReported
	}
	return err
}

// standsInForRedisCLI reports whether the program runs through a link with redis-cli's name. Health
// checks such as "redis-cli ping" count on an error reply, NOAUTH above all, leaving the status at 0.
func standsInForRedisCLI() bool {
	name := filepath.Base(os.Args[0])
	return name == "redis-cli" || name == "valkey-cli"
}

// runArguments runs the command that was given on the command line.
func (s *session) runArguments(ctx context.Context) error {
	args := s.opts.command
	if s.opts.stdinLast || s.opts.stdinTag != "" {
		input, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		if s.opts.stdinLast {
			args = append(args, string(input))
		} else if i := slices.Index(args, s.opts.stdinTag); i >= 0 {
			args[i] = string(input)
		} else {
			return fmt.Errorf("-X: no argument is %q", s.opts.stdinTag)
		}
	}
	if isHelp(args[0]) {
		return s.help(args[1:])
	}
	return s.repeat(ctx, args, s.opts.times(1))
}

// evalFile runs the script of --eval. A lone comma parts its keys from its other arguments.
func (s *session) evalFile(ctx context.Context) error {
	script, err := os.ReadFile(s.opts.scriptPath)
	if err != nil {
		return err
	}
	args, keys := s.opts.command, len(s.opts.command)
	if comma := slices.Index(args, ","); comma >= 0 {
		args, keys = slices.Delete(args, comma, comma+1), comma
	}
	return s.repeat(ctx, append([]string{"EVAL", string(script), strconv.Itoa(keys)}, args...), s.opts.times(1))
}

// runScript runs a command from each line. It carries on after an error reply, but not after
// a lost connection, as later lines may count on its state.
func (s *session) runScript(ctx context.Context, script io.Reader) error {
	lines := bufio.NewReader(script)
	for {
		line, readErr := lines.ReadString('\n')
		if readErr != nil && readErr != io.EOF {
			return readErr
		}
		// Some editors start a file with a byte order mark.
		err := s.runLine(ctx, strings.TrimPrefix(line, "\ufeff"))
		if err == errQuit {
			return nil
		}
		if err != nil || readErr == io.EOF {
			return err
		}
	}
}

// runLine runs a line that was typed or read from a script.
func (s *session) runLine(ctx context.Context, line string) error {
	words, ok := splitWords(line)
	if !ok {
		return s.fail("Invalid argument(s)", "Invalid argument(s)\n")
	}
	if len(words) == 0 {
		return nil
	}
	switch name := strings.ToLower(words[0]); {
	case name == "quit" || name == "exit":
		return errQuit
	case isHelp(name):
		return s.help(words[1:])
	case name == "clear" && len(words) == 1:
		s.out.control(clearScreen)
		return s.out.flush()
	case name == "connect" && len(words) == 3:
		if err := checkAddress(words[1], words[2]); err != nil {
			return err
		}
		s.moveTo(words[1], words[2])
		return s.connect(ctx)
	}
	times, words := cutRepeatCount(words)
	return s.repeat(ctx, words, times)
}

// cutRepeatCount takes the count off a line such as "3 INCR visits".
func cutRepeatCount(words []string) (times int, command []string) {
	if len(words) > 1 {
		if n, err := strconv.Atoi(words[0]); err == nil && n > 0 {
			return n, words[1:]
		}
	}
	return 1, words
}

func splitWords(line string) ([]string, bool) {
	args, ok := resp.SplitArgs([]byte(line))
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = string(arg)
	}
	return words, ok
}

func askPassword() (string, error) {
	if !isTerminal(os.Stdin) {
		return readLine(os.Stdin)
	}
	fmt.Fprint(os.Stderr, "Password: ")
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	fmt.Fprintln(os.Stderr)
	return string(password), err
}

// readLine reads no further than the line's end, as commands may follow.
func readLine(r io.Reader) (string, error) {
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		_, err := io.ReadFull(r, next)
		if err == io.EOF || err == nil && next[0] == '\n' {
			return strings.TrimSuffix(string(line), "\r"), nil
		}
		if err != nil {
			return "", err
		}
	}
}
