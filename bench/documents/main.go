// Command documents measures how long a change takes in one very large JSON document, and what that takes in memory.
//
//	go run ./bench/documents [redis-server with the JSON module ...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

// A shape is a document of one wide container.
type shape struct {
	name     string
	brackets string
	item     func(dst []byte, i int) []byte
	number   string // the path of the number in an item, with %d for that
}

var shapes = []shape{
	{"Array of numbers", "[]", func(dst []byte, i int) []byte { return fmt.Appendf(dst, "%d.1", i%100_000) }, "$[%d]"},
	{"Array of records", "[]", record, "$[%d].stock.south"},
	{"Object of numbers", "{}", func(dst []byte, i int) []byte { return fmt.Appendf(dst, `"user%d":%d`, i, i%1000) }, "$.user%d"},
	{"Object of records", "{}", func(dst []byte, i int) []byte { return record(fmt.Appendf(dst, `"sku%d":`, i), i) }, "$.sku%d.stock.south"},
}

func record(dst []byte, i int) []byte {
	return fmt.Appendf(dst, `{"id":%d,"name":"item %x","price":%d.5,"tags":["a","b"],"stock":{"north":10,"south":%d}}`, i, i*7919, i%900, i%9)
}

func (s shape) text(bytes int) (text []byte, items int) {
	for text = append(text, s.brackets[0]); len(text) < bytes; items++ {
		text = append(s.item(text, items), ',')
	}
	text[len(text)-1] = s.brackets[1]
	return text, items
}

func main() {
	program := flag.String("server", "", "the Redstart program (default: build ./cmd/redstart)")
	megabytes := flag.Int("megabytes", 100, "size of each document's text")
	duration := flag.Duration("time", time.Second, "how long each server is sent changes to each document")
	flag.Parse()
	if err := run(*program, flag.Args(), *megabytes*1e6, *duration); err != nil {
		fmt.Fprintln(os.Stderr, "documents:", err)
		os.Exit(1)
	}
}

func run(program string, peers []string, bytes int, duration time.Duration) (err error) {
	if bytes < 1 || duration <= 0 {
		return errors.New("-megabytes and -time must be positive")
	}
	if program == "" {
		dir, err := os.MkdirTemp("", "documents")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if program, err = rig.Build(dir); err != nil {
			return err
		}
	}
	fmt.Println("| Document | Server | Memory, MB | JSON.SET, ms | JSON.NUMINCRBY, µs | Round trip: median, µs | 99th percentile, µs |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|")
	for _, s := range shapes {
		text, items := s.text(bytes)
		for _, program := range append([]string{program}, peers...) {
			if err := s.measure(program, string(text), items, duration); err != nil {
				return fmt.Errorf("%s, %s: %w", program, s.name, err)
			}
		}
	}
	fmt.Println("\nJSON.NUMINCRBY is the server's CPU time for each, sent 32 at a time, with the journal on. A round trip is of one alone.")
	return nil
}

func (s shape) measure(program, text string, items int, duration time.Duration) error {
	const depth = 32
	server, err := rig.Start(program, rig.Options{Flags: []string{"--appendonly", "yes", "--auto-aof-rewrite-percentage", "0", "--save", ""}})
	if err != nil {
		return err
	}
	defer server.Stop()
	start := time.Now()
	if _, err := server.Do("JSON.SET", "k", "$", text); err != nil {
		return err
	}
	setTime := time.Since(start)
	usage, err := server.Do("MEMORY", "USAGE", "k")
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	change := func(count int) (times []time.Duration, err error) {
		for begun := time.Now(); time.Since(begun) < duration/2; {
			commands := make([][]string, count)
			for i := range commands {
				commands[i] = []string{"JSON.NUMINCRBY", "k", fmt.Sprintf(s.number, random.IntN(items)), strconv.Itoa(1 + random.IntN(1000))}
			}
			start := time.Now()
			replies, err := server.Pipeline(commands...)
			times = append(times, time.Since(start))
			for _, reply := range replies {
				err = errors.Join(err, reply.Err())
			}
			if err != nil {
				return nil, err
			}
		}
		slices.Sort(times)
		return times, nil
	}
	alone, err := change(1)
	if err != nil {
		return err
	}
	before := server.CPU()
	batches, err := change(depth)
	if err != nil {
		return err
	}
	micros := func(d time.Duration) float64 { return d.Seconds() * 1e6 }
	fmt.Printf("| %s | %s | %.0f | %d | %.1f | %.0f | %.0f |\n", s.name, server.Name, float64(usage.Int)/1e6, setTime.Milliseconds(),
		micros(server.CPU()-before)/float64(depth*len(batches)), micros(alone[len(alone)/2]), micros(alone[len(alone)*99/100]))
	return nil
}
