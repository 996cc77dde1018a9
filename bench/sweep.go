package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A family is a type of value, with a step for each of its commands. A step is named
// after its first command, or as it says before a colon. Its other commands restore what the first
// changed, and are measured with it. A step that starts with ~ has replies of unequal length.
//
// Steps run in order on one data set, and use these words:
//
//	$keys, $size  how many keys there are, and the elements or bytes in each
//	$k            a key that no other connection writes, the same throughout the step
//	$r            any key
//	$d            a key for results
//	$n            a number below $size, the same throughout the step
//	$e, $a        the element numbered $n, and any element
//	$fresh        an element that has not been used before
//	$new          the element numbered i%$size; the family's load is run $keys*$size times if it uses this word
//	$conn         the number of the connection
type family struct {
	name    string
	element string // with # for the element's number
	sizes   []size
	setUp   string // is run once, before the load
	load    string
	steps   string
}

type size struct {
	name       string
	keys, size int
}

const sweepConns = 8

// scenes returns a scene for each size, with no more than maxKeys keys.
func (f family) scenes(s shape, maxKeys int) (scenes []scene) {
	for _, size := range f.sizes {
		size.keys = min(size.keys, maxKeys)
		element := func(number string) string { return strings.ReplaceAll(f.element, "#", number) }
		words := strings.NewReplacer("$keys", "$keys", "$k", "k:{own:$keys}", "$r", "k:{any:$keys}", "$d", "d:{own:8}", "$conn", "{own:8}",
			"$fresh", element("i+$size"), "$new", element("i%$size"), "$n", "{one:$size}", "$e", element("one:$size"), "$a", element("any:$size"))
		numbers := strings.NewReplacer("$keys", strconv.Itoa(size.keys), "$size", strconv.Itoa(size.size))
		spell := func(step string) string { return numbers.Replace(words.Replace(strings.TrimSpace(step))) }

		var sc scene
		for step := range strings.Lines(f.setUp) {
			sc.fills = append(sc.fills, fill{1, spell(step)})
		}
		for load := range strings.Lines(f.load) {
			times := size.keys
			if strings.Contains(load, "$new") {
				times *= size.size
			}
			sc.fills = append(sc.fills, fill{times, spell(load)})
		}
		for line := range strings.Lines(strings.TrimSpace(f.steps)) {
			step, unequal := strings.CutPrefix(spell(line), "~")
			name, _, _ := strings.Cut(step, " ")
			if label, rest, ok := strings.Cut(step, ": "); ok {
				name, step = label, rest
			}
			sc.rows = append(sc.rows, row{f.name, size.name + "/" + name, s, step, unequal})
		}
		scenes = append(scenes, sc)
	}
	return scenes
}

func sweep(b *bench) (string, error) {
	var scenes []scene
	for _, f := range families {
		scenes = append(scenes, f.scenes(shape{conns: sweepConns, depth: b.sweepDepth, resp3: b.sweepRESP3}, million)...)
	}
	journal := "off"
	if b.sweepJournal {
		journal = "on"
		for i := range scenes {
			scenes[i].start = b.withFlags(journalFlags...)
		}
	}
	results, err := b.play(scenes...)
	// A command that no peer has is run, but has no ratio.
	results = slices.DeleteFunc(results, func(r result) bool { return math.IsNaN(r.ratio()) })
	slices.SortFunc(results, func(x, y result) int { return cmp.Compare(x.ratio(), y.ratio()) })

	summary := table{{"Family", "Rows", "Under 1x", "Worst", "Geometric mean", "Best"}}
	for _, f := range families {
		summary.addSummary(f.name, slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.kind != f.name }))
	}
	summary.addSummary("**All**", results)

	const worstRows = 15
	worst := results[:min(worstRows, len(results))]
	for i, r := range worst {
		worst[i].name = r.kind + "/" + r.name
	}
	protocol := "RESP2"
	if b.sweepRESP3 {
		protocol = "RESP3"
	}
	return summary.String() + b.resultTable("The worst rows, commands per CPU second", worst).String() +
		fmt.Sprintf("In %s, with %d commands to a write and the journal %s.\n", protocol, b.sweepDepth, journal), err
}

// addSummary adds a line for results that are sorted by ratio.
func (t *table) addSummary(name string, sorted []result) {
	if len(sorted) == 0 {
		return
	}
	behind, _ := slices.BinarySearchFunc(sorted, 1, func(r result, ratio float64) int { return cmp.Compare(r.ratio(), ratio) })
	t.add(name, strconv.Itoa(len(sorted)), strconv.Itoa(behind), times(sorted[0].ratio()), times(meanRatio(sorted)), times(sorted[len(sorted)-1].ratio()))
}
