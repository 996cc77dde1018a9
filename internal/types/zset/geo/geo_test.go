package geo

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/testpeer"
)

type place struct {
	name  string
	score float64
}

// randomPoint favours the limits of the map, and a few clusters of every size.
func randomPoint(r *rand.Rand) Point {
	spread := math.Pow(10, 2.5-6*r.Float64())
	coordinate := func(limit float64) float64 {
		return max(-limit, min(limit, limit*float64(r.IntN(5)-2)/2+r.NormFloat64()*spread))
	}
	return Point{coordinate(MaxLongitude), coordinate(MaxLatitude)}
}

// search lists names and distances as GEOSEARCH WITHDIST does.
func search(places []place, area Area) (found []string) {
	for _, r := range area.Ranges(new([MaxRanges]Range)) {
		for _, p := range places {
			if p.score < r.Min || p.score >= r.Max {
				continue
			}
			if at := FromScore(p.score); area.Contains(at) {
				found = append(found, fmt.Sprintf("[%s %s]", p.name, AppendDistance(nil, Distance(area.centre, at))))
			}
		}
	}
	return found
}

func TestMatchesRedis(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: testpeer.Redis.Start(t).Addr})
	defer func() { _ = client.Close() }()
	expect := func(got any, args ...any) {
		t.Helper()
		if want, err := client.Do(t.Context(), args...).Result(); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%v:\n got %v\nwant %v, %v", args, got, want, err)
		}
	}
	r := rand.New(rand.NewPCG(1, 1))
	var places []place
	for i := range 600 {
		p, name := randomPoint(r), fmt.Sprintf("p%03d", i)
		stored := FromScore(p.Score())
		places = append(places, place{name, p.Score()})
		expect(1, "GEOADD", "k", p.Longitude, p.Latitude, name)
		expect(p.Score(), "ZSCORE", "k", name)
		expect([][]float64{{stored.Longitude, stored.Latitude}}, "GEOPOS", "k", name)
		expect([]string{string(stored.AppendHash(nil))}, "GEOHASH", "k", name)
	}
	for _, score := range []float64{-1, -1e30, 0.5, 1e19, 1e30, math.Inf(1)} {
		p := FromScore(score)
		expect(1, "ZADD", "odd", score, fmt.Sprint(score))
		expect([][]float64{{p.Longitude, p.Latitude}}, "GEOPOS", "odd", fmt.Sprint(score))
	}
	compareStoredDistances(t, client, places)
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.score, b.score) })
	for range 1000 {
		c, width := randomPoint(r), math.Pow(10, 7.7*r.Float64())
		height := width * 3 * r.Float64()
		from := []any{"GEOSEARCH", "k", "WITHDIST", "FROMLONLAT", c.Longitude, c.Latitude}
		expect(search(places, Circle(c, width)), append(from, "BYRADIUS", width, "m")...)
		expect(search(places, Box(c, width, height)), append(from, "BYBOX", width, height, "m")...)
	}
}

// The C library does not round every sine correctly, so a few distances may differ in their last bits.
func compareStoredDistances(t *testing.T, client *redis.Client, places []place) {
	compared, inexact := 0, 0
	for _, from := range places[:20] {
		client.Do(t.Context(), "GEOSEARCHSTORE", "d", "k", "FROMMEMBER", from.name, "BYRADIUS", 30000, "km", "STOREDIST")
		for _, z := range client.ZRangeWithScores(t.Context(), "d", 0, -1).Val() {
			to := places[slices.IndexFunc(places, func(p place) bool { return p.name == z.Member })]
			if compared++; Distance(FromScore(from.score), FromScore(to.score))/1000 != z.Score {
				inexact++
			}
		}
	}
	t.Logf("%d of %d distances differ", inexact, compared)
	if inexact >= compared/100 {
		t.Fail()
	}
}
