package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// needsRepository matches the commands that build, test or measure the project. They take minutes or need Docker,
// so they are checked against the source and not run.
var needsRepository = regexp.MustCompile(`^(\w+='[^']*' )?(go |packaging/|docker build )`)

var (
	quotedWord  = regexp.MustCompile(`'[^']*'|\S+`)
	goTestFlags = []string{"-run", "-bench", "-benchtime", "-cpu", "-timeout", "-count", "-race", "-tags", "-v"}
)

func (r *reader) checkBuildCommand(line string) {
	variable, _, _ := strings.Cut(needsRepository.FindStringSubmatch(line)[1], "=")
	words := quotedWord.FindAllString(strings.TrimPrefix(line, needsRepository.FindStringSubmatch(line)[1]), -1)
	switch {
	case words[0] == "docker":
		r.checkDockerfile()
	case words[0] != "go":
		r.checkScript(words[0], append(words[1:], variable))
	case words[1] == "get":
		if !strings.HasPrefix(read(r, "go.mod"), "module "+words[2]+"\n") {
			r.fail("%s is not this module", words[2])
		}
	default:
		r.checkGoCommand(words)
	}
}

func (r *reader) checkDockerfile() {
	for _, path := range regexp.MustCompile(`(?:\./cmd|packaging)/\S+`).FindAllString(read(r, "Dockerfile"), -1) {
		_, err := os.Stat(filepath.Join(root, path))
		check(r, err)
	}
}

// checkScript wants a script that parses, and that names its arguments and variables.
func (r *reader) checkScript(path string, names []string) {
	check(r, exec.Command("sh", "-n", filepath.Join(root, path)).Run())
	for _, name := range names {
		if !strings.Contains(read(r, path), name) {
			r.fail("%s knows nothing of %s", path, name)
		}
	}
}

// checkGoCommand wants the package to exist, and to have the flags and the tests that are named.
func (r *reader) checkGoCommand(words []string) {
	at := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "./") })
	if at < 0 {
		r.fail("%v names no package", words)
	}
	source := r.sourceOf(strings.TrimSuffix(words[at], "..."))
	if words[1] == "run" {
		source += r.sourceOf("bench/internal/rig")
	}
	for i, word := range words {
		switch {
		case word == "-run" && words[i+1] != "'^$'":
			test, _, _ := strings.Cut(words[i+1], "/")
			if !regexp.MustCompile(`func Test\w*` + test).MatchString(source) {
				r.fail("%s has no test %s", words[at], test)
			}
		case !strings.HasPrefix(word, "-") || words[1] == "test" && slices.Contains(goTestFlags, word):
		case !strings.Contains(source, `"`+word[1:]+`", `):
			r.fail("%s has no flag %s", words[at], word)
		}
	}
}

func (r *reader) sourceOf(dir string) string {
	entries, err := os.ReadDir(filepath.Join(root, dir))
	check(r, err)
	var source strings.Builder
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".go") {
			source.WriteString(read(r, filepath.Join(dir, entry.Name())))
		}
	}
	return source.String()
}

// checkGoSnippet wants the snippet to be part of a file that the tests run.
func (r *reader) checkGoSnippet(snippet string) {
	unindent := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	for _, file := range []string{"test/manual/snippets_test.go", "internal/types/array/arraycmd/type.go"} {
		if strings.Contains(unindent(read(r, file)), unindent(snippet)) {
			return
		}
	}
	r.fail("this code is not in test/manual/snippets_test.go")
}

var keyword = regexp.MustCompile(`\b[A-Z][A-Z_.]+\b`)

// checkSyntax wants the server to declare each line's command with the same keywords.
func (r *reader) checkSyntax(forms string) {
	declared := strings.Split(read(r, "docs/commands.md"), "\n")
	for form := range strings.Lines(forms) {
		keywords := keyword.FindAllString(form, -1)
		hasAll := func(row string) bool {
			theirs := keyword.FindAllString(row, -1)
			return !slices.ContainsFunc(keywords, func(word string) bool { return !slices.Contains(theirs, word) })
		}
		if len(keywords) == 0 || !slices.ContainsFunc(declared, hasAll) {
			r.fail("no command has the form %s", form)
		}
	}
}
