package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	connections = 4
	batchLen    = 20
)

var breadths = []int{10, 14, 20, 28, 40, 56, 80, 120, 200, 400}

// A bench is a server with a dataset. Its first error sticks.
type bench struct {
	*rig.Server
	data *dataset
	err  error
}

// A rate is in commands a second.
type rate struct{ byCPU, byClock float64 }

func start(program, cpus string, data *dataset) (*bench, error) {
	s, err := rig.Start(program, rig.Options{CPUs: cpus})
	if err != nil {
		return nil, err
	}
	b := &bench{Server: s, data: data}
	_, b.err = s.Do(setUpCommand(len(data.points[0]))...)
	return b, nil
}

// encode makes batches of commands beforehand, so that the client takes little from the cores. A PING ends each.
func encode(n int, command func(i int) []string) (batches [][]byte) {
	for first := 0; first < n; first += batchLen {
		var batch []byte
		for i := first; i < min(first+batchLen, n); i++ {
			batch = resp.AppendCommand(batch, command(i)...)
		}
		batches = append(batches, resp.AppendCommand(batch, "PING"))
	}
	return batches
}

// drive sends each batch once, and goes round again until some time has passed.
func (b *bench) drive(batches [][]byte, least time.Duration) rate {
	var next, sent atomic.Int64
	var wg sync.WaitGroup
	errs := make([]error, connections)
	began, cpu := time.Now(), b.CPU()
	for i := range errs {
		wg.Go(func() {
			conn, err := b.Dial()
			if errs[i] = err; err != nil {
				return
			}
			defer func() { errs[i] = errors.Join(errs[i], conn.Close()) }()
			for n := int(next.Add(1) - 1); errs[i] == nil && (n < len(batches) || time.Since(began) < least); n = int(next.Add(1) - 1) {
				errs[i] = exchange(conn, batches[n%len(batches)])
				sent.Add(batchLen)
			}
		})
	}
	wg.Wait()
	b.err = cmp.Or(b.err, errors.Join(errs...))
	return rate{float64(sent.Load()) / (b.CPU() - cpu).Seconds(), float64(sent.Load()) / time.Since(began).Seconds()}
}

func exchange(conn *client.Conn, batch []byte) error {
	_, err := conn.Write(batch)
	for line := []byte{}; err == nil && !bytes.HasPrefix(line, []byte("+PONG")); {
		if line, err = conn.Reader.ReadSlice('\n'); err == nil && line[0] == '-' {
			err = errors.New(string(line))
		}
	}
	return err
}

// fill ends with a search, in case the server indexes in the background.
func (b *bench) fill() rate {
	batches := encode(*count, b.data.addCommand)
	began, cpu := time.Now(), b.CPU()
	b.drive(batches, 0)
	_, err := b.Do(b.data.searchCommand(0, defaultBreadth, 100)...)
	b.err = cmp.Or(b.err, err)
	return rate{float64(*count) / (b.CPU() - cpu).Seconds(), float64(*count) / time.Since(began).Seconds()}
}

func (b *bench) replaceHalf() {
	d := b.data
	chosen := d.random.Perm(*count)[:*count/2]
	b.drive(encode(len(chosen), func(i int) []string { return removeCommand(chosen[i]) }), 0)
	b.drive(encode(len(chosen), func(i int) []string {
		d.points[chosen[i]] = d.source.Next()
		return d.addCommand(chosen[i])
	}), 0)
}

func (b *bench) usedMemory() float64 {
	text, infoErr := b.Info("memory", "used_memory")
	bytes, err := strconv.ParseFloat(text, 64)
	b.err = cmp.Or(b.err, infoErr, err)
	return bytes
}

func (b *bench) timeSearches(breadth, share int, least time.Duration) rate {
	return b.drive(encode(queryCount, func(q int) []string { return b.data.searchCommand(q, breadth, share) }), least)
}

// recall takes an index into shares.
func (b *bench) recall(breadth, share int) float64 {
	found := 0
	for q, truth := range b.data.truth[share] {
		reply, err := b.Do(b.data.searchCommand(q, breadth, shares[share])...)
		b.err = cmp.Or(b.err, err)
		for _, n := range truth {
			if slices.ContainsFunc(reply.Elems, func(v client.Value) bool { return v.Kind == client.Bulk && v.Text == strconv.Itoa(n.point) }) {
				found++
			}
		}
	}
	return float64(found) / (queryCount * nearest)
}

// A curve is recall and speed as the breadth grows.
type curve []sample

type sample struct {
	breadth       int
	recall, speed float64
}

// trace goes on until the target is met, and without a filter until recall is nearly as good as it gets.
func (b *bench) trace(share int) (c curve) {
	const plateau = 0.002
	for i, breadth := range breadths {
		c = append(c, sample{breadth, b.recall(breadth, share), b.timeSearches(breadth, shares[share], *duration).byCPU})
		if c[i].recall >= *target && (shares[share] < 100 || i > 0 && c[i].recall-c[i-1].recall < plateau) {
			break
		}
	}
	return c
}

// speedAt interpolates. It is NaN if the curve never gets there.
func (c curve) speedAt(recall float64) float64 {
	switch i := slices.IndexFunc(c, func(s sample) bool { return s.recall >= recall }); i {
	case -1:
		return math.NaN()
	case 0:
		return c[0].speed
	default:
		low, high := c[i-1], c[i]
		return low.speed * math.Pow(high.speed/low.speed, (recall-low.recall)/(high.recall-low.recall))
	}
}

func (c curve) String() (text string) {
	for _, s := range c {
		text += fmt.Sprintf("  EF %d %.3f %.0f/s", s.breadth, s.recall, s.speed)
	}
	return text
}
