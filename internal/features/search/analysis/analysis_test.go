package analysis_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

var (
	wordFile = flag.String("words", "", "a file of words in lower case to compare with RediSearch, instead of random ones")
	language = flag.String("language", "english", "the language of those words")
)

func terms(text string) string {
	var t analysis.Tokenizer
	var all []string
	for t.Reset([]byte(text), analysis.DefaultStopWords); t.Next(); {
		all = append(all, string(t.Term))
	}
	return strings.Join(all, "|")
}

func TestTokenizer(t *testing.T) {
	for text, want := range map[string]string{
		"The quick, Brown-fox":   "quick|brown|fox",
		`hand\-made a\\b c\ d`:   `hand-made|a\b|c d`,
		"snake_case v2.0":        "snake_case|v2|0",
		"ÉTÉ İz \xffA":           "été|i\u0307z|\xffa",
		"one\ntwo\tthree\x00end": "onetwo|three",
		` \ ... \`:               " ",
	} {
		if got := terms(text); got != want {
			t.Errorf("%q has the terms %q", text, got)
		}
	}
}

func TestWordsCostNoAllocation(t *testing.T) {
	var tokens analysis.Tokenizer
	var stemmer analysis.Stemmer
	text, stems := []byte(`The Ponies were running\-wild in the ÉTÉ`), ""
	each := func(use func([]byte)) {
		for tokens.Reset(text, analysis.DefaultStopWords); tokens.Next(); {
			use(stemmer.Term(analysis.English, tokens.Term))
		}
	}
	each(func(stem []byte) { stems += string(stem) })
	if allocations := testing.AllocsPerRun(10, func() { each(func([]byte) {}) }); allocations != 0 || stems != "+poni" {
		t.Errorf("%v allocations, and the stems %q", allocations, stems)
	}
}

func TestRussianHasOneE(t *testing.T) {
	if russian, _ := analysis.FindLanguage("Russian"); russian.QueryTerm("ёлками") != "+елк" {
		t.Error(russian.QueryTerm("ёлками"))
	}
}

func TestSounds(t *testing.T) {
	for word, want := range map[string]string{
		"john": "<JN", "jon": "<JN", "smith": "<SM0", "schmidt": "<XMT", "knight": "<NT", "laugh": "<LF", "philadelphia": "<FLTL", "hh": "",
	} {
		if got := string(analysis.AppendSound(nil, []byte(word))); got != want {
			t.Errorf("%s sounds like %q", word, got)
		}
	}
}

func TestSynonymsAgreeWithAMap(t *testing.T) {
	var s *analysis.Synonyms
	random, groups, members := rand.New(rand.NewPCG(1, 2)), map[string][]string{}, map[string][]string{}
	for range 500 {
		before, words, group := s, s.Words(), strconv.Itoa(random.IntN(40))
		var more []analysis.Membership
		for range random.IntN(4) {
			word, term := strconv.Itoa(random.IntN(300)), "~"+group
			if more = append(more, analysis.Membership{Word: word, Group: group}); !slices.Contains(groups[word], term) {
				groups[word], members[term] = append(groups[word], term), append(members[term], word)
			}
		}
		s = s.With(more)
		if !slices.Equal(before.Words(), words) || s.Len() != len(groups) || !slices.Equal(s.Members("~"+group), members["~"+group]) {
			t.Fatalf("after %v", more)
		}
	}
	for _, word := range s.Words() {
		if got := s.Of([]byte(word)); !slices.Equal(got, groups[word]) {
			t.Errorf("%s is in %s", word, got)
		}
	}
}

func randomWords() (words []string) {
	parts := strings.Fields("a e i o u y b c d f g h j k l m n p q r s t v w x z ch gh sch th cc ia io ie er ing ed es ly ll mb ough ation ness wicz ç ñ")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		word := ""
		for range 2 + random.IntN(4) {
			word += parts[random.IntN(len(parts))]
		}
		words = append(words, word)
	}
	return words
}

func TestStemsAndSoundsAreThoseOfRediSearch(t *testing.T) {
	peer, err := client.Dial(t.Context(), "tcp", testpeer.StartModules(t).Addr, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = peer.Close() }()
	if _, err := peer.Do(strings.Fields("FT.CREATE i STOPWORDS 0 SCHEMA t TEXT PHONETIC dm:en")...); err != nil {
		t.Skip("the peer has no search: ", err)
	}
	words, failures := randomWords(), 0
	if *wordFile != "" {
		text, err := os.ReadFile(*wordFile)
		if words = strings.Fields(string(text)); err != nil {
			t.Fatal(err)
		}
	}
	l, _ := analysis.FindLanguage(*language)
	for _, word := range words {
		reply, _ := peer.Do("FT.EXPLAIN", "i", word, "LANGUAGE", *language)
		want := " +" + l.Stem(word) + "(expanded)"
		if sound := analysis.AppendSound(nil, []byte(word)); len(sound) > 0 {
			want = " " + string(sound) + "(expanded)\n " + want
		}
		if !strings.Contains(reply.Text, "  "+word+"\n "+want) {
			if failures++; failures <= 30 {
				t.Errorf("got %s, want %s", strings.Fields(want), strings.Fields(reply.Text))
			}
		}
	}
	if failures > 0 {
		t.Errorf("%d of %d words differ", failures, len(words))
	}
}

func FuzzWords(f *testing.F) {
	f.Add(`Running\ wild, İ` + "\xff")
	f.Fuzz(func(t *testing.T, text string) {
		var tokens analysis.Tokenizer
		end := 0
		for tokens.Reset([]byte(text), nil); tokens.Next(); end = tokens.End {
			if tokens.Start < end || tokens.End <= tokens.Start || len(analysis.AppendSound(nil, tokens.Term)) > 5 {
				t.Fatalf("%q lies from %d to %d", tokens.Term, tokens.Start, tokens.End)
			}
			for l := analysis.English; l.Valid(); l++ {
				l.Stem(string(tokens.Term))
			}
		}
	})
}
