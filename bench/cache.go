package main

import (
	"fmt"
	"strconv"
)

const (
	cacheBytes      = 64 << 20
	cacheKeys       = 2 * million
	cacheRequests   = million // half of them are the warm-up
	cacheValueBytes = 200
)

func cache(b *bench) (string, error) {
	t := b.newTable("Hit rate, and resident MB")
	for _, policy := range []string{"allkeys-lru", "allkeys-lfu"} {
		if !b.wanted.MatchString(policy) {
			continue
		}
		// One command does what a cache's client does: it returns the value, or stores it and returns null.
		g, err := newGenerator(fmt.Sprintf("SET key:{hot:%d} {text:%d} NX GET", b.scaled(cacheKeys), cacheValueBytes), pipelined)
		if err != nil {
			return "", err
		}
		warmUp, measured := g.encode(b.scaled(cacheRequests)/2), g.encode(b.scaled(cacheRequests)/2)
		cells := []string{policy}
		for _, c := range b.contenders {
			cell, err := b.hitRate(c, policy, warmUp, measured)
			if err != nil {
				return "", fmt.Errorf("%s: %w", c.name, err)
			}
			cells = append(cells, cell)
		}
		t.add(cells...)
	}
	return t.String() + fmt.Sprintf("Over %s keys with values of %d bytes.\n", figure(float64(b.scaled(cacheKeys))), cacheValueBytes), nil
}

func (b *bench) hitRate(c contender, policy string, warmUp, measured workload) (string, error) {
	// A first server shows how far resident memory exceeds maxmemory, and the second gets that much less.
	budget := b.scaled(cacheBytes)
	trial, err := b.startFullCache(c, policy, budget)
	if err != nil {
		return "", err
	}
	excess := int(trial.Resident()) - budget
	trial.Stop()
	s, err := b.startFullCache(c, policy, budget-excess)
	if err != nil {
		return "", err
	}
	defer s.Stop()
	if _, err := s.send(warmUp); err != nil {
		return "", err
	}
	t, err := s.send(measured)
	return fmt.Sprintf("%.1f%% (%d)", 100*(1-float64(t.nulls)/float64(t.replies)), s.Resident()>>20), err
}

// startFullCache fills the server with keys that will not be asked for again.
func (b *bench) startFullCache(c contender, policy string, maxBytes int) (*server, error) {
	s, err := b.start(c, "--maxmemory-policy", policy, "--maxmemory", strconv.Itoa(maxBytes))
	if err != nil {
		return nil, err
	}
	if err := (field{s}).load(fill{maxBytes / cacheValueBytes, fmt.Sprintf("SET old:{i} {text:%d}", cacheValueBytes)}); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}
