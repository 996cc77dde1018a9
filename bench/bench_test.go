package main

import (
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/redstarttest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inProcess returns a server without a process, whose CPU time and memory cannot be read.
func inProcess(t *testing.T) (*server, *client.Conn) {
	addr := redstarttest.Run(t).Addr()
	s := &server{dial: func() (*client.Conn, error) { return client.Dial(t.Context(), "tcp", addr, nil) }}
	conn, err := s.dial()
	check(t, err)
	t.Cleanup(func() { check(t, conn.Close()) })
	return s, conn
}

func TestSweepHasEveryDataCommand(t *testing.T) {
	dataGroups := strings.Fields("generic string bitmap hyperloglog hash list set sorted-set geo stream array bf cf cms topk tdigest timeseries vectorset search suggestion")
	// These wait for other servers or for the disk, or belong to a cluster.
	covered := strings.Fields("migrate wait waitaof restore-asking")
	// These are other names of commands that have rows, or only fail. A cursor's number cannot be known beforehand.
	covered = append(covered, strings.Fields("ft.safeadd ft.drop ft._createifnx ft._alterifnx ft._dropifx ft._dropindexifx ft._aliasaddifnx ft._aliasdelifx ft.synadd ft.cursor")...)
	for _, f := range families {
		for _, r := range f.scenes(pipelined, 16)[0].rows {
			_, name, _ := strings.Cut(r.name, "/")
			name, _, _ = strings.Cut(name, " ")
			if !strings.Contains(r.step+" ", name+" ") {
				t.Errorf("%s does not run %s", r.path(), name)
			}
			covered = append(covered, strings.ToLower(name))
		}
	}
	_, conn := inProcess(t)
	docs, err := conn.Do("COMMAND", "DOCS")
	check(t, err)
	found := 0
	for entry := range slices.Chunk(docs.Elems, 2) {
		if slices.Contains(dataGroups, entry[1].Get("group").Text) && !strings.HasPrefix(entry[0].Text, "_") { // Those are for replicas.
			if found++; !slices.Contains(covered, strings.ToLower(entry[0].Text)) {
				t.Errorf("the sweep lacks %s", entry[0].Text)
			}
		}
	}
	if found < 150 {
		t.Errorf("found only %d data commands", found)
	}
}

func TestSweepRunsAtASteadySize(t *testing.T) {
	lengthOf := map[string]string{"string": "STRLEN", "hash": "HLEN", "list": "LLEN", "set": "SCARD", "zset": "ZCARD", "stream": "XLEN", "array": "ARCOUNT", "ReJSON-RL": "JSON.ARRLEN .items", "vectorset": "VCARD"}
	for _, f := range families {
		t.Run(f.name, func(t *testing.T) {
			s, conn := inProcess(t)
			run := func(step string, shape shape, steps int) {
				g, err := newGenerator(step, shape)
				check(t, err)
				if _, err := s.send(g.encode(steps)); err != nil {
					t.Fatalf("%s: %v", step, err)
				}
			}
			length := func() int64 {
				kind, err := conn.Do("TYPE", "k:0")
				check(t, err)
				if lengthOf[kind.Text] == "" { // A sketch's size does not follow what it is given.
					return 0
				}
				n, err := conn.Do(slices.Insert(strings.Fields(lengthOf[kind.Text]), 1, "k:0")...)
				check(t, err)
				return n.Int
			}
			sc := f.scenes(shape{conns: sweepConns, depth: 32}, sweepConns)[0]
			for _, fill := range sc.fills {
				run(fill.step, loading, fill.times)
			}
			loaded := length()
			for _, r := range sc.rows {
				run(r.step, r.shape, 800)
				if now := length(); now < loaded/2 || now > 2*loaded+8 {
					t.Fatalf("after %s the length is %d, from %d", r.name, now, loaded)
				}
			}
		})
	}
}

func TestSizesAndDepthsRun(t *testing.T) {
	const dataBytes = 1 << 10
	s, conn := inProcess(t)
	for _, sc := range append(new(bench).sizeScenes(dataBytes), depthScenes(dataBytes)...) {
		if sc.start != nil || strings.HasPrefix(sc.rows[0].name, "10 MB") {
			continue
		}
		_, err := conn.Do("FLUSHALL")
		check(t, err)
		check(t, field{s}.load(sc.fills...))
		for _, r := range sc.rows {
			g, err := newGenerator(r.step, r.shape)
			check(t, err)
			got, err := s.send(g.encode(4))
			if err != nil || got.nulls > 0 {
				t.Errorf("%s: %d nulls, and %v", r.path(), got.nulls, err)
			}
		}
	}
}

func TestRatioGrid(t *testing.T) {
	got := ratioGrid([]result{{kind: "k", name: "b/read", figures: []float64{3, 2}}}, []string{"a", "b"})
	if len(got) != 2 || !slices.Equal(got[1], []string{"k, read", "–", "1.50x"}) {
		t.Errorf("got %q", got)
	}
}

func TestEveryStepParses(t *testing.T) {
	for _, s := range dataShapes(million) {
		_, err := newGenerator(s.step, loading)
		check(t, err)
	}
	for _, sc := range append(new(bench).everydayScenes(), featureScene(), scriptScene()) {
		for _, fill := range sc.fills {
			sc.rows = append(sc.rows, row{step: fill.step, shape: loading})
		}
		for _, r := range sc.rows {
			_, err := newGenerator(r.step, r.shape)
			check(t, err)
		}
	}
}

func TestGenerator(t *testing.T) {
	g, err := newGenerator("A {i+10} x,{i%2|padded}*2; B {own:2}", shape{conns: 2, depth: 2})
	check(t, err)
	got := strings.Fields(string(g.encode(2)[1][0].requests))
	if want := strings.Fields("*6 $1 A $2 11 $1 x $6 000001 $1 x $6 000001 *2 $1 B $1 1"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, step := range []string{"GET {some:3}", "GET {any}", "GET {i|roman}", "GET {own:3}", "GET {i", "GET @nothing"} {
		if _, err := newGenerator(step, pipelined); err == nil {
			t.Errorf("%s was accepted", step)
		}
	}
}

func TestSkim(t *testing.T) {
	const replies = "+OK\r\n$5\r\n-a\r\nb\r\n$-1\r\n%1\r\n,1.5\r\n*2\r\n_\r\n$0\r\n\r\n"
	for _, r := range []io.Reader{strings.NewReader(replies), iotest.OneByteReader(strings.NewReader(replies))} {
		var got tally
		check(t, skim(r, make([]byte, 8), 4, &got))
		if want := (tally{nulls: 2, bytes: len(replies)}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if err := skim(strings.NewReader("*1\r\n-ERR no\r\n"), make([]byte, 64), 1, new(tally)); err != client.ReplyError("ERR no") {
		t.Errorf("an error inside an array gave %v", err)
	}
}

func TestRatioIsToTheBetterPeer(t *testing.T) {
	speed, memory := result{figures: []float64{8, 2, math.NaN(), 4}}, result{figures: []float64{2, 6, 8}, lowerIsBest: true}
	if speed.ratio() != 2 || memory.ratio() != 3 {
		t.Errorf("got %v and %v, want 2 and 3", speed.ratio(), memory.ratio())
	}
}

func TestPageHasEverySection(t *testing.T) {
	page, err := os.ReadFile("../" + pagePath)
	check(t, err)
	for _, s := range sections {
		rewritten, err := replaceMarked(string(page), s.name, "new\n")
		check(t, err)
		if !strings.Contains(rewritten, s.name+" -->\nnew\n<!-- end "+s.name) {
			t.Errorf("%s was not replaced", s.name)
		}
	}
}

func TestChartIsWellFormed(t *testing.T) {
	svg := chart([]result{{kind: "speed", name: "a < b", figures: []float64{1, 2}}, {kind: "memory", name: "c", figures: []float64{9, 1}}})
	var parsed struct {
		Texts []string `xml:"text"`
	}
	check(t, xml.NewDecoder(bytes.NewBufferString(svg)).Decode(&parsed))
	for _, want := range []string{"a < b", "0.50x", "9.00x"} {
		if !slices.Contains(parsed.Texts, want) {
			t.Errorf("the chart lacks %q", want)
		}
	}
}
