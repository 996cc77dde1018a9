package workload

// A form is one line that describes a step:
//
//	WORD 0 '(1'   itself; quotes protect punctuation and lower case
//	1..9 0.0..1.0 a number in that range, with as many decimals
//	name          a value of that atom (atoms.go); =name repeats the step's last one
//	(a|b) [a|b]   one of them; one or none. Now and then neighbouring options swap or repeat
//	{a b} <a b>   a few times; as many times as suits the episode's scale
//	#{a b}        a few times, after the count, which is sometimes wrong
//	a ; b         several commands
//	@             a step from the episode's families; within a command, the words of one command
//
// A line or a choice may start with a weight, "3*", and a command with the name of its Check, "unordered:".
// A command that stands alone, or alone between MULTI and EXEC, is sometimes spoiled,
// unless it starts with "!".

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type form []template

// A template describes one command.
type template struct {
	check  Check
	intact bool
	nodes  []node
}

// A node is a word, or if it has choices, the bracket that opens them.
type node struct {
	token   string
	choices [][]node
}

var tokenPattern = regexp.MustCompile(`'[^']*'|#\{|[][(){}<>|;!]|[^][(){}<>|;!\s]+`)

// parseForms returns the form on each line, repeated by its weight.
func parseForms(text string) []form {
	var forms []form
	for line := range strings.Lines(strings.TrimSpace(text)) {
		weight, tokens := cutWeight(tokenPattern.FindAllString(line, -1))
		var f form
		for len(tokens) > 0 {
			var t template
			if tokens[0] == "!" {
				t.intact, tokens = true, tokens[1:]
			}
			if check, ok := checkNames[tokens[0]]; ok {
				t.check, tokens = check, tokens[1:]
			}
			t.nodes, _, tokens = parseNodes(tokens)
			f = append(f, t)
		}
		forms = append(forms, slices.Repeat([]form{f}, weight)...)
	}
	return forms
}

func cutWeight(tokens []string) (weight int, rest []string) {
	if len(tokens) > 0 && strings.HasSuffix(tokens[0], "*") {
		if weight, err := strconv.Atoi(strings.TrimSuffix(tokens[0], "*")); err == nil {
			return weight, tokens[1:]
		}
	}
	return 1, tokens
}

// parseNodes reads up to and including the token that ends a sequence.
func parseNodes(tokens []string) (nodes []node, end string, rest []string) {
	for len(tokens) > 0 {
		n := node{token: tokens[0]}
		tokens = tokens[1:]
		switch n.token {
		case ")", "]", "}", ">", "|", ";":
			return nodes, n.token, tokens
		case "(", "[", "{", "#{", "<":
			for end = "|"; end == "|"; {
				var choice []node
				weight, rest := cutWeight(tokens)
				choice, end, tokens = parseNodes(rest)
				n.choices = append(n.choices, slices.Repeat([][]node{choice}, weight)...)
			}
		}
		nodes = append(nodes, n)
	}
	return nodes, "", nil
}

// A draft is a command being written.
type draft struct {
	Command
	roles []role
	bound map[string]string
}

func (d *draft) add(arg string, r role) {
	d.Args, d.roles, d.Width = append(d.Args, arg), append(d.roles, r), 0
}

// step writes a step of the given form.
func (s *source) step(f form) Step { return s.expand(f, map[string]string{}) }

func (s *source) expand(f form, bound map[string]string) Step {
	var step Step
	for i, t := range f {
		if t.nodes[0].token == "@" {
			step = append(step, s.nestedStep(func(Step) bool { return true })...)
			continue
		}
		d := draft{Command: Command{Check: t.check}, bound: bound}
		s.write(&d, t.nodes)
		alone := len(f) == 1 || len(f) == 3 && i == 1 && step[0].Name() == "MULTI"
		if alone && !t.intact && !s.exact && d.inner == 0 && s.oneIn(12) {
			s.spoil(&d)
		}
		step = append(step, d.Command)
	}
	return step
}

// nestedStep writes a step that can go inside a transaction or script, and that fits.
func (s *source) nestedStep(fits func(Step) bool) Step {
	for range 5 {
		f := s.form()
		if slices.ContainsFunc(f, func(t template) bool { return t.nodes[len(t.nodes)-1].token == "@" }) {
			continue
		}
		if step := s.step(f); !slices.ContainsFunc(step, Command.topLevelOnly) && fits(step) {
			return step
		}
	}
	return s.step(deleteForm)
}

func (c Command) topLevelOnly() bool {
	return c.needsEarlierReply() || slices.Contains([]string{"MULTI", "EXEC", "DISCARD", "WATCH"}, c.Name())
}

func (s *source) write(d *draft, nodes []node) {
	if !s.exact && s.oneIn(4) {
		nodes = s.swapOptions(nodes)
	}
	for _, n := range nodes {
		switch n.token {
		case "(":
			s.repeat(d, n, 1)
		case "[":
			if !s.exact && s.oneIn(60) {
				s.repeat(d, n, 2)
			} else if s.IntN(5) < 2 {
				s.repeat(d, n, 1)
			}
		case "{":
			s.repeat(d, n, s.few())
		case "#{":
			count := s.few()
			if !s.exact && s.oneIn(25) {
				d.add(oneOf(s, "0", "-1", "100", "x", "1.0", "9223372036854775807"), roleDelicate)
			} else {
				d.add(strconv.Itoa(count), roleDelicate)
			}
			s.repeat(d, n, count)
		case "<":
			head, count := len(d.Args), 1+s.IntN(s.scale)
			s.repeat(d, n, count)
			d.Head, d.Width = head, (len(d.Args)-head)/count
		case "@":
			const luaStackLimit = 7000
			inner := s.nestedStep(func(step Step) bool { return len(step) == 1 && len(step[0].Args) < luaStackLimit })[0]
			d.inner, d.Check = len(d.Args), inner.Check
			d.Args = append(d.Args, inner.Args...)
		default:
			d.add(s.word(n.token, d.bound))
		}
	}
}

func (s *source) repeat(d *draft, n node, times int) {
	for range times {
		s.write(d, oneOf(s, n.choices...))
	}
}

func (s *source) swapOptions(nodes []node) []node {
	nodes = slices.Clone(nodes)
	for i := 1; i < len(nodes); i++ {
		if nodes[i-1].token == "[" && nodes[i].token == "[" && s.oneIn(2) {
			nodes[i-1], nodes[i] = nodes[i], nodes[i-1]
		}
	}
	return nodes
}

func (s *source) word(token string, bound map[string]string) (string, role) {
	switch first := token[0]; {
	case first == '\'':
		return token[1 : len(token)-1], roleDelicate
	case first == '=' && len(token) > 1:
		return bound[token[1:]], roleFixed
	case 'a' <= first && first <= 'z':
		a, ok := atoms[token]
		if !ok {
			panic("workload: no atom named " + token)
		}
		bound[token] = a.pick(s)
		return bound[token], a.role
	case 'A' <= first && first <= 'Z' && !s.exact && s.oneIn(20):
		return strings.ToLower(token), roleDelicate
	case strings.Contains(token, ".."):
		return s.inRange(token), roleDelicate
	}
	return token, roleDelicate
}

func (s *source) inRange(token string) string {
	lowText, highText, _ := strings.Cut(token, "..")
	_, decimals, _ := strings.Cut(lowText, ".")
	low, lowErr := strconv.Atoi(strings.Replace(lowText, ".", "", 1))
	high, highErr := strconv.Atoi(strings.Replace(highText, ".", "", 1))
	if lowErr != nil || highErr != nil {
		panic("workload: bad range " + token)
	}
	n := low + s.IntN(high-low+1)
	if decimals == "" {
		return strconv.Itoa(n)
	}
	return strconv.FormatFloat(float64(n)/math.Pow10(len(decimals)), 'f', len(decimals), 64)
}

// join writes the value of an atom that is defined by a form. Nothing in it is spoiled.
func (s *source) join(nodes []node) string {
	d, exact := draft{bound: map[string]string{}}, s.exact
	s.exact = true
	s.write(&d, nodes)
	s.exact = exact
	return strings.Join(d.Args, "")
}

// spoil makes one mistake in a command. No argument moves, so no number gains a new meaning.
func (s *source) spoil(d *draft) {
	d.Width = 0
	i := s.IntN(len(d.Args))
	switch mistake := s.IntN(5); {
	case mistake == 0:
		d.Args = d.Args[:max(i, 1)]
	case mistake == 1 || i == 0 || d.roles[i] == roleFixed:
		d.Args = append(d.Args, junk(s))
	case mistake == 2 || d.roles[i] == roleDelicate:
		d.Args[i] = junk(s)
	default:
		d.Args[i] = oddNumber(s)
	}
}
