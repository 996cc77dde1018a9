// Group measures pipelined SET on a group of three, sent to its leader and to a follower, beside a Redis with two replicas
// that gives the same promise: appendfsync always, and WAITAOF after each batch for
// the master and one replica. All servers share this machine and its disk. It needs Linux.
//
//	go run ./bench/group ./redstart redis-server
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

var (
	connections = flag.Int("c", 50, "connections")
	pipeline    = flag.Int("P", 32, "commands in a batch")
	keys        = flag.Int("keys", 1_000_000, "keys to choose from")
	valueBytes  = flag.Int("d", 32, "bytes in a value")
	duration    = flag.Duration("time", 10*time.Second, "length of a round")
	rounds      = flag.Int("rounds", 3, "rounds for each setup, in turn; the median is shown")
)

const (
	servers     = 3
	startLimit  = time.Minute
	warmUpShare = 5 // one part in this many of a round comes first, unmeasured
)

// A setup is three servers.
type setup struct {
	name        string
	program     int // which argument names it
	viaFollower bool
	flags       func(ports []int, i int) []string
	barrier     []string // ends each batch
}

var setups = []setup{
	{name: "Redstart, group of three", flags: groupFlags},
	{name: "Redstart, through a follower", flags: groupFlags, viaFollower: true},
	{name: "Redis, two replicas", program: 1, barrier: []string{"WAITAOF", "1", "1", "0"}, flags: func(ports []int, i int) []string {
		flags := []string{"--appendonly", "yes", "--appendfsync", "always", "--repl-diskless-sync-delay", "0"}
		if i > 0 {
			flags = append(flags, "--replicaof", "127.0.0.1", strconv.Itoa(ports[0]))
		}
		return flags
	}},
}

func groupFlags(ports []int, _ int) []string { return rig.GroupFlags(ports...) }

type result struct {
	perSecond, perCPUSecond float64
	median, p99             time.Duration
}

func main() {
	if flag.Parse(); flag.NArg() != 2 || *rounds < 1 {
		fmt.Fprintln(os.Stderr, "usage: group [flags] REDSTART REDIS-SERVER")
		os.Exit(2)
	}
	results := make([][]result, len(setups))
	for range *rounds {
		for i, s := range setups {
			r, err := s.measure(flag.Arg(s.program))
			if err != nil {
				fmt.Fprintln(os.Stderr, s.name+":", err)
				os.Exit(1)
			}
			results[i] = append(results[i], r)
		}
	}
	fmt.Println("| Setup | SET a second | Slowest to fastest round | SET a CPU second of all three | Median batch | 99th percentile |\n|---|---|---|---|---|---|")
	for i, all := range results {
		slices.SortFunc(all, func(a, b result) int { return int(a.perSecond - b.perSecond) })
		r := all[len(all)/2]
		fmt.Printf("| %s | %.0f | %.0f to %.0f | %.0f | %.1f ms | %.1f ms |\n", setups[i].name,
			r.perSecond, all[0].perSecond, all[len(all)-1].perSecond, r.perCPUSecond, 1000*r.median.Seconds(), 1000*r.p99.Seconds())
	}
}

func (s setup) measure(program string) (r result, err error) {
	ports, err := rig.MemberPorts(servers)
	if err != nil {
		return r, err
	}
	var running []*rig.Server
	for i, port := range ports {
		server, err := rig.Start(program, rig.Options{Port: port, Flags: s.flags(ports, i)})
		if err != nil {
			return r, err
		}
		defer server.Stop()
		running = append(running, server)
	}
	master, err := awaitMaster(running)
	if s.viaFollower {
		master = running[(slices.Index(running, master)+1)%servers]
	}
	if err == nil {
		_, err = s.load(master, *duration/warmUpShare)
	}
	if err != nil {
		return r, err
	}
	start, startCPU := time.Now(), totalCPU(running)
	batches, err := s.load(master, *duration)
	if err != nil {
		return r, err
	}
	sets := float64(len(batches) * *pipeline)
	r.perSecond, r.perCPUSecond = sets/time.Since(start).Seconds(), sets/(totalCPU(running)-startCPU).Seconds()
	slices.Sort(batches)
	r.median, r.p99 = batches[len(batches)/2], batches[len(batches)*99/100]
	return r, nil
}

func totalCPU(running []*rig.Server) (total time.Duration) {
	for _, server := range running {
		total += server.CPU()
	}
	return total
}

// awaitMaster returns the server whose writes both others sync.
func awaitMaster(running []*rig.Server) (*rig.Server, error) {
	for start := time.Now(); time.Since(start) < startLimit; time.Sleep(50 * time.Millisecond) {
		for _, server := range running {
			replies, err := server.Pipeline([]string{"SET", "ready", "yes"}, []string{"WAITAOF", "1", "2", "500"}, []string{"ROLE"})
			if err == nil && replies[1].At(1).Int == 2 && replies[2].At(0).Text == "master" {
				return server, nil
			}
		}
	}
	return nil, errors.New("no server has two replicas")
}

// load writes for a while, and returns how long each batch took.
func (s setup) load(master *rig.Server, length time.Duration) ([]time.Duration, error) {
	batches, errs := make([][]time.Duration, *connections), make([]error, *connections)
	var writing sync.WaitGroup
	end := time.Now().Add(length)
	for i := range batches {
		writing.Go(func() { batches[i], errs[i] = s.write(master, end) })
	}
	writing.Wait()
	return slices.Concat(batches...), errors.Join(errs...)
}

func (s setup) write(master *rig.Server, end time.Time) (batches []time.Duration, err error) {
	conn, err := master.Dial()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	set, key, value := []byte("SET"), []byte("key:"), []byte(strings.Repeat("v", *valueBytes))
	for start := time.Now(); start.Before(end); start = time.Now() {
		for range *pipeline {
			key = strconv.AppendInt(key[:len("key:")], int64(rand.IntN(*keys)), 10)
			conn.SendBytes(set, key, value)
		}
		if err := s.finishBatch(conn); err != nil {
			return nil, err
		}
		batches = append(batches, time.Since(start))
	}
	return batches, nil
}

func (s setup) finishBatch(conn *client.Conn) error {
	if s.barrier != nil {
		conn.Send(s.barrier...)
	}
	if err := conn.Flush(); err != nil {
		return err
	}
	for range *pipeline {
		if line, err := conn.Reader.ReadSlice('\n'); err != nil || string(line) != "+OK\r\n" {
			return errors.Join(err, fmt.Errorf("SET answered %q", line))
		}
	}
	if s.barrier == nil {
		return nil
	}
	reply, err := conn.Receive()
	return errors.Join(err, reply.Err())
}
