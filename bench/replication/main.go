// Replication measures, for a master and a replica of the same program, how long a
// full sync takes and whether the replica keeps up with pipelined writes.
//
//	go run ./bench/replication ./redstart redis-server valkey-server
//
// Each figure is the median of the rounds. Neither server persists anything, unless -journal is given.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

var (
	keys        = flag.Int("n", 5_000_000, "keys")
	rounds      = flag.Int("rounds", 3, "times to measure")
	duration    = flag.Duration("for", 5*time.Second, "how long to write for")
	journal     = flag.Bool("journal", false, "run both servers with appendonly yes")
	masterCPUs  = flag.String("master-cpus", "", "cores to pin the master to, as taskset lists them")
	replicaCPUs = flag.String("replica-cpus", "", "cores to pin the replica to")
)

const (
	writers  = 4
	pipeline = 256
)

// The figures of a round, in the order of the table's columns.
const (
	syncSeconds = iota
	writesPerSecond
	worstLagMegabytes
	catchUpMillis
	replicaShare
	resyncs
	figureCount
)

type figures [figureCount]float64

func main() {
	flag.Parse()
	fmt.Println("| Server | Full sync | Writes a second | Worst lag | Catching up after | Replica's CPU to master's | Forced resyncs |\n|---|---|---|---|---|---|---|")
	for _, program := range flag.Args() {
		if err := measure(program); err != nil {
			fmt.Fprintln(os.Stderr, program+":", err)
			os.Exit(1)
		}
	}
}

func start(program, cpus string) (*rig.Server, error) {
	flags := slices.Clone(rig.SyncFlags)
	if *journal {
		flags = append(flags, "--appendonly", "yes")
	}
	return rig.Start(program, rig.Options{CPUs: cpus, Flags: flags})
}

func measure(program string) error {
	master, err := start(program, *masterCPUs)
	if err != nil {
		return err
	}
	defer master.Stop()
	if _, err := write(master, func(i int) (int, bool) { return i, i < *keys }); err != nil {
		return err
	}
	all := make([]figures, *rounds)
	for i := range all {
		if err := round(program, master, &all[i]); err != nil {
			return err
		}
	}
	median := func(figure int) float64 {
		slices.SortFunc(all, func(a, b figures) int { return slices.Compare(a[figure:], b[figure:]) })
		return all[len(all)/2][figure]
	}
	fmt.Printf("| %s | %.2f s | %.0f | %.1f MB | %.0f ms | %.2f | %.0f |\n", master.Name, median(syncSeconds),
		median(writesPerSecond), median(worstLagMegabytes), median(catchUpMillis), median(replicaShare), median(resyncs))
	return nil
}

func round(program string, master *rig.Server, f *figures) error {
	replica, err := start(program, *replicaCPUs)
	if err != nil {
		return err
	}
	defer replica.Stop()
	started := time.Now()
	err = replica.Follow(master)
	f[syncSeconds] = time.Since(started).Seconds()
	if size, sizeErr := replica.Do("DBSIZE"); err != nil || size.Int != int64(*keys) {
		return errors.Join(fmt.Errorf("the replica has %d keys", size.Int), err, sizeErr)
	}
	if _, err := master.Pipeline([]string{"SET", "key:0", "v"}, []string{"WAIT", "1", "0"}); err != nil {
		return err
	}
	return keepUp(master, replica, f)
}

func keepUp(master, replica *rig.Server, f *figures) error {
	lag := func() float64 {
		return master.Number("replication", "master_repl_offset") - replica.Number("replication", "slave_repl_offset")
	}
	syncs, masterCPU, replicaCPU := master.Number("stats", "sync_full"), master.CPU(), replica.CPU()
	stop := time.Now().Add(*duration)
	var watching sync.WaitGroup
	watching.Go(func() {
		for ; time.Now().Before(stop); time.Sleep(50 * time.Millisecond) {
			f[worstLagMegabytes] = max(f[worstLagMegabytes], lag()/1e6)
		}
	})
	written, err := write(master, func(i int) (int, bool) {
		return rand.IntN(*keys), i/writers%pipeline != 0 || time.Now().Before(stop)
	})
	ended := time.Now()
	watching.Wait()
	err = errors.Join(err, rig.Await("the replica to catch up", func() (bool, error) { return lag() <= 0, nil }))
	f[catchUpMillis] = float64(time.Since(ended).Milliseconds())
	f[writesPerSecond] = float64(written) / duration.Seconds()
	f[replicaShare] = float64(replica.CPU()-replicaCPU) / float64(master.CPU()-masterCPU)
	f[resyncs] = master.Number("stats", "sync_full") - syncs
	return err
}

// write sets the keys that pick names for 0, 1, 2 and so on, until it reports false. Values have 32 bytes.
func write(s *rig.Server, pick func(i int) (key int, more bool)) (total int, err error) {
	var running sync.WaitGroup
	counts, errs := make([]int, writers), make([]error, writers)
	for w := range writers {
		running.Go(func() { counts[w], errs[w] = writeFrom(s, w, pick) })
	}
	running.Wait()
	for _, n := range counts {
		total += n
	}
	return total, errors.Join(errs...)
}

func writeFrom(s *rig.Server, i int, pick func(int) (int, bool)) (written int, err error) {
	conn, err := s.Dial()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	name, value := []byte("key:"), make([]byte, 0, 32)
	for more := true; more && err == nil; {
		n := 0
		for ; n < pipeline; n, i = n+1, i+writers {
			var key int
			if key, more = pick(i); !more {
				break
			}
			name = strconv.AppendInt(name[:4], int64(key), 10)
			value = strconv.AppendUint(strconv.AppendUint(value[:0], rand.Uint64()|1<<63, 16), rand.Uint64()|1<<63, 16)
			conn.SendBytes([]byte("SET"), name, value)
		}
		written, err = written+n, expectOKs(conn, n)
	}
	return written, err
}

func expectOKs(conn *client.Conn, n int) error {
	const ok = "+OK\r\n"
	if err := conn.Flush(); err != nil {
		return err
	}
	for range n {
		if reply, err := conn.Reader.ReadSlice('\n'); err != nil || string(reply) != ok {
			return errors.Join(fmt.Errorf("SET replied %q", reply), err)
		}
	}
	return nil
}
