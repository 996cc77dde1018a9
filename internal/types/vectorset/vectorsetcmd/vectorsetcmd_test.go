package vectorsetcmd_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/base/vector/vectortest"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/internal/types/vectorset"
	"github.com/redstartdb/redstart/internal/types/vectorset/vectorsetcmd"
	"github.com/redstartdb/redstart/redstarttest"
)

func blob(point []float32) (b []byte) {
	for _, component := range point {
		b, _ = vector.Float32.Append(b, float64(component))
	}
	return b
}

func TestBadVectorsChangeNothing(t *testing.T) {
	e := enginetest.New(t, vectorsetcmd.Commands())
	c, refusal := e.Client(), "-ERR invalid vector specification: NaN, infinity or too large a length"
	for range 2 {
		c.Expect("VADD v VALUES 2 1 inf a; VADD v VALUES 2 3e38 3e38 a; VADD v VALUES 2 1 1e39 a", strings.Repeat(" "+refusal, 3)[1:])
		c.Expect("VADD v FP32 \x01\x01\xc1\x7f\x01\x01\x01\x01 a", refusal)
		if effects := e.Effects(); effects != "" {
			t.Errorf("the journal got %s", effects)
		}
		c.Expect("VISMEMBER v a", ":0")
		c.Do("VADD v VALUES 2 1 2 b")
		e.Effects()
	}
	c.Expect("VSIM v VALUES 2 inf 1", refusal)
	c.Expect("VADD v VALUES 2 1e30 2e30 c; VSIM v ELE c COUNT 1 EPSILON 0.001", ":1 *1 b")
}

func TestRangesAndFiltersAgreeWithAModel(t *testing.T) {
	c, random, model := enginetest.New(t, vectorsetcmd.Commands()).Client(), rand.New(rand.NewPCG(1, 2)), map[string]int{}
	sorted := func(reply string) []string { return slices.Sorted(slices.Values(strings.Fields(reply)[1:])) }
	for i := range 9000 {
		name, n := fmt.Sprint("e", random.IntN(2500)), random.IntN(200)
		attributes := fmt.Sprintf(`{"m%d":1,"n":%d}`, n%20, n)
		switch _, exists := model[name]; {
		case random.IntN(9000) < i-2000:
			c.Do("VREM v " + name)
			delete(model, name)
		case exists && i%2 == 0:
			c.Do("VSETATTR v " + name + " " + attributes)
			model[name] = n
		default:
			c.Do(fmt.Sprintf("VADD v VALUES 3 %f %f 1 %s EF 8 SETATTR %s", random.NormFloat64(), random.NormFloat64(), name, attributes))
			model[name] = n
		}
		if i%500 != 499 {
			continue
		}
		names := slices.Sorted(maps.Keys(model))
		if !slices.Equal(strings.Fields(c.Do("VRANGE v - +"))[1:], names) || !slices.Equal(sorted(c.Do("VRANDMEMBER v 9999")), names) {
			t.Fatalf("the elements differ after %d changes", i)
		}
		for expression, passes := range map[string]func(int) bool{
			".n<3": func(n int) bool { return n < 3 }, fmt.Sprint(".m", i/500): func(n int) bool { return n%20 == i/500 },
		} {
			want := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !passes(model[name]) })
			if got := sorted(c.Do("VSIM v VALUES 3 1 1 1 COUNT 9999 FILTER " + expression)); !slices.Equal(got, want) {
				t.Fatalf("%s finds %v, want %v", expression, got, want)
			}
		}
	}
}

// recall compares searches with scans.
func recall(t *testing.T, client *redis.Client, queries [][]float32) float64 {
	found := 0
	for _, query := range queries {
		near, err := client.Do(t.Context(), "VSIM", "v", "FP32", blob(query), "EF", 40).StringSlice()
		truth, _ := client.Do(t.Context(), "VSIM", "v", "FP32", blob(query), "TRUTH").StringSlice()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range near {
			if slices.Contains(truth, name) {
				found++
			}
		}
	}
	return float64(found) / float64(10*len(queries))
}

func dial(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr, Protocol: 2})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestGraphsMoveBothWays(t *testing.T) {
	servers := []*redis.Client{dial(t, testpeer.Redis.Start(t).Addr), dial(t, redstarttest.Run(t).Addr())}
	source := vectortest.NewSource(1, 70, 10)
	queries := source.Take(30)
	for _, quantization := range []string{"Q8", "NOQUANT", "BIN"} {
		servers[0].Del(t.Context(), "v")
		for round := range 3 {
			from, to := servers[round%2], servers[1-round%2]
			batch := from.Pipeline()
			for i, point := range source.Take(500) {
				batch.Do(t.Context(), "VADD", "v", "FP32", blob(point), fmt.Sprint(round, ":", i), quantization, "M", 8, "EF", 50, "SETATTR", i)
				batch.Do(t.Context(), "VREM", "v", fmt.Sprint(round-1, ":", 5*i))
			}
			if _, err := batch.Exec(t.Context()); err != nil {
				t.Fatal(err)
			}
			if err := to.RestoreReplace(t.Context(), "v", 0, from.Dump(t.Context(), "v").Val()).Err(); err != nil {
				t.Fatal(quantization, round, err)
			}
			for _, read := range [][]any{{"VRANGE", "v", "-", "+"}, {"VEMB", "v", "0:1"}, {"VEMB", "v", "0:2", "RAW"}, {"VGETATTR", "v", "0:3"}} {
				if want, got := from.Do(t.Context(), read...).String(), to.Do(t.Context(), read...).String(); got != want {
					t.Errorf("got %.200s, want %.200s", got, want)
				}
			}
			if before, after := recall(t, from, queries), recall(t, to, queries); after < math.Min(before-0.1, 0.9) {
				t.Errorf("%s: recall went from %.2f to %.2f", quantization, before, after)
			}
		}
	}
}

func TestAdditionsBesideOtherCommands(t *testing.T) {
	client, source := dial(t, redstarttest.Run(t).Addr()), vectortest.NewSource(1, 32, 10)
	var wg sync.WaitGroup
	for writer := range 4 {
		points := source.Take(600)
		wg.Go(func() {
			for i, point := range points {
				batch := client.Pipeline()
				batch.Do(t.Context(), "VADD", "v", "FP32", blob(point), fmt.Sprint(writer, ":", i), "EF", 50)
				batch.Do(t.Context(), "VSIM", "v", "FP32", blob(point), []string{"NOTHREAD", "TRUTH"}[i%2], "WITHATTRIBS")
				batch.Do(t.Context(), "VSETATTR", "v", fmt.Sprint(writer, ":", i/2), fmt.Sprintf(`{"n":%d}`, i))
				if i%4 == 3 {
					batch.Do(t.Context(), "VREM", "v", fmt.Sprint(writer, ":", i-2))
				}
				if i%100 == 99 { // The set that others have planned for is freed.
					batch.Eval(t.Context(), "redis.call('COPY', KEYS[1], KEYS[2]) return redis.call('RENAME', KEYS[2], KEYS[1])", []string{"v", "w"})
				}
				if _, err := batch.Exec(t.Context()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if n, found := client.VCard(t.Context(), "v").Val(), recall(t, client, source.Take(30)); n != 1800 || found < 0.95 {
		t.Errorf("%d elements, with a recall of %.2f", n, found)
	}
	if err := client.Restore(t.Context(), "checked", 0, client.Dump(t.Context(), "v").Val()).Err(); err != nil {
		t.Error(err)
	}
}

func TestAChangeWaitsForASearchWithoutItsShard(t *testing.T) {
	e := enginetest.New(t, vectorsetcmd.Commands())
	c, writer, searcher := e.Client(), e.Client(), e.Client()
	for i := range 300 {
		c.Do(fmt.Sprintf("VADD v VALUES 2 1 %d e%d", i, i))
	}
	var set *vectorset.Set
	e.System(engine.WholeKeyspace, func(c *engine.Call) {
		set = vectorset.Of(&c.OpenNamed(0, []byte("v"), 0).Cell)
		set.Hold() // as a long search does
	})
	var wg sync.WaitGroup
	defer wg.Wait()
	defer set.Release()
	wg.Go(func() { writer.Expect("VREM v e0", ":1") })
	for giveUp := time.Now().Add(time.Minute); set.Hold(); time.Sleep(time.Millisecond) {
		if set.Release(); time.Now().After(giveUp) {
			t.Fatal("the change does not take its turn")
		}
	}
	wg.Go(func() { searcher.Expect("VSIM v VALUES 2 1 0 COUNT 1 TRUTH", "*1 e1") })
	c.Expect("VCARD v; VSIM v VALUES 2 1 0 COUNT 1", ":300 *1 e0")
}
