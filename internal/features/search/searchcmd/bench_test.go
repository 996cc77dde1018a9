package searchcmd_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/base/vector/vectortest"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/server"
)

func startWithoutSockets(b *testing.B) enginetest.Client {
	settings, err := config.Parse([]string{"--save", "", "--appendonly", "no", "--dir", b.TempDir()})
	must(b, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	s, err := server.Start(server.Options{Config: settings, Listener: listener, Log: slog.New(slog.DiscardHandler)})
	must(b, err)
	c := enginetest.Client{Session: s.Engine.NewSession()}
	b.Cleanup(func() {
		c.Close()
		must(b, s.Close())
	})
	return c
}

func timeRequests(b *testing.B, c enginetest.Client, name string, requests [][]byte) {
	b.Run(name, func(b *testing.B) {
		c.Send(requests[0])
		for i := 0; b.Loop(); i++ {
			if reply := c.Send(requests[i%len(requests)]); reply[0] == '-' {
				b.Fatalf("%s", reply)
			}
		}
	})
}

// BenchmarkWithoutSockets times commands on a million records. Each # in them is a number below 50.
func BenchmarkWithoutSockets(b *testing.B) {
	const records, query = 1_000_000, "i @age:[20,29]@city:{c#}@sex:{s0}"
	c := startWithoutSockets(b)
	c.Do("FT.CREATE i SCHEMA age NUMERIC city TAG sex TAG plan TAG")
	for id := range records {
		c.Do(fmt.Sprintf("HSET r:%d age %d city c%d sex s%d plan p%d", id, 20+rand.IntN(60), rand.IntN(50), rand.IntN(2), rand.IntN(4)))
	}
	for _, row := range [][2]string{
		{"nothing", "FT.SEARCH i @city:{none}"},
		{"tags", "FT.SEARCH i @city:{c#}@sex:{s0} LIMIT 0 0"},
		{"count", "FT.SEARCH " + query + " LIMIT 0 0"},
		{"dense", "FT.SEARCH i @age:[20,29]@plan:{p0}@sex:{s0} LIMIT 0 0"},
		{"page", "FT.SEARCH " + query},
		{"sorted", "FT.SEARCH " + query + " SORTBY age"},
		{"facets", "FT.FACETS " + query + " FIELDS 4 age city sex plan"},
		{"wide-facets", "FT.FACETS i @sex:{s0} FIELDS 4 age city sex plan"},
		{"groups", "FT.AGGREGATE i @age:[20,29] GROUPBY 1 @city REDUCE AVG 1 @age"},
	} {
		var requests [50][]byte
		for i := range requests {
			requests[i] = enginetest.Requests(strings.ReplaceAll(row[1], "#", fmt.Sprint(i)))
		}
		timeRequests(b, c, row[0], requests[:])
	}
}

func BenchmarkNearest(b *testing.B) {
	const records, dim, clusters = 20_000, 128, 100
	c, source := startWithoutSockets(b), vectortest.NewSource(1, dim, clusters)
	next := func() string { return blobOf(vector.Float32, source.Next()...) }
	c.Do(fmt.Sprintf("FT.CREATE i SCHEMA p NUMERIC v VECTOR HNSW 6 TYPE FLOAT32 DIM %d DISTANCE_METRIC COSINE", dim))
	for id := range records {
		c.Send(resp.AppendCommand(nil, "HSET", fmt.Sprint(id), "p", fmt.Sprint(id%100), "v", next()))
	}
	for _, row := range [][2]string{{"all", "*"}, {"half", "@p:[0 49]"}, {"few", "@p:[0 0]"}} {
		var requests [500][]byte
		for i := range requests {
			requests[i] = resp.AppendCommand(nil, "FT.SEARCH", "i", row[1]+"=>[KNN 10 @v $q EF_RUNTIME 14]", "PARAMS", "2", "q", next(), "NOCONTENT", "DIALECT", "2")
		}
		timeRequests(b, c, row[0], requests[:])
	}
}

func BenchmarkIndexedWrite(b *testing.B) {
	const records, window = 300_000, 32
	c := startWithoutSockets(b)
	c.Do("FT.CREATE i PREFIX 1 r: SCHEMA age NUMERIC city TAG sex TAG plan TAG score NUMERIC")
	for id := range records {
		c.Do(fmt.Sprintf("HSET r:%d age %d city c%d sex s%d plan p%d score %d", id, 20+rand.IntN(60), rand.IntN(50), rand.IntN(2), rand.IntN(4), id))
	}
	requests := make([][]byte, records/window)
	for i := range records {
		at := i % len(requests)
		requests[at] = resp.AppendCommand(requests[at], "HSET", fmt.Sprint("r:", rand.IntN(records)), "city", fmt.Sprint("c", rand.IntN(50)))
	}
	timeRequests(b, c, "a window of one field each", requests)
}
