package main

import (
	"fmt"
	"strconv"
)

const (
	cacheBytes      = 64 << 20
	cacheKeys       = 2 * million
	warmUpRequests  = 1_500_000
	countedRequests = million
	cacheValueBytes = 200
)

func cache(b *bench) (string, error) {
	t := b.newTable("Hit rate, and resident MB")
	for _, policy := range []string{"allkeys-lru", "allkeys-lfu"} {
		if !b.wanted.MatchString(policy) {
			continue
		}
		cells := []string{policy}
		for _, c := range b.contenders {
			cell, err := b.hitRate(c, policy)
			if err != nil {
				return "", fmt.Errorf("%s: %w", c.name, err)
			}
			cells = append(cells, cell)
		}
		t.add(cells...)
	}
	return t.String() + fmt.Sprintf("Over %s keys with values of %d bytes.\n", figure(float64(b.scaled(cacheKeys))), cacheValueBytes), nil
}

func (b *bench) hitRate(c contender, policy string) (string, error) {
	// A first server shows how far resident memory exceeds maxmemory, and the second gets that much less.
	budget := b.scaled(cacheBytes)
	_, resident, err := b.serveCache(c, policy, budget, 0, b.scaled(countedRequests)/4)
	if err != nil {
		return "", err
	}
	t, resident, err := b.serveCache(c, policy, 2*budget-resident, b.scaled(warmUpRequests), b.scaled(countedRequests))
	return fmt.Sprintf("%.1f%% (%d)", 100*(1-float64(t.nulls)/float64(t.replies)), resident>>20), err
}

// serveCache fills a server with keys that will not be asked for again, and then uses it as a cache.
func (b *bench) serveCache(c contender, policy string, maxBytes, warmUp, counted int) (t tally, resident int, err error) {
	s, err := b.start(c, "--maxmemory-policy", policy, "--maxmemory", strconv.Itoa(maxBytes))
	if err != nil {
		return t, 0, err
	}
	defer s.Stop()
	if err := (field{s}).load(fill{maxBytes / cacheValueBytes, fmt.Sprintf("SET old:{i} {text:%d}", cacheValueBytes)}); err != nil {
		return t, 0, err
	}
	// One command does what a cache's client does: it returns the value, or stores it and returns null.
	g, err := newGenerator(fmt.Sprintf("SET key:{hot:%d} {text:%d} NX GET", b.scaled(cacheKeys), cacheValueBytes), pipelined)
	if err == nil {
		_, err = field{s}.feed(g, warmUp)
	}
	if err == nil {
		t, err = field{s}.feed(g, counted)
	}
	return t, int(s.Resident()), err
}
