package main

// Workloads are written as steps: commands, separated by semicolons, that are
// sent together and in order. Words are separated by spaces. In a word,
//
//	{i}        counts the steps
//	{any:N}    is a number below N, drawn anew each time it appears
//	{one:N}    is the same, but drawn once for the step
//	{own:N}    is like one, but no other connection draws it; N is a multiple of the connections
//	{hot:N}    is like any, but skewed: the number of rank k comes up in proportion to 1/k
//	{float:N}  is a fraction below N, with all its digits
//	{text:N}   is N random letters
//	{vector:N} is the bytes of N random float32s
//
// A number may be followed by %N, /N or *N, then by +N, and then by |uuid, |sha1, |sha256, |id64, |id32, |word or |padded,
// which write it as a UUID, a digest in hex, a sparse id of 63 or 32 bits, a word of 5 to 16 letters, or with six digits.
// The word "a,b*3" stands for "a b a b a b", "@name" for literals["@name"], and "@@name" for "@name".

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

type (
	piece   func(dst []byte) []byte
	word    []piece
	command []word
)

// A generator encodes a step over and over. Its draws depend only on the step's text.
type generator struct {
	shape    shape
	commands []command
	random   *rand.Rand

	step, conn int
	stepDraw   uint64
}

var (
	placeholder  = regexp.MustCompile(`\{(\w+)(?::(\d+))?(?:([%/*])(\d+))?(?:\+(\d+))?(?:\|(\w+))?\}`)
	misspelt     = regexp.MustCompile(`^@|\{\w`) // Other braces are JSON's.
	repeatedWord = regexp.MustCompile(`^(.+)\*(\d+)$`)
)

func newGenerator(step string, s shape) (*generator, error) {
	var seed [32]byte
	for i := range len(step) {
		seed[i%len(seed)] += step[i]
	}
	g := &generator{shape: s, random: rand.New(rand.NewChaCha8(seed))}
	for text := range strings.SplitSeq(step, ";") {
		var cmd command
		for _, text := range expand(strings.Fields(text)) {
			w, err := g.parseWord(text)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", step, err)
			}
			cmd = append(cmd, w)
		}
		g.commands = append(g.commands, cmd)
	}
	return g, nil
}

func expand(words []string) (expanded []string) {
	for _, w := range words {
		if match := repeatedWord.FindStringSubmatch(w); match != nil {
			for range atoi(match[2]) {
				expanded = append(expanded, strings.Split(match[1], ",")...)
			}
		} else {
			expanded = append(expanded, w)
		}
	}
	return expanded
}

// atoi reads what a regexp has matched as digits; no digits are 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func constant(text string) piece {
	return func(dst []byte) []byte { return append(dst, text...) }
}

func (g *generator) parseWord(text string) (w word, err error) {
	if literal, ok := literals[text]; ok {
		return word{constant(literal)}, nil
	}
	if rest, ok := strings.CutPrefix(text, "@@"); ok {
		w, text = word{constant("@")}, rest
	}
	for match := placeholder.FindStringSubmatch(text); match != nil; match = placeholder.FindStringSubmatch(text) {
		p := g.piece(match[1], atoi(match[2]), match[3], atoi(match[4]), atoi(match[5]), match[6])
		if p == nil {
			return nil, fmt.Errorf("%s means nothing", match[0])
		}
		var before string
		before, text, _ = strings.Cut(text, match[0])
		w = append(w, constant(before), p)
	}
	if misspelt.MatchString(text) {
		return nil, fmt.Errorf("%s means nothing", text)
	}
	return append(w, constant(text)), nil
}

// piece returns nil if the placeholder makes no sense.
func (g *generator) piece(source string, n int, operator string, operand, offset int, format string) piece {
	switch source {
	case "text":
		return func(dst []byte) []byte { return append(dst, letters[g.random.IntN(len(letters)-n):][:n]...) }
	case "vector":
		return func(dst []byte) []byte {
			for range n {
				dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(g.random.NormFloat64())))
			}
			return dst
		}
	case "float":
		return func(dst []byte) []byte { return strconv.AppendFloat(dst, g.random.Float64()*float64(n), 'f', -1, 64) }
	}
	draw, write := g.source(source, n), formats[format]
	if draw == nil || write == nil {
		return nil
	}
	return func(dst []byte) []byte {
		x := draw()
		switch operator {
		case "%":
			x %= operand
		case "/":
			x /= operand
		case "*":
			x *= operand
		}
		return write(dst, uint64(x+offset))
	}
}

func (g *generator) source(name string, n int) func() int {
	one := func() int { return int(scramble(g.stepDraw+uint64(n)) % uint64(n)) }
	switch {
	case name == "i":
		return func() int { return g.step }
	case n == 0:
		return nil
	case name == "any":
		return func() int { return g.random.IntN(n) }
	case name == "one":
		return one
	case name == "own" && n%g.shape.conns == 0:
		return func() int { return one()/g.shape.conns*g.shape.conns + g.conn }
	case name == "hot":
		const prime = 2654435761 // It spreads the popular numbers over the range.
		return func() int { return int(math.Pow(float64(n), g.random.Float64())) * prime % n }
	}
	return nil
}

var formats = map[string]func(dst []byte, x uint64) []byte{
	"":       func(dst []byte, x uint64) []byte { return strconv.AppendUint(dst, x, 10) },
	"id64":   func(dst []byte, x uint64) []byte { return strconv.AppendUint(dst, scramble(x)>>1, 10) },
	"id32":   func(dst []byte, x uint64) []byte { return strconv.AppendUint(dst, scramble(x)>>32, 10) },
	"sha1":   func(dst []byte, x uint64) []byte { return appendDigest(dst, x, 40) },
	"sha256": func(dst []byte, x uint64) []byte { return appendDigest(dst, x, 64) },
	"word":   func(dst []byte, x uint64) []byte { return append(dst, letters[scramble(x)%(1<<20):][:5+x%12]...) },
	"padded": func(dst []byte, x uint64) []byte { return fmt.Appendf(dst, "%06d", x) },
	"uuid": func(dst []byte, x uint64) []byte {
		var id [16]byte
		binary.BigEndian.PutUint64(id[:], scramble(x))
		binary.BigEndian.PutUint64(id[8:], scramble(^x))
		for _, part := range [][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
			dst = append(hex.AppendEncode(dst, part), '-')
		}
		return hex.AppendEncode(dst, id[10:])
	},
}

func appendDigest(dst []byte, x uint64, digits int) []byte {
	end := len(dst) + digits
	for len(dst) < end {
		x = scramble(x)
		dst = hex.AppendEncode(dst, binary.BigEndian.AppendUint64(make([]byte, 0, 8), x))
	}
	return dst[:end]
}

// scramble maps numbers one to one onto numbers that look random.
func scramble(x uint64) uint64 {
	for range 3 {
		x = (x ^ x>>32 + 1) * 0x9e3779b97f4a7c15
	}
	return x ^ x>>32
}

// letters is what {text:N} takes its slices from.
var letters = func() []byte {
	text, random := make([]byte, 12<<20), rand.New(rand.NewPCG(1, 1))
	for i := range text {
		text[i] = 'a' + byte(random.IntN(26))
	}
	return text
}()

// A batch is what a connection writes at once.
type batch struct {
	requests []byte
	commands int
}

// A workload holds each connection's batches.
type workload [][]batch

// encode returns the next steps, dealt out to the connections a batch at a time.
func (g *generator) encode(steps int) workload {
	work := make(workload, g.shape.conns)
	var requests, text []byte
	var args [][]byte
	for g.conn = 0; steps > 0; g.conn = (g.conn + 1) % len(work) {
		count := min(steps, max(1, g.shape.depth/len(g.commands)))
		requests = requests[:0]
		for range count {
			g.stepDraw = g.random.Uint64()
			for _, cmd := range g.commands {
				args, text = cmd.fill(args[:0], text[:0])
				requests = resp.AppendCommand(requests, args...)
			}
			g.step++
		}
		work[g.conn] = append(work[g.conn], batch{append([]byte(nil), requests...), count * len(g.commands)})
		steps -= count
	}
	return work
}

// fill appends the command's words to args, and their bytes to text.
func (cmd command) fill(args [][]byte, text []byte) ([][]byte, []byte) {
	for _, w := range cmd {
		start := len(text)
		for _, p := range w {
			text = p(text)
		}
		args = append(args, text[start:])
	}
	return args, text
}
