// Persistence measures what a snapshot costs a server under full write load, and
// how long the server takes to restart. It needs Linux.
//
//	go run ./bench/persistence ./redstart redis-server valkey-server
//
// Memory is the proportional set size of the server and its children together.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

var (
	items = flag.Int("n", 5_000_000, "keys, or members of the sorted set")
	cpus  = flag.String("cpus", "", "cores to pin the servers to, as taskset lists them")
	only  = flag.String("only", "", "run only this data set: keys or zset")
)

// A dataSet writes its i-th item.
type dataSet struct {
	name  string
	write func(conn *client.Conn, i int)
}

var dataSets = []dataSet{
	{"keys", func(conn *client.Conn, i int) {
		conn.Send("SET", "key:"+strconv.Itoa(i), "v"+strconv.FormatUint(rand.Uint64()|1<<63, 16)+strconv.FormatUint(rand.Uint64()>>4|1<<59, 16))
	}},
	{"zset", func(conn *client.Conn, i int) {
		conn.Send("ZADD", "board", strconv.Itoa(rand.IntN(1e9)), "player:"+strconv.Itoa(i))
	}},
}

func main() {
	flag.Parse()
	fmt.Println("| Data | Server | At rest | Peak in BGSAVE | BGSAVE | Worst reply | Worst without | Restart |\n|---|---|---|---|---|---|---|---|")
	for _, data := range dataSets {
		for _, program := range flag.Args() {
			if *only != "" && *only != data.name {
				continue
			}
			if err := measure(data, program); err != nil {
				fmt.Fprintln(os.Stderr, program+":", err)
				os.Exit(1)
			}
		}
	}
}

func measure(data dataSet, program string) (err error) {
	dir, err := os.MkdirTemp("", "persistence")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	options := rig.Options{CPUs: *cpus, Dir: dir}
	s, err := rig.Start(program, options)
	if err != nil {
		return err
	}
	defer s.Stop()
	if err := write(s, data, *items, func(i int) int { return i }, new(atomic.Bool)); err != nil {
		return err
	}
	time.Sleep(2 * time.Second)
	rest := s.Proportional()

	var stop atomic.Bool
	var load sync.WaitGroup
	defer load.Wait()
	defer stop.Store(true)
	for range 8 {
		load.Go(func() {
			if err := write(s, data, 1<<62, func(int) int { return rand.IntN(*items) }, &stop); err != nil {
				fmt.Fprintln(os.Stderr, "the load ended early:", err)
			}
		})
	}
	calm, err := watch(s, func() error { time.Sleep(2 * time.Second); return nil })
	if err != nil {
		return err
	}
	saving, err := watch(s, func() error { return saveInBackground(s) })
	if stop.Store(true); err != nil {
		return err
	}
	load.Wait()

	s.Stop()
	began := time.Now()
	restarted, err := rig.Start(program, options)
	if err != nil {
		return err
	}
	defer restarted.Stop()
	fmt.Printf("| %s | %s | %d MB | %.2fx | %.2f s | %.1f ms | %.1f ms | %.2f s |\n", data.name, s.Name, rest>>20, float64(saving.peakBytes)/float64(rest),
		saving.took.Seconds(), saving.worstReply.Seconds()*1e3, calm.worstReply.Seconds()*1e3, time.Since(began).Seconds())
	return nil
}

// write sends up to n writes in pipelines, to the items that pick chooses.
func write(s *rig.Server, data dataSet, n int, pick func(int) int, stop *atomic.Bool) error {
	const depth = 32
	return s.Write(depth, func(conn *client.Conn, i int) bool {
		if i >= n || stop.Load() {
			return false
		}
		data.write(conn, pick(i))
		return true
	})
}

type observation struct {
	took, worstReply time.Duration
	peakBytes        int64
}

// watch samples memory and reply times while something happens.
func watch(s *rig.Server, happen func() error) (o observation, err error) {
	var over atomic.Bool
	var watchers sync.WaitGroup
	watchers.Go(func() {
		for ; !over.Load(); time.Sleep(100 * time.Millisecond) {
			o.peakBytes = max(o.peakBytes, s.Proportional())
		}
	})
	began := time.Now()
	o.worstReply, err = s.WorstWait(func(int) []string { return []string{"ZSCORE", "board", "player:1"} }, happen)
	o.took = time.Since(began)
	over.Store(true)
	watchers.Wait()
	return o, err
}

func saveInBackground(s *rig.Server) error {
	_, err := s.Do("BGSAVE")
	for running := "1"; running == "1" && err == nil; running, err = s.Info("persistence", "rdb_bgsave_in_progress") {
		time.Sleep(10 * time.Millisecond)
	}
	if err != nil {
		return err
	}
	status, err := s.Info("persistence", "rdb_last_bgsave_status")
	if status == "err" {
		return errors.New("BGSAVE failed")
	}
	return err
}
