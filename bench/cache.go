package main

import (
	"fmt"
	"slices"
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
	for _, factor := range []float64{1, 4} {
		sized := *b
		sized.scale *= factor
		for _, policy := range []string{"allkeys-lru", "allkeys-lfu"} {
			if !b.wanted.MatchString(policy) {
				continue
			}
			cells, err := sized.hitRates(policy)
			if err != nil {
				return "", err
			}
			t.add(append([]string{fmt.Sprintf("%s, over %s keys", policy, figure(float64(sized.scaled(cacheKeys))))}, cells...)...)
		}
	}
	return t.String() + fmt.Sprintf("Values have %d bytes.\n", cacheValueBytes), nil
}

// hitRates first runs each server to see how far its resident memory exceeds maxmemory, and then gives it that much less.
func (b *bench) hitRates(policy string) (cells []string, err error) {
	budget := b.scaled(cacheBytes)
	limits := slices.Repeat([]int{budget}, len(b.contenders))
	_, resident, err := b.serveCache(policy, limits, 0, b.scaled(countedRequests)/4)
	if err != nil {
		return nil, err
	}
	for i := range limits {
		if limits[i] -= int(resident[i]) - budget; limits[i] <= 0 {
			return nil, fmt.Errorf("%s does not fit in %d MB: raise -scale", b.contenders[i].name, budget>>20)
		}
	}
	tallies, resident, err := b.serveCache(policy, limits, b.scaled(warmUpRequests), b.scaled(countedRequests))
	for i, counted := range tallies {
		cells = append(cells, fmt.Sprintf("%.1f%% (%.0f)", 100*(1-float64(counted.nulls)/float64(counted.replies)), resident[i]/(1<<20)))
	}
	return cells, err
}

// serveCache fills the servers with keys that will not be asked for again, and then uses them as caches.
// They take short turns, so that the same time passes for each: their LRU clocks count seconds.
func (b *bench) serveCache(policy string, limits []int, warmUp, counted int) (tallies []tally, resident []float64, err error) {
	// One command does what a cache's client does: it returns the value, or stores it and returns null.
	g, err := newGenerator(fmt.Sprintf("SET key:{hot:%d} {text:%d} NX GET", b.scaled(cacheKeys), cacheValueBytes), pipelined)
	if err != nil {
		return nil, nil, err
	}
	start := func(c contender) (*server, error) {
		return b.start(c, "--maxmemory-policy", policy, "--maxmemory", strconv.Itoa(limits[slices.Index(b.contenders, c)]))
	}
	err = b.withField(start, func(f field) error {
		err := f.load(fill{slices.Max(limits) / cacheValueBytes, fmt.Sprintf("SET old:{i} {text:%d}", cacheValueBytes)})
		if err == nil {
			_, err = f.feed(g, warmUp)
		}
		if err == nil {
			tallies, err = f.feed(g, counted)
		}
		resident = f.resident()
		return err
	})
	return tallies, resident, err
}
