package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var valueSizes = []struct {
	name  string
	bytes int
}{
	{"10 B", 10}, {"100 B", 100}, {"1 KB", 1 << 10}, {"8 KB", 8 << 10}, {"32 KB", 32 << 10},
	{"128 KB", 128 << 10}, {"1 MB", 1 << 20}, {"10 MB", 10 << 20},
}

// A holder is a way to keep one value under each key. In its steps, $v is the value and $r any key.
type holder struct{ name, load, write, read string }

var holders = []holder{
	{"string", "SET k:{i} $v", "SET $r $v", "GET $r"},
	{"hash field", "HSET k:{i} f $v", "HSET $r f $v", "HGET $r f"},
	{"list item", "RPUSH k:{i} $v", "RPUSH k:{one:$keys} $v; LTRIM k:{one:$keys} -1 -1", "LINDEX $r 0"},
	{"stream entry", "XADD k:{i} * f $v", "XADD $r MAXLEN 1 * f $v", "XRANGE $r - +"},
}

// spellSized writes out a step for values of a size, and about dataBytes of them in all.
func spellSized(step string, bytes, dataBytes int) (text string, keys int) {
	keys = min(max(dataBytes/bytes, sweepConns), 200_000)
	text = strings.NewReplacer("$v", fmt.Sprintf("{text:%d}", bytes), "$r", "k:{any:$keys}").Replace(step)
	return strings.ReplaceAll(text, "$keys", strconv.Itoa(keys)), keys
}

// sizeScenes has rows such as "hash field/1 MB/journaled write". A connection writes about 32 KB at a time.
func (b *bench) sizeScenes(dataBytes int) (scenes []scene) {
	for _, h := range holders {
		for _, size := range valueSizes {
			load, keys := spellSized(h.load, size.bytes, dataBytes)
			rowOf := func(name, step string) row {
				step, _ = spellSized(step, size.bytes, dataBytes)
				depth := min(max(32<<10/size.bytes, 1), pipelined.depth)
				return row{kind: h.name, name: size.name + "/" + name, shape: shape{conns: sweepConns, depth: depth}, step: step}
			}
			fills := []fill{{keys, load}}
			scenes = append(scenes,
				scene{fills: fills, rows: []row{rowOf("write", h.write), rowOf("read", h.read)}},
				scene{start: b.withFlags(journalFlags...), fills: fills, rows: []row{rowOf("journaled write", h.write), rowOf("journaled read", h.read)}})
		}
	}
	return scenes
}

// sizesDataBytes is more than a processor's cache holds.
const sizesDataBytes = 80 << 20

func sizes(b *bench) (string, error) {
	results, err := b.play(b.sizeScenes(sizesDataBytes)...)
	var columns []string
	for _, size := range valueSizes {
		columns = append(columns, size.name)
	}
	return ratioGrid(results, columns).String(), err
}

var shallowDepths = []int{1, 4}

// depthScenes has rows such as "list item/4 to a write/read", for small values.
func depthScenes(dataBytes int) (scenes []scene) {
	const valueBytes = 32
	for _, h := range holders {
		load, keys := spellSized(h.load, valueBytes, dataBytes)
		write, _ := spellSized(h.write, valueBytes, dataBytes)
		read, _ := spellSized(h.read, valueBytes, dataBytes)
		sc := scene{fills: []fill{{keys, load}}}
		for _, depth := range shallowDepths {
			s := shape{conns: unpipelined.conns, depth: depth}
			sc.rows = append(sc.rows,
				row{kind: h.name, name: depthName(depth) + "/write", shape: s, step: write},
				row{kind: h.name, name: depthName(depth) + "/read", shape: s, step: read})
		}
		scenes = append(scenes, sc)
	}
	return scenes
}

func depthName(depth int) string { return fmt.Sprint(depth, " to a write") }

func depths(b *bench) (string, error) {
	results, err := b.play(depthScenes(sizesDataBytes)...)
	var columns []string
	for _, depth := range shallowDepths {
		columns = append(columns, depthName(depth))
	}
	return ratioGrid(results, columns).String(), err
}

// ratioGrid lays out results whose names are a column, a slash and the work.
func ratioGrid(results []result, columns []string) table {
	grid := table{append([]string{"Ratio to the better peer"}, columns...)}
	for _, r := range results {
		column, work, _ := strings.Cut(r.name, "/")
		title := r.kind + ", " + work
		line := slices.IndexFunc(grid, func(cells []string) bool { return cells[0] == title })
		if line < 0 {
			line = len(grid)
			grid.add(append([]string{title}, slices.Repeat([]string{"–"}, len(columns))...)...)
		}
		grid[line][1+slices.Index(columns, column)] = times(r.ratio())
	}
	return grid
}
