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

func measure(program string, documents []document, kinds []queryKind) (o outcome, err error) {
	if err = o.onOneCore(program, documents, kinds); err != nil || *twoCores == "" {
		return o, err
	}
	s, err := rig.Start(program, rig.Options{CPUs: *twoCores})
	if err != nil {
		return o, err
	}
	defer s.Stop()
	if err = load(s, documents); err != nil {
		return o, err
	}
	settle(s)
	if o.rates[1], err = rate(s, kinds); err != nil {
		return o, err
	}
	return o, o.timeWritesBesideQuery(s, documents)
}

func (o *outcome) onOneCore(program string, documents []document, kinds []queryKind) error {
	s, err := rig.Start(program, rig.Options{CPUs: *oneCore})
	if err != nil {
		return err
	}
	defer s.Stop()
	o.name = s.Name
	empty, started, cpu := s.Resident(), time.Now(), s.CPU()
	if err := load(s, documents); err != nil {
		return err
	}
	o.indexing = time.Since(started)
	settle(s)
	o.indexingCPU, o.residentBytes = s.CPU()-cpu, s.Resident()-empty
	for _, kind := range kinds {
		if err := o.timeQueries(s, kind.queries); err != nil {
			return err
		}
	}
	o.rates[0], err = rate(s, kinds)
	return err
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

func (o *outcome) timeQueries(s *rig.Server, queries [][]string) error {
	var passes []time.Duration
	totals := make([]int64, len(queries))
	for started := time.Now(); len(passes) < 3 || time.Since(started) < *duration; {
		asked := time.Now()
		for i, query := range queries {
			reply, err := s.Do(query...)
			if err != nil {
				return fmt.Errorf("%q: %w", query, err)
			}
			totals[i] = reply.At(0).Int
		}
		passes = append(passes, time.Since(asked))
	}
	slices.Sort(passes)
	o.micros, o.totals = append(o.micros, passes[len(passes)/2].Seconds()*1e6/float64(len(queries))), append(o.totals, totals)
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
