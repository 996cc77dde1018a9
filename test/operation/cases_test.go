package operation

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A scene is data, and the cases that run on it. See testdata/expensive.txt.
type scene struct {
	name, setup string
	cases       []string
}

type sweep struct {
	scenes []scene
	// excused has the commands without a case, and whether each may be sent at all.
	excused map[string]bool
}

func readSweep(t *testing.T) (s sweep) {
	s.excused = map[string]bool{}
	ofTypes, err := filepath.Glob(filepath.Join("..", "..", "internal", "types", "*", "testdata", "expensive.txt"))
	check(t, err)
	text := read(t, "testdata", "expensive.txt")
	for _, path := range ofTypes {
		text += "\n" + read(t, path)
	}
	for line := range strings.Lines(text) {
		switch first, rest, _ := strings.Cut(strings.TrimSpace(line), " "); first {
		case "", "#":
		case "=":
			name, setup, _ := strings.Cut(rest, " ")
			s.scenes = append(s.scenes, scene{name: name, setup: setup})
		case "-", "!":
			for name := range strings.FieldsSeq(rest[strings.LastIndex(rest, ":")+1:]) {
				s.excused[name] = first == "-"
			}
		default:
			last := &s.scenes[len(s.scenes)-1]
			last.cases = append(last.cases, strings.TrimSpace(line))
		}
	}
	return s
}

// commandsIn returns the names of a case's commands, each also with its next word as a subcommand.
func commandsIn(text string) (names []string) {
	for command := range strings.SplitSeq(strings.ToLower(text), " ; ") {
		words := strings.Fields(command)
		for len(words) > 0 && (words[0] == "(" || words[0][0] == ')') {
			words = words[1:]
		}
		if len(words) > 0 {
			names = append(names, words[0])
		}
		if len(words) > 1 {
			names = append(names, words[0]+"|"+words[1])
		}
	}
	return names
}

// An expander turns a case into requests.
type expander struct {
	dump func(key string) string

	requests, pending []byte
	args, commands    int
}

func (e *expander) expand(text string) []byte {
	e.words(strings.Fields(text), nil)
	e.endCommand()
	return e.requests
}

func (e *expander) endCommand() {
	if e.args > 0 {
		e.requests = append(resp.AppendHeader(e.requests, '*', e.args), e.pending...)
		e.pending, e.args = e.pending[:0], 0
		e.commands++
	}
}

// words takes the numbers of the turns of the loops around, outermost first.
func (e *expander) words(words, turns []string) {
	for i := 0; i < len(words); i++ {
		switch word := words[i]; word {
		case ";":
			e.endCommand()
		case "(":
			end := closing(words, i)
			for turn := range amount(words[end][1:]) {
				e.words(words[i+1:end], append(turns, strconv.Itoa(turn)))
			}
			i = end
		default:
			e.pending = resp.AppendBulk(e.pending, e.word(word, turns))
			e.args++
		}
	}
}

func closing(words []string, open int) int {
	for i, depth := open, 0; ; i++ {
		if words[i] == "(" {
			depth++
		} else if words[i][0] == ')' {
			depth--
		}
		if depth == 0 {
			return i
		}
	}
}

func (e *expander) word(word string, turns []string) string {
	if first, rest, joined := strings.Cut(word, "&&&"); joined {
		return e.word(first, turns) + e.word(rest, turns)
	}
	if len(turns) > 0 {
		word = strings.ReplaceAll(strings.ReplaceAll(word, "##", turns[len(turns)-1]), "#", turns[0])
	}
	if key, isDump := strings.CutPrefix(word, "{dump:"); isDump {
		return e.dump(strings.TrimSuffix(key, "}"))
	}
	word = strings.ReplaceAll(strings.ReplaceAll(word, "~~", " "), `\n`, "\n")
	at := strings.LastIndexAny(word, "@^")
	switch n := amount(word[at+1:]); {
	case at < 0 || n == 0:
		return word
	case word[at] == '^':
		return strings.Repeat(word[:at], n)
	default:
		return word[:at] + strings.Repeat("x", n-at)
	}
}

// amount returns zero for what is not a number.
func amount(text string) int {
	factor := 1
	if digits, found := strings.CutSuffix(text, "k"); found {
		text, factor = digits, 1000
	} else if digits, found := strings.CutSuffix(text, "m"); found {
		text, factor = digits, 1_000_000
	}
	if text == "" || text[0] < '0' || text[0] > '9' {
		return 0
	}
	n, _ := strconv.Atoi(text)
	return n * factor
}
