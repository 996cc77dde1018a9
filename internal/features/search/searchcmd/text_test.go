package searchcmd_test

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
)

const createTextIndex = "FT.CREATE i STOPWORDS 0 SCHEMA title TEXT WEIGHT 2 SORTABLE body TEXT n NUMERIC INDEXMISSING"

// An article is a document as a plain scan sees it.
type article struct {
	key         string
	title, body []string
	n           string
}

func (a *article) words() []string { return slices.Concat(a.title, a.body) }

// number sorts last if it is missing.
func (a *article) number(descending bool) float64 {
	if n, err := strconv.ParseFloat(a.n, 64); err == nil {
		return n
	} else if descending {
		return math.Inf(-1)
	}
	return math.Inf(1)
}

func (g generator) word() string {
	if g.IntN(3) == 0 {
		return g.oneOf("ab/abc/ba/bé/béb/c") + g.oneOf("/a/b/c/é") + g.oneOf("//x/y"+strconv.Itoa(g.IntN(20)))
	}
	return g.oneOf("red/red/red/fox/fox/run/runs/running/jump/jumped/jumping/lazy/dog")
}

func (g generator) text(most int) (words []string) {
	for range 1 + g.IntN(most) {
		words = append(words, g.word())
	}
	return words
}

// A library is articles in the order of their last writes.
type library []*article

func (l *library) write(g generator) []string {
	a := &article{key: "a:" + strconv.Itoa(g.IntN(g.keys)), title: g.text(3), body: g.text(12)}
	*l = slices.DeleteFunc(*l, func(old *article) bool {
		if old.key == a.key {
			a.n = old.n
		}
		return old.key == a.key
	})
	if g.IntN(8) == 0 {
		return []string{"DEL", a.key}
	}
	*l = append(*l, a)
	command := []string{"HSET", a.key, "title", strings.Join(a.title, " "), "body", strings.Join(a.body, ", ")}
	if g.IntN(3) > 0 {
		a.n = g.oneOf("1/2/-7/2.5/1e300/0.1/123456789012/" + strconv.Itoa(g.IntN(1000)))
		command = append(command, "n", a.n)
	}
	return command
}

type textCondition struct {
	text  string
	holds func(*article) bool
}

func editDistance(a, b []rune) int {
	if len(a) == 0 || len(b) == 0 {
		return len(a) + len(b)
	} else if a[0] == b[0] {
		return editDistance(a[1:], b[1:])
	}
	return 1 + min(editDistance(a[1:], b), editDistance(a, b[1:]), editDistance(a[1:], b[1:]))
}

func remembered(test func(string) bool) func(string) bool {
	known := map[string]bool{}
	return func(word string) bool {
		if _, ok := known[word]; !ok {
			known[word] = test(word)
		}
		return known[word]
	}
}

func stemOf(word string) string { return analysis.English.Stem(word) }

// wordCondition returns a part of a query, and the words that it stands for.
func (g generator) wordCondition() (text string, test func(string) bool) {
	word := g.word()
	if g.IntN(8) < 3 {
		return word, func(other string) bool {
			return other == word || other == stemOf(word) || stemTerm(other) == "+"+stemOf(word)
		}
	}
	text, matches := g.pattern(word)
	return text, func(other string) bool { return matches(other) || matches(stemTerm(other)) }
}

// stemTerm returns the marked stem of a word, if it has one, and else the word.
func stemTerm(word string) string {
	if len(word) < analysis.MinStemBytes || stemOf(word) == word {
		return word
	}
	return "+" + stemOf(word)
}

func (g generator) pattern(word string) (text string, test func(string) bool) {
	start, end := string([]rune(word + "x")[:2]), string([]rune("x" + word)[len([]rune(word))-1:])
	switch g.IntN(5) {
	case 0:
		return start + "*", regexp.MustCompile("^" + start).MatchString
	case 1:
		return "*" + end, regexp.MustCompile(end + "$").MatchString
	case 2:
		return "*" + end + "*", regexp.MustCompile(end).MatchString
	case 3:
		wildcard := g.oneOf("?/*/b?/a*") + g.oneOf("/é/b/u") + g.oneOf("*/?/*x/??*g")
		return "w'" + wildcard + "'", regexp.MustCompile("^" + strings.NewReplacer("?", ".", "*", ".*").Replace(wildcard) + "$").MatchString
	}
	marks := g.oneOf("%/%%")
	return marks + word + marks, func(other string) bool { return editDistance([]rune(word), []rune(other)) <= len(marks) }
}

func (g generator) textCondition(depth int) textCondition {
	switch g.IntN(5 + 4*min(depth, 1)) {
	case 0:
		text, test := g.wordCondition()
		test = remembered(test)
		return textCondition{text, func(a *article) bool { return slices.ContainsFunc(a.words(), test) }}
	case 1:
		text, test := g.wordCondition()
		test = remembered(test)
		return textCondition{"@title:(" + text + ")", func(a *article) bool { return slices.ContainsFunc(a.title, test) }}
	case 2:
		return g.phraseCondition()
	case 3:
		return textCondition{"ismissing(@n)", func(a *article) bool { return a.n == "" }}
	case 4:
		least := float64(g.IntN(20)-10) * 0.5
		return textCondition{fmt.Sprintf("@n:[%v 500]", least), func(a *article) bool {
			n, err := strconv.ParseFloat(a.n, 64)
			return err == nil && least <= n && n <= 500
		}}
	case 5:
		c := g.textCondition(depth - 1)
		return textCondition{"-(" + c.text + ")", func(a *article) bool { return !c.holds(a) }}
	case 6:
		b, c := g.textCondition(depth-1), g.textCondition(depth-1)
		return textCondition{"((" + b.text + ")|(" + c.text + "))", func(a *article) bool { return b.holds(a) || c.holds(a) }}
	}
	b, c := g.textCondition(depth-1), g.textCondition(depth-1)
	return textCondition{"((" + b.text + ") (" + c.text + "))", func(a *article) bool { return b.holds(a) && c.holds(a) }}
}

func (g generator) phraseCondition() textCondition {
	first, second, slop, inOrder := g.oneOf("red/dog/ab"), g.oneOf("fox/ba"), g.IntN(3), g.IntN(2) == 0
	text := fmt.Sprintf("(%s %s)=>{$slop: %d; $inorder: %v}", first, second, slop, inOrder)
	if slop == 0 && inOrder {
		text = `"` + first + " " + second + `"`
	}
	// On its own it would take in the conditions beside it, as on Redis.
	return textCondition{text + "|none", func(a *article) bool {
		words := a.words()
		for i := range words {
			for j := range words {
				if words[i] == first && words[j] == second && max(i-j, j-i) <= slop+1 && (i < j || !inOrder) {
					return true
				}
			}
		}
		return false
	}}
}

// bm25 returns the score of each article for a word, taken as it is.
func (l library) bm25(word string) map[string]float64 {
	count := func(words []string) float64 {
		return float64(strings.Count(" "+strings.Join(words, "  ")+" ", " "+word+" "))
	}
	length := func(a *article) float64 { return float64(2*len(a.title) + len(a.body)) }
	with, average, scores := 0.0, 0.0, map[string]float64{}
	for _, a := range l {
		with, average = with+min(count(a.words()), 1), average+length(a)/float64(len(l))
	}
	for _, a := range l {
		if freq := 2*count(a.title) + count(a.body); freq > 0 {
			scores[a.key] = math.Log(1+(float64(len(l))-with+0.5)/(with+0.5)) * freq * 2.2 / (freq + 1.2*(0.25+0.75*length(a)/average))
		}
	}
	return scores
}

func (n *node) compareText(g generator, l library) {
	n.t.Helper()
	c, descending := g.textCondition(2), g.IntN(2) == 0
	matching := slices.DeleteFunc(slices.Clone(l), func(a *article) bool { return !c.holds(a) })
	expect := func(options string) {
		n.t.Helper()
		want := []string{strconv.Itoa(len(matching))}
		for _, a := range matching[:min(len(matching), 40)] {
			want = append(want, a.key)
		}
		if got := show(n.do("FT.SEARCH i `" + c.text + "` NOCONTENT DIALECT 2 LIMIT 0 40 " + options)); got != fmt.Sprint(want) {
			n.t.Fatalf("%s %s\n got %s\nwant %s", c.text, options, got, want)
		}
	}
	expect("SCORER DOCSCORE")
	field := g.oneOf("title/n")
	slices.SortStableFunc(matching, func(a, b *article) int {
		if field == "n" {
			return cmp.Compare(a.number(descending), b.number(descending))
		}
		return cmp.Compare(strings.Join(a.title, " "), strings.Join(b.title, " "))
	})
	if descending {
		slices.Reverse(matching)
	}
	expect("SORTBY " + field + map[bool]string{false: " ASC", true: " DESC"}[descending])

	first, second := g.word(), g.word()
	scores := l.bm25(first)
	for key, score := range l.bm25(second) {
		scores[key] += score
	}
	reply, last := n.do("FT.SEARCH i "+first+"|"+second+" VERBATIM WITHSCORES NOCONTENT"), math.Inf(1)
	for hit := range slices.Chunk(reply.Elems[1:], 2) {
		score, err := strconv.ParseFloat(hit[1].Text, 64)
		if want := scores[hit[0].Text]; err != nil || math.Abs(score-want) > 1e-5 || score > last {
			n.t.Fatalf("%s|%s scores %s in %s, want %v", first, second, hit[1].Text, hit[0].Text, want)
		}
		delete(scores, hit[0].Text)
		last = score
	}
	for key, score := range scores {
		if score > last+1e-5 {
			n.t.Fatalf("%s|%s has left out %s, which scores %v", first, second, key, score)
		}
	}
}

// The writes come singly and in bursts, which makes segments of every size, with dead documents in them.
func TestTextQueriesAgreeWithAScan(t *testing.T) {
	for _, size := range []struct{ keys, burst, rounds int }{{20, 5, 400}, {6000, 1500, 15}} {
		n, g, l := start(t, "", manyExpansions...), newGenerator(size.keys, size.keys), library{}
		n.do(createTextIndex)
		for range size.rounds {
			n.send(repeat(g.IntN(size.burst), func() []string { return l.write(g) })...)
			for range 4 {
				n.compareText(g, l)
			}
		}
	}
}

// Transactions and scripts move amounts between accounts, and accounts between keys.
func TestResultsShowNoHalfOfATransaction(t *testing.T) {
	const accounts, writers = 40, 2
	const move = `redis.call('HINCRBY', KEYS[1], 'n', -3) redis.call('FT.SEARCH', 'i', '*') redis.call('HINCRBY', KEYS[2], 'n', 3)`
	n := start(t, "")
	n.do("FT.CREATE i SCHEMA n NUMERIC t TEXT")
	for i := range accounts {
		n.do(fmt.Sprintf("HSET k%d n 0 copy 0 t account", i))
	}
	var writing sync.WaitGroup
	defer writing.Wait()
	for seed := range writers {
		c, g := dial(t, n.server.Addr()), newGenerator(seed, accounts)
		writing.Go(func() {
			for range 600 {
				a, b := "k"+strconv.Itoa(g.IntN(accounts)), "k"+strconv.Itoa(g.IntN(accounts))
				_, err := c.Pipeline(split("MULTI"), split("HINCRBY "+a+" n -1"), split("HINCRBY "+b+" n 1"), split("EXEC"),
					split("MULTI"), split("HINCRBY "+a+" copy -1"), split("HINCRBY "+b+" copy 1"), split("EXEC"),
					split("MULTI"), split("RENAME "+a+" spare"), split("RENAME spare "+a), split("EXEC"), []string{"EVAL", move, "2", a, b})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 1000 {
		reply, sum, negative := n.do("FT.SEARCH i `account (@n:[-inf -1]|@n:[0 inf])` SORTBY n LIMIT 0 100 DIALECT 2"), 0, true
		for hit := range slices.Chunk(reply.Elems[1:], 2) {
			r := recordOf(hit[0].Text, hit[1])
			amount, _ := r.number("n")
			unindexed, _ := r.number("copy")
			if sum += int(amount) + 1000*int(unindexed); amount < 0 && !negative {
				t.Fatalf("the contents are not those that were sorted: %s", show(reply))
			}
			negative = amount < 0
		}
		if sum != 0 || len(reply.Elems) != 1+2*accounts {
			t.Fatalf("the amounts add up to %d: %s", sum, show(reply))
		}
	}
}
