package workload

// Each type's generators and samples are text, in internal/types/NAME/testdata/*.forms; a feature may have families in the same way. A line is a
// comment ("# ..."), a definition, a heading, or, indented, a form (grammar.go) under the last heading.
//
//	keys NAME = a b "c d"       an atom for a family's keys; private-keys for those that other families leave alone
//	plain NAME = 'x' (1..9|y)   an atom: its words, joined. Also delicate and fixed: see role
//	phrase NAME = [A b|C]       text that &NAME stands for in the rest of the file
//
//	family NAME                 the forms of a family. With "unshared" after it, Redis has these commands only
//	                            in a module; with "newer", Redis 8.8 lacks them altogether. Both kinds
//	                            are generated only when the family is named
//	readback                    forms that show all that the last family can see of =anykey
//
//	type NAME                   commands that show all there is to =key, if TYPE says NAME
//	sample NAME                 forms that build a value in =key, each as many times as its weight
//	change                      forms that change an existing =key in each way that the type has

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/redstartdb/redstart/internal/types"
	_ "github.com/redstartdb/redstart/internal/types/all" // registers them
)

// load reads the folder of every type, once. It panics at a mistake in a file.
var load = sync.OnceFunc(func() {
	folders, _ := filepath.Glob(filepath.Join(moduleRoot(), "internal", "*", "*", "testdata")) // The pattern is valid.
	for _, folder := range folders {
		t := new(Type)
		paths, _ := filepath.Glob(filepath.Join(folder, "*.forms"))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err == nil {
				err = t.parse(string(text))
			}
			if err != nil {
				panic(fmt.Sprintf("workload: %s: %v", path, err))
			}
		}
		if ofType := filepath.Base(filepath.Dir(filepath.Dir(folder))) == "types"; !ofType {
			continue
		}
		if len(paths) > 0 && types.Named(t.Name) == nil {
			panic(fmt.Sprintf("workload: %s is for the type %q, which is not registered", folder, t.Name))
		}
		typesByName[t.Name] = t
	}
})

// moduleRoot looks upwards from the package that is being tested.
func moduleRoot() string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	panic("workload: it reads the types' folders, and so must run within the source tree")
}

// A fileParser holds what the lines so far mean for the next.
type fileParser struct {
	*Type
	phrases map[string]string
	family  *family
	forms   *[]form // under the last heading
}

var (
	phrasePattern = regexp.MustCompile(`&\w+`)
	keyPattern    = regexp.MustCompile(`"[^"]*"|\S+`)
	sharedPhrases = map[string]string{"&expiry": expiry, "&limit": limit}
	origins       = map[string]origin{"unshared": inModule, "newer": inNewerRedis}
	roleNames     = map[string]role{"plain": rolePlain, "delicate": roleDelicate, "fixed": roleFixed}
)

func (t *Type) parse(text string) error {
	p := fileParser{Type: t, phrases: maps.Clone(sharedPhrases)}
	for i, line := range strings.Split(text, "\n") {
		if err := p.parseLine(line); err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

func (p *fileParser) parseLine(line string) (err error) {
	if text := strings.TrimSpace(line); text == "" || text == "#" || strings.HasPrefix(text, "# ") {
		return nil
	}
	line = phrasePattern.ReplaceAllStringFunc(line, func(name string) string {
		if p.phrases[name] == "" {
			err = fmt.Errorf("no phrase named %s", name)
		}
		return p.phrases[name]
	})
	head, body, defines := strings.Cut(line, " = ")
	switch words := strings.Fields(head); {
	case err != nil:
		return err
	case line[0] == '\t' || line[0] == ' ':
		if p.forms == nil {
			return fmt.Errorf("a form before any heading")
		}
		*p.forms = append(*p.forms, parseForms(line)...)
		return nil
	case defines && len(words) == 2:
		return p.define(words[0], words[1], strings.TrimSpace(body))
	default:
		return p.heading(words)
	}
}

func (p *fileParser) define(kind, name, body string) error {
	role, isAtom := roleNames[kind]
	switch {
	case isAtom:
		nodes, _, _ := parseNodes(tokenPattern.FindAllString(body, -1))
		define(map[string]atom{name: {role, func(s *source) string { return s.join(nodes) }}})
	case kind == "keys":
		define(map[string]atom{name: keys(keyNames(body)...)})
	case kind == "private-keys":
		define(map[string]atom{name: privateKeys(keyNames(body)...)})
	case kind == "phrase":
		p.phrases["&"+name] = body
	default:
		return fmt.Errorf("unknown kind of definition %q", kind)
	}
	return nil
}

func keyNames(text string) []string {
	names := keyPattern.FindAllString(text, -1)
	for i, name := range names {
		if unquoted, err := strconv.Unquote(name); err == nil {
			names[i] = unquoted
		}
	}
	return names
}

func (p *fileParser) heading(words []string) error {
	switch kind, n := words[0], len(words); {
	case kind == "family" && (n == 2 || n == 3 && origins[words[2]] != inRedis) && families[words[1]] == nil:
		p.family = new(family)
		if n == 3 {
			p.family.origin = origins[words[2]]
		}
		families[words[1]], p.Families, p.forms = p.family, append(p.Families, words[1]), &p.family.forms
	case kind == "readback" && n == 1 && p.family != nil:
		p.forms = &p.family.readBack
	case kind == "type" && n == 2:
		p.Name, p.forms = words[1], &p.read
	case kind == "sample" && n == 2:
		sample := &Sample{Name: words[1]}
		p.Samples, p.forms = append(p.Samples, sample), &sample.forms
	case kind == "change" && n == 1:
		p.forms = &p.changes
	default:
		return fmt.Errorf("unknown or repeated heading %q", strings.Join(words, " "))
	}
	return nil
}
