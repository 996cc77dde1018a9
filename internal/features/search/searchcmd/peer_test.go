package searchcmd_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

var (
	peerRounds = flag.Int("schemas", 30, "how many random schemas are compared with RediSearch")
	peerSeed   = flag.Uint64("seed", 1, "the seed of the first")
)

// A scenario makes a schema, and writes and queries that suit it.
type scenario struct {
	*rand.Rand
	json    bool
	dialect int
	// arrays and empty texts spoil the order and the highlights of Redis.
	arrays, emptyTexts bool
}

// pick chooses among alternatives with spaces between them. In one, · is a space and ∅ nothing.
func (s scenario) pick(choices string) string {
	all := strings.Fields(choices)
	return strings.NewReplacer("·", " ", "∅", "").Replace(all[s.IntN(len(all))])
}

func (s scenario) create() []string {
	line := "FT.CREATE i PREFIX 1 d: " + s.pick("∅ ∅ ∅ STOPWORDS·0 STOPWORDS·1·red FILTER·@id!=3 LANGUAGE·french NOFREQS")
	if s.json {
		line += " ON JSON"
	}
	line += " SCHEMA"
	for _, f := range [][2]string{
		{"t", "TEXT " + map[bool]string{true: "INDEXEMPTY "}[s.emptyTexts] + s.pick("∅ NOSTEM WEIGHT·3 PHONETIC·dm:en") + s.pick("∅ ·SORTABLE ·SORTABLE·UNF")},
		{"u", "TEXT " + s.pick("∅ ∅ NOSTEM SORTABLE·NOINDEX")},
		{"g", "TAG INDEXMISSING " + s.pick("∅ SEPARATOR·; SEPARATOR·, CASESENSITIVE INDEXEMPTY WITHSUFFIXTRIE") + s.pick("∅ ·SORTABLE")},
		{"n", "NUMERIC " + s.pick("∅ SORTABLE")},
		{"p", "GEO"},
		{"id", "NUMERIC SORTABLE"},
	} {
		if s.json {
			line += " $." + f[0] + " AS"
		}
		line += " " + f[0] + " " + f[1]
	}
	return strings.Fields(line)
}

func (s scenario) word() string {
	return s.pick(`red Red fox foxes running runs run the ÉTÉ été 420 john jon sea\-dog seal cats cat`)
}

func (s scenario) text() string {
	var text string
	for range s.IntN(2 + s.IntN(2)*s.IntN(20)) {
		text += s.word() + s.pick("· · · ,· .·· ·qua·wit·eel·rum·tea·yak·urn·ink·")
	}
	if s.emptyTexts {
		return text
	}
	return text + s.pick("fox runs")
}

func (s scenario) write() []string {
	id := s.IntN(40)
	key := s.pick("d: d: d: d: d: e:") + strconv.Itoa(id)
	if s.IntN(12) == 0 {
		return []string{"DEL", key}
	}
	values := map[string]func() string{
		"t": s.text, "u": s.text,
		"g": func() string { return s.pick("x X ab,x Abc;x a·b ·ab·,·abd a-b ∅ 3 x,") },
		"n": func() string { return s.pick("1 2 3 -2 1.50 1e3 0.1 3.14159265358979") },
		"p": func() string { return s.pick("10,50 10.1,50 11,51 -70.5,-30") },
	}
	command, members := []string{"HSET", key, "id", strconv.Itoa(id)}, []string{`"id":` + strconv.Itoa(id)}
	for _, i := range s.Perm(len(values))[:1+s.IntN(len(values))] {
		name := "tugnp"[i:][:1]
		item := func() string {
			if name == "n" {
				return values[name]()
			}
			return strconv.Quote(values[name]())
		}
		member := item()
		if s.arrays && s.IntN(4) == 0 {
			member = "[" + member + "," + item() + "]"
		}
		command, members = append(command, name, values[name]()), append(members, `"`+name+`":`+member)
	}
	if s.json {
		return []string{"JSON.SET", key, "$", "{" + strings.Join(members, ",") + "}"}
	}
	return command
}

func (s scenario) condition() string {
	modern := s.dialect > 1
	switch s.IntN(9) {
	case 0:
		return "@g:{" + s.pick(`x X ab ab* a\ b a\-b x|abd 3 *bc a·b`) + "}"
	case 1:
		return "@n:[" + s.pick("-inf 0 1 (1") + " " + s.pick("2 (3 1.5 +inf") + "]"
	case 2:
		return "@p:[10 50 " + s.pick("1·km 10·km 100·mi") + "]"
	case 3:
		if modern {
			return s.pick(`ismissing(@g) @n>1 @n!=2 @g:{$tag} @g:{"a-b"} @g:{w'a?*'} w'r?n*' $word @n:[$low·3]`)
		}
	case 4:
		return s.pick(`ru* fo* *xes *unn* %fix% %%rung%% *run "red·fox" "fox·runs" "running" ÉT*`)
	}
	return s.pick("∅ ∅ @t: @u: @t|u:") + s.word()
}

func (s scenario) query(depth int) string {
	switch s.IntN(10 - 6*min(depth/2, 1)) {
	case 4, 5:
		return s.query(depth+1) + " " + s.query(depth+1)
	case 6:
		return s.query(depth+1) + " | " + s.query(depth+1)
	case 7:
		return "(" + s.query(depth+1) + ")"
	case 8:
		return s.condition() + " " + s.pick("- - ~") + "(" + s.query(depth+1) + ")"
	case 9:
		if depth > 0 {
			break // Beside other conditions, Redis may look for their positions too.
		}
		return "(" + s.word() + " " + s.word() + ")=>{$slop:" + s.pick("0 1 3") + s.pick("∅ ;$inorder:true") + "}"
	}
	return s.condition()
}

// search sorts, as scores on Redis count deleted documents until its collector has run.
func (s scenario) search() []string {
	query := s.query(0)
	options := s.pick("∅ ∅ NOCONTENT RETURN·3·n·g·t RETURN·4·u·AS·v·none WITHSORTKEYS VERBATIM INFIELDS·1·t INKEYS·3·d:1·d:2·e:3 FILTER·n·1·(3 LIMIT·2·3")
	if !s.json && !s.emptyTexts && s.IntN(5) == 0 {
		query = s.pick("∅ @t:") + s.word() + s.pick("∅ ·fox |cat ·-seal")
		options = s.pick("HIGHLIGHT HIGHLIGHT·FIELDS·1·t·TAGS·[·] SUMMARIZE·FIELDS·1·u·FRAGS·9 RETURN·1·t·SUMMARIZE·LEN·5·FRAGS·9·HIGHLIGHT")
	}
	// RediSearch 8.0 sometimes loses the positions of a word's other forms within an intersection.
	if strings.Contains(query, "$slop") || strings.Contains(query, " ") && strings.Contains(options, "HIGHLIGHT") || strings.Contains(options, "FRAGS") {
		options += " VERBATIM"
	}
	order := s.pick("id id id·DESC n t·DESC g")
	if s.arrays {
		order = "id"
	}
	options += " SORTBY " + order + " PARAMS 6 tag Ab word Foxes low 1 DIALECT " + strconv.Itoa(s.dialect)
	return append([]string{"FT.SEARCH", "i", query}, strings.Fields(options)...)
}

// describe shows a reply with its types.
func describe(v client.Value) string {
	if !v.IsAggregate() {
		return fmt.Sprintf("%d:%s", v.Kind, v.Text)
	}
	var parts []string
	for _, e := range v.Elems {
		parts = append(parts, describe(e))
	}
	return fmt.Sprint(v.Kind, parts)
}

// difference shows the keys of two replies, and each from the document in which they part.
func difference(got, want string) string {
	keys, at := regexp.MustCompile(`d:\d+`), 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	from := max(strings.LastIndex(got[:at], "d:"), 0)
	return fmt.Sprintf(" got %s %.400s\nwant %s %.400s", keys.FindAllString(got, -1), got[from:], keys.FindAllString(want, -1), want[from:])
}

func searchPeer(t *testing.T, flags ...string) (*conn, *testpeer.Process) {
	process := testpeer.StartModules(t, flags...)
	peer := dial(t, process.Addr)
	if peer.send(split("FT._LIST"))[0].Err() != nil {
		t.Skip("the peer has no search")
	}
	return peer, process
}

func TestSameRowsAsRediSearch(t *testing.T) {
	peer, _ := searchPeer(t, "--hash-max-listpack-value", "10000") // so that fields keep their order
	n, failures := start(t, ""), 0
	for round := 0; round < *peerRounds && failures < 10; round++ {
		seed := *peerSeed + uint64(round)
		s := scenario{Rand: rand.New(rand.NewPCG(seed, 0)), json: seed%3 == 0, arrays: seed%6 == 0, emptyTexts: seed%5 == 0}
		create := s.create()
		commands := [][]string{split("FLUSHALL"), create, split("FT.SYNUPDATE i pets cat seal")}
		protocol := split("HELLO " + s.pick("2 3"))
		peer.send(protocol)
		n.send(protocol)
		for i := range 300 {
			if s.dialect = 1 + s.IntN(3); i < 60 || s.IntN(5) == 0 {
				commands = append(commands, s.write())
			} else {
				commands = append(commands, s.search())
			}
		}
		want, got := peer.send(commands...), n.send(commands...)
		for i := range commands {
			// Some queries that Redis refuses are answered here.
			if want[i].Err() != nil || describe(got[i]) == describe(want[i]) {
				continue
			}
			failures++
			t.Errorf("seed %d: %s\n%q\n%s", seed, create, commands[i][2:], difference(show(got[i]), show(want[i])))
			break
		}
	}
}

// TestSameScoresAsRediSearch writes each key once, so that Redis counts no deleted documents.
func TestSameScoresAsRediSearch(t *testing.T) {
	peer, _ := searchPeer(t)
	n, failures := start(t, ""), 0
	for round := 0; round < *peerRounds/3 && failures < 10; round++ {
		seed := *peerSeed + uint64(round)
		s := scenario{Rand: rand.New(rand.NewPCG(seed, 1)), json: seed%3 == 0, dialect: 2}
		create := s.create()
		commands := [][]string{split("FLUSHALL"), create}
		for i := range 40 {
			if write := s.write(); write[0] != "DEL" {
				write[1] = "d:" + strconv.Itoa(i)
				commands = append(commands, write)
			}
		}
		peer.send(commands...)
		n.send(commands...)
		for range 100 {
			query, options := s.pick("∅ ∅ @t:")+s.word(), "NOCONTENT WITHSCORES LIMIT 0 100 DIALECT 2 SCORER "+s.pick("BM25STD BM25STD TFIDF BM25 DISMAX")
			switch s.IntN(3) {
			case 0:
				query += " | " + s.word()
			case 1: // Within an intersection, RediSearch 8.0 sometimes scores only one alternative of a union.
				query, options = query+" "+s.pick("fox ~runs -cat @g:{x} @n:[1·3] red=>{$weight:2}"), options+" VERBATIM"
			}
			command := append([]string{"FT.SEARCH", "i", query}, strings.Fields(options)...)
			want, got := scoresIn(peer.send(command)[0]), scoresIn(n.send(command)[0])
			if !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-5*max(a, b) }) {
				failures++
				t.Errorf("seed %d: %s\n%q\n got %.200s\nwant %.200s", seed, create, command[2:], fmt.Sprint(got), fmt.Sprint(want))
				break
			}
		}
	}
}

func scoresIn(reply client.Value) map[string]float64 {
	scores := map[string]float64{}
	for i := 1; i+1 < len(reply.Elems); i += 2 {
		scores[reply.At(i).Text], _ = strconv.ParseFloat(reply.At(i+1).Text, 64)
	}
	return scores
}
