package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ergochat/readline"
)

const historyLines = 1000

// A history keeps typed lines for the editor and in a file that only its owner can read.
// Lines are appended one by one, so that sessions side by side lose none.
type history struct {
	editor *readline.Instance
	path   string // Empty if there is no usable file.
}

func openHistory(editor *readline.Instance) *history {
	h := &history{editor: editor, path: setting("HISTFILE")}
	if home, err := os.UserHomeDir(); err == nil && h.path == "" {
		h.path = filepath.Join(home, ".redstart_history")
	}
	h.check(h.load())
	return h
}

func (h *history) load() error {
	text, err := os.ReadFile(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	recent := lines[max(len(lines)-historyLines, 0):]
	for _, line := range recent {
		err = errors.Join(err, h.editor.SaveToHistory(line))
	}
	if err != nil || len(lines) < 2*historyLines {
		return err
	}
	return os.WriteFile(h.path, []byte(strings.Join(recent, "\n")+"\n"), 0o600)
}

func (h *history) add(line string) {
	if strings.HasPrefix(line, " ") || holdsSecret(line) {
		line = "" // The editor keeps no empty line, but does return to the end of its history.
	}
	h.check(h.editor.SaveToHistory(line))
	if line == "" || h.path == "" {
		return
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		_, err = file.WriteString(line + "\n")
		err = errors.Join(err, file.Close())
	}
	h.check(err)
}

// check gives up on the file at its first error.
func (h *history) check(err error) {
	if err != nil {
		warn("History will not be saved: " + err.Error())
		h.path = ""
	}
}

// secretWords lists the commands that can carry a password, each with parts of the words that announce one.
var secretWords = map[string][]string{
	"auth":     {"auth"},
	"hello":    {"auth"},
	"migrate":  {"auth"},
	"acl":      {"setuser", ">", "<", "#"},
	"config":   {"pass", "auth", "secret", "masteruser", "primaryuser"},
	"sentinel": {"pass", "auth"},
}

// holdsSecret errs on the side of yes, and also judges lines with a quote left open.
func holdsSecret(line string) bool {
	words, ok := splitWords(line)
	if !ok {
		words = strings.Fields(strings.NewReplacer(`"`, " ", `'`, " ").Replace(line))
	}
	if _, words = cutRepeatCount(words); len(words) == 0 {
		return false
	}
	text := strings.ToLower(strings.Join(words, " "))
	name, _, _ := strings.Cut(text, " ")
	return slices.ContainsFunc(secretWords[name], func(part string) bool { return strings.Contains(text, part) })
}
