package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
)

type document struct {
	Title, Body, Category string
	Number                float64
}

var createIndex = strings.Fields("FT.CREATE docs PREFIX 1 doc: SCHEMA title TEXT WEIGHT 2 body TEXT category TAG SORTABLE number NUMERIC SORTABLE")

func (d *document) command(i int) []string {
	return []string{"HSET", "doc:" + strconv.Itoa(i), "title", d.Title, "body", d.Body, "category", d.Category, "number", fmt.Sprint(d.Number)}
}

func readDocuments(path string, most int) (documents []document, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	for decoder := json.NewDecoder(f); len(documents) < most; {
		var d document
		if err := decoder.Decode(&d); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: document %d: %w", path, len(documents)+1, err)
		}
		documents = append(documents, d)
	}
	if len(commonWords(documents)) < queriesOfKind {
		return nil, fmt.Errorf("%s has too few words to draw queries from", path)
	}
	return documents, nil
}

type queryKind struct {
	name    string
	queries [][]string
}

const queriesOfKind = 40

// isPlainWord takes words that need no escape, and are too long to be stop words.
func isPlainWord(word string) bool {
	return len(word) > len("their") && !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' })
}

// commonWords returns the words of a sample of the documents, the commonest first.
func commonWords(documents []document) []string {
	counts := map[string]int{}
	for _, d := range documents[:min(len(documents), 20_000)] {
		for word := range strings.FieldsSeq(d.Body) {
			if isPlainWord(word) {
				counts[word]++
			}
		}
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
}

// drawPhrase returns two words that follow each other in a document, and that document.
func drawPhrase(r *rand.Rand, documents []document) (first, second string, in document) {
	for range 10_000 {
		in = documents[r.IntN(len(documents))]
		if words := strings.Fields(in.Body); len(words) > 1 {
			if i := r.IntN(len(words) - 1); isPlainWord(words[i]) && isPlainWord(words[i+1]) {
				return words[i], words[i+1], in
			}
		}
	}
	return "nothing", "follows", in
}

func drawQueries(documents []document) []queryKind {
	r, words := rand.New(rand.NewPCG(1, 1)), commonWords(documents)
	var kinds []queryKind
	add := func(name, command, query, options string, more ...string) {
		i := slices.IndexFunc(kinds, func(k queryKind) bool { return k.name == name })
		if i < 0 {
			i, kinds = len(kinds), append(kinds, queryKind{name: name})
		}
		kinds[i].queries = append(kinds[i].queries, slices.Concat([]string{command, "docs", query}, strings.Fields(options+" TIMEOUT 0 DIALECT 2"), more))
	}
	for i := range queriesOfKind {
		// The ranks are spread as the words of searches are: as many from 1 to 10 as from 100 to 1,000.
		word := words[int(math.Pow(float64(min(len(words), 3000)), float64(i)/queriesOfKind))-1]
		first, second, d := drawPhrase(r, documents)
		add("term", "FT.SEARCH", word, "")
		add("two terms", "FT.SEARCH", first+" "+second, "")
		add("phrase", "FT.SEARCH", `"`+first+" "+second+`"`, "")
		add("prefix", "FT.SEARCH", word[:5]+"*", "")
		add("filtered top ten", "FT.SEARCH", fmt.Sprintf("%s @category:{$c} @number:[%v +inf]", first, d.Number/2), "", "PARAMS", "2", "c", d.Category)
		add("sorted top ten", "FT.SEARCH", word, "SORTBY number DESC")
		add("aggregate of a term", "FT.AGGREGATE", word, "GROUPBY 1 @category REDUCE COUNT 0 AS n REDUCE AVG 1 @number AS mean SORTBY 2 @n DESC MAX 10")
	}
	add("aggregate of all", "FT.AGGREGATE", "*", "GROUPBY 1 @category REDUCE COUNT 0 AS n REDUCE MAX 1 @number AS most SORTBY 2 @n DESC MAX 10")
	add("aggregate of all", "FT.AGGREGATE", "*", "FILTER @number>20 APPLY floor(@number/100) AS band GROUPBY 1 @band REDUCE COUNT_DISTINCT 1 @category AS n SORTBY 2 @band ASC")
	return kinds
}

// slowQuery reads every document, and takes longer with each step.
func slowQuery(steps int) []string {
	return strings.Fields("FT.AGGREGATE docs * TIMEOUT 0 LOAD 1 @body" + strings.Repeat(" APPLY upper(@body) AS body", steps) + " GROUPBY 0 REDUCE COUNT_DISTINCTISH 1 @body")
}
