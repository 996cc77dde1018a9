package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

// An outcome is what was measured on one server.
type outcome struct {
	name                  string
	indexing, indexingCPU time.Duration
	residentBytes         int64
	// For each kind of query: the mean time as the client sees it, in the median pass, and the total of each.
	micros []float64
	totals [][]int64
	rates  [2]float64 // on one core and on two

	slowQuery, slowestWrite time.Duration
}

func measure(programs []string, documents []document, kinds []queryKind) ([]outcome, error) {
	outcomes := make([]outcome, len(programs))
	if err := onOneCore(programs, outcomes, documents, kinds); err != nil || *twoCores == "" {
		return outcomes, err
	}
	for i, program := range programs {
		if err := outcomes[i].onTwoCores(program, documents, kinds); err != nil {
			return nil, fmt.Errorf("%s: %w", program, err)
		}
	}
	return outcomes, nil
}

func onOneCore(programs []string, outcomes []outcome, documents []document, kinds []queryKind) (err error) {
	servers := make([]*rig.Server, len(programs))
	for i, program := range programs {
		if servers[i], err = rig.Start(program, rig.Options{CPUs: *oneCore}); err != nil {
			return err
		}
		defer servers[i].Stop()
		if err := outcomes[i].timeIndexing(servers[i], documents); err != nil {
			return fmt.Errorf("%s: %w", program, err)
		}
	}
	for _, kind := range kinds {
		if err := timeQueries(servers, outcomes, kind.queries); err != nil {
			return err
		}
	}
	for i, s := range servers {
		if outcomes[i].rates[0], err = rate(s, kinds); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return nil
}

func (o *outcome) onTwoCores(program string, documents []document, kinds []queryKind) error {
	s, err := rig.Start(program, rig.Options{CPUs: *twoCores})
	if err != nil {
		return err
	}
	defer s.Stop()
	if err = load(s, documents); err != nil {
		return err
	}
	settle(s)
	if o.rates[1], err = rate(s, kinds); err != nil {
		return err
	}
	return o.timeWritesBesideQuery(s, documents)
}

func (o *outcome) timeIndexing(s *rig.Server, documents []document) error {
	o.name = s.Name
	empty, started, cpu := s.Resident(), time.Now(), s.CPU()
	if err := load(s, documents); err != nil {
		return err
	}
	o.indexing = time.Since(started)
	settle(s)
	o.indexingCPU, o.residentBytes = s.CPU()-cpu, s.Resident()-empty
	return nil
}

// load returns once a query finds every document.
func load(s *rig.Server, documents []document) error {
	commands := [][]string{createIndex}
	for i := range documents {
		if commands = append(commands, documents[i].command(i)); len(commands) == 200 || i == len(documents)-1 {
			if err := pipeline(s.Conn, commands); err != nil {
				return err
			}
			commands = commands[:0]
		}
	}
	reply, err := s.Do("FT.SEARCH", "docs", "*", "LIMIT", "0", "0", "TIMEOUT", "0")
	if found := reply.At(0).Int; err == nil && found != int64(len(documents)) {
		err = fmt.Errorf("it has indexed %d of %d documents", found, len(documents))
	}
	return err
}

func pipeline(conn *client.Conn, commands [][]string) error {
	replies, err := conn.Pipeline(commands...)
	for _, reply := range replies {
		err = errors.Join(err, reply.Err())
	}
	return err
}

// settle waits for background work to end.
func settle(s *rig.Server) {
	const pause = time.Second
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		before := s.CPU()
		if time.Sleep(pause); s.CPU()-before < pause/50 {
			return
		}
	}
}

// timeQueries has the servers take turns, so that a change in the machine's speed meets all of them.
func timeQueries(servers []*rig.Server, outcomes []outcome, queries [][]string) error {
	passes, totals := make([][]time.Duration, len(servers)), make([][]int64, len(servers))
	for started := time.Now(); len(passes[0]) < 3 || time.Since(started) < *duration*time.Duration(len(servers)); {
		for i, s := range servers {
			asked := time.Now()
			totals[i] = totals[i][:0]
			for _, query := range queries {
				reply, err := s.Do(query...)
				if err != nil {
					return fmt.Errorf("%s: %q: %w", s.Name, query, err)
				}
				totals[i] = append(totals[i], reply.At(0).Int)
			}
			passes[i] = append(passes[i], time.Since(asked))
		}
	}
	for i := range outcomes {
		slices.Sort(passes[i])
		o, median := &outcomes[i], passes[i][len(passes[i])/2]
		o.micros, o.totals = append(o.micros, median.Seconds()*1e6/float64(len(queries))), append(o.totals, totals[i])
	}
	return nil
}

// rate has several clients ask all the queries. They ask for no content, so that on a machine with two cores they leave those to the server.
func rate(s *rig.Server, kinds []queryKind) (perSecond float64, err error) {
	const clients = 4
	var (
		queries [][]string
		group   sync.WaitGroup
		asked   [clients]int
		errs    [clients]error
	)
	for _, kind := range kinds {
		for _, query := range kind.queries {
			if query[0] == "FT.SEARCH" {
				query = append(slices.Clone(query), "NOCONTENT")
			}
			queries = append(queries, query)
		}
	}
	started := time.Now()
	for i := range clients {
		conn, err := s.Dial()
		if errs[i] = err; err != nil {
			break
		}
		group.Go(func() {
			for ; errs[i] == nil && time.Since(started) < 3**duration; asked[i] += len(queries) {
				errs[i] = pipeline(conn, queries)
			}
			errs[i] = errors.Join(errs[i], conn.Close())
		})
	}
	group.Wait()
	for _, n := range asked {
		perSecond += float64(n) / time.Since(started).Seconds()
	}
	return perSecond, errors.Join(errs[:]...)
}

// timeWritesBesideQuery rewrites documents during longer and longer queries, until one takes a second.
func (o *outcome) timeWritesBesideQuery(s *rig.Server, documents []document) error {
	conn, err := s.Dial()
	if err != nil {
		return err
	}
	write := func(i int) []string {
		return []string{"HSET", "doc:" + strconv.Itoa(i*7919%len(documents)), "number", strconv.Itoa(i % 1000)}
	}
	for steps := 1; err == nil && o.slowQuery < time.Second && steps < 1000; steps *= 2 {
		o.slowestWrite, err = s.WorstWait(write, func() error {
			started := time.Now()
			_, err := conn.Do(slowQuery(steps)...)
			o.slowQuery = time.Since(started)
			return err
		})
	}
	return errors.Join(err, conn.Close())
}
