package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

const (
	// The caches get this part of the data's size, as resident memory beyond that of an empty server.
	cacheShare = 4
	// Each serves as many requests as there are keys, within these bounds, for each of its phases.
	minRequests, maxRequests = 20_000, 400_000
	// In all phases but the last the caches warm up, and maxmemory is corrected by what they have taken beyond it.
	phases = 5
	// A phase takes at least this long, as clocks of least recent use count seconds.
	minPhaseTime = 1500 * time.Millisecond
)

// A cache is a subject that stores what it has missed.
type cache struct {
	*subject
	maxMemory int
	random    *rand.Rand
	misses    int
}

func serveAsCaches(programs []string, sets []*dataSet) error {
	var t *table
	var sizes string
	for _, data := range sets {
		field, missed, err := missRates(programs, data)
		if err != nil {
			return err
		}
		if t == nil {
			t = newTable(fmt.Sprintf("Misses of an LRU cache in %d MB, percent", *megabytes/cacheShare), field, "Misses as a share of the best other's")
		}
		t.add(field, func(f []float64) float64 { return 1 / lessIsBetter(f) }, "%.1f", func(s *subject) float64 { return 100 * missed[s].rate })
		sizes += "\n" + data.name + ":"
		for _, s := range field {
			sizes += fmt.Sprintf(" %.1f", missed[s].grownBytes/(1<<20))
		}
	}
	t.printMean()
	fmt.Println("\nResident MB that they took:" + sizes)
	return nil
}

type outcome struct{ rate, grownBytes float64 }

func missRates(programs []string, data *dataSet) (field []*subject, _ map[*subject]outcome, _ error) {
	budget, requests := data.bytes/cacheShare, min(max(data.keys, minRequests), maxRequests)
	var caches []*cache
	for _, program := range programs {
		s, err := start(program, data, "--maxmemory-policy", "allkeys-lru", "--maxmemory", strconv.Itoa(budget/2))
		if err != nil {
			return nil, nil, err
		}
		defer s.Stop()
		field, caches = append(field, s), append(caches, &cache{subject: s, maxMemory: budget / 2, random: newRandom()})
	}
	for _, c := range caches {
		if err := c.load(); err != nil {
			return nil, nil, err
		}
	}
	for phase := range phases {
		for _, c := range caches {
			if err := c.beginPhase(budget, phase); err != nil {
				return nil, nil, err
			}
		}
		if err := serveInTurns(caches, requests); err != nil {
			return nil, nil, err
		}
	}
	outcomes := map[*subject]outcome{}
	for _, c := range caches {
		outcomes[c.subject] = outcome{float64(c.misses) / float64(requests), c.grownBytes()}
	}
	return field, outcomes, nil
}

// beginPhase approaches the budget from below, as not every allocator gives memory back.
func (c *cache) beginPhase(budget, phase int) error {
	if c.misses = 0; phase == phases-1 {
		return nil
	}
	used, err := c.Info("memory", "used_memory")
	if err != nil {
		return err
	}
	if bytes, _ := strconv.Atoi(used); bytes < c.maxMemory/10*9 {
		return nil // It is not full yet.
	}
	c.maxMemory = max(c.maxMemory+(budget-int(c.grownBytes()))*3/4, budget/4)
	_, err = c.Do("CONFIG", "SET", "maxmemory", strconv.Itoa(c.maxMemory))
	return err
}

// serveInTurns lets the same time pass for each cache.
func serveInTurns(caches []*cache, requests int) error {
	const turnBytes, longestTurn = 128 << 10, 512
	start, data := time.Now(), caches[0].data
	turn := min(max(turnBytes/(data.bytes/data.keys), depth), longestTurn)
	for done := 0; done < requests; done += turn {
		for _, c := range caches {
			if err := c.serve(min(turn, requests-done)); err != nil {
				return err
			}
		}
		time.Sleep(time.Until(start.Add(minPhaseTime * time.Duration(done) / time.Duration(requests))))
	}
	return nil
}

// serve asks for n keys, checks what it gets, and stores those that are missing.
func (c *cache) serve(n int) error {
	keys := make([]int, n)
	for i := range keys {
		keys[i] = c.data.draw(c.random)
		c.SendBytes([]byte("GET"), keyName(keys[i]))
	}
	if err := c.Flush(); err != nil {
		return err
	}
	var missing []int
	for _, key := range keys {
		switch reply, err := c.Receive(); {
		case err != nil:
			return err
		case reply.Text == "" && !slices.Contains(missing, key):
			missing = append(missing, key)
		case reply.Text != "" && reply.Text != string(c.data.value(key)):
			return fmt.Errorf("%s returns a wrong value", c.Name)
		}
	}
	c.misses += len(missing)
	return c.store(missing)
}
