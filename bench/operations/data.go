package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

// A dataSet is the same on every server.
type dataSet struct {
	name, title string // The title takes the number of items.
	unscaled    int    // items
	command     func(r *rand.Rand, i int) []string
	index       []string // FT.CREATE's arguments after the name, if the items are documents
	moves       bool     // It is measured in a cluster too.
}

const (
	indexName  = "docs"
	dimensions = 96
)

var dataSets = []dataSet{
	{name: "keys", title: "%d small strings", unscaled: 1_000_000, moves: true, command: func(r *rand.Rand, i int) []string {
		return []string{"SET", "key:" + strconv.Itoa(i), hex(r) + hex(r)}
	}},
	{name: "mixed", title: "%d writes of the core types", unscaled: 300_000, moves: true, command: coreType},
	{name: "json", title: "%d JSON documents", unscaled: 100_000, command: func(r *rand.Rand, i int) []string {
		return []string{"JSON.SET", "doc:" + strconv.Itoa(i), "$", document(r, i)}
	}},
	{name: "series", title: "%d times 20 samples of time series", unscaled: 150_000, command: samples},
	{name: "vectors", title: "A vector set of %d", unscaled: 10_000, command: func(r *rand.Rand, i int) []string {
		return []string{"VADD", "looks", "FP32", vector(r), "item:" + strconv.Itoa(i), "SETATTR", fmt.Sprintf(`{"year":%d}`, 1950+r.IntN(70))}
	}},
	{
		name: "text-index", title: "%d hashes with an index of text, tags and numbers", unscaled: 30_000,
		index: strings.Fields("SCHEMA title TEXT body TEXT colour TAG price NUMERIC"),
		command: func(r *rand.Rand, i int) []string {
			return []string{"HSET", "doc:" + strconv.Itoa(i), "title", prose(r, 5), "body", prose(r, 40), "colour", word(r.IntN(50)), "price", strconv.Itoa(r.IntN(10_000))}
		},
	},
	{
		name: "json-index", title: "%d JSON documents with such an index", unscaled: 30_000,
		index: strings.Fields("ON JSON SCHEMA $.name AS name TEXT $.tags[*] AS tag TAG $.price AS price NUMERIC"),
		command: func(r *rand.Rand, i int) []string {
			return []string{"JSON.SET", "doc:" + strconv.Itoa(i), "$", document(r, i)}
		},
	},
	{
		name: "vector-index", title: "%d hashes with an HNSW index", unscaled: 5_000,
		index: strings.Fields(fmt.Sprint("SCHEMA look VECTOR HNSW 6 TYPE FLOAT32 DISTANCE_METRIC COSINE DIM ", dimensions)),
		command: func(r *rand.Rand, i int) []string {
			return []string{"HSET", "doc:" + strconv.Itoa(i), "look", vector(r)}
		},
	},
}

func (d dataSet) items() int { return max(int(float64(d.unscaled)**scale), 1) }

func (d dataSet) createIndex() []string { return append([]string{"FT.CREATE", indexName}, d.index...) }

// isKnownTo reports whether a server has the commands that the data needs.
func (d dataSet) isKnownTo(s *rig.Server) (bool, error) {
	request := []string{"COMMAND", "INFO", d.command(rand.New(rand.NewPCG(0, 0)), d.items())[0]}
	if d.index != nil {
		request = append(request, "FT.CREATE")
	}
	reply, err := s.Do(request...)
	for _, command := range reply.Elems {
		if len(command.Elems) == 0 {
			return false, err
		}
	}
	return true, err
}

func (d dataSet) fill(s *rig.Server) error {
	const depth = 512
	r, items := rand.New(rand.NewPCG(1, 2)), d.items()
	return s.Write(depth, func(conn *client.Conn, i int) bool {
		if i < items {
			conn.Send(d.command(r, i)...)
		}
		return i < items
	})
}

// coreType makes small keys of each type, and adds to a few large ones.
func coreType(r *rand.Rand, i int) []string {
	id, large := strconv.Itoa(i), strconv.Itoa(r.IntN(8))
	with := func(command []string, groups int, group func() []string) []string {
		for range groups {
			command = append(command, group()...)
		}
		return command
	}
	member := func() []string { return []string{"user:" + strconv.Itoa(r.IntN(1e7))} }
	scored := func() []string { return append([]string{strconv.Itoa(r.IntN(1e6))}, member()...) }
	switch i % 10 {
	case 0:
		return []string{"SET", "session:" + id, prose(r, 40), "EX", "86400"}
	case 1:
		return []string{"HSET", "user:" + id, "name", prose(r, 2), "email", hex(r) + "@example.com", "visits", strconv.Itoa(r.IntN(1000)), "about", prose(r, 6)}
	case 2:
		return with([]string{"RPUSH", "feed:" + id}, 10, func() []string { return []string{hex(r)} })
	case 3:
		return with([]string{"SADD", "friends:" + id}, 10, member)
	case 4:
		return with([]string{"ZADD", "recent:" + id}, 10, scored)
	case 5:
		return []string{"XADD", "events:" + large, "*", "kind", word(r.IntN(10)), "user", id}
	case 6:
		return with([]string{"ZADD", "board:" + large}, 5, scored)
	case 7:
		return with([]string{"SADD", "online:" + large}, 5, member)
	case 8:
		return with([]string{"HSET", "names:" + large}, 5, func() []string { return append(member(), hex(r)) })
	}
	return with([]string{"RPUSH", "jobs:" + large}, 5, func() []string { return []string{prose(r, 5)} })
}

func document(r *rand.Rand, i int) string {
	return fmt.Sprintf(`{"id":%d,"name":%q,"price":%d.%02d,"tags":[%q,%q],"stock":{"north":%d,"south":%d},"about":%q,"active":true}`,
		i, prose(r, 4), r.IntN(900), r.IntN(100), word(r.IntN(50)), word(r.IntN(500)), r.IntN(100), r.IntN(100), prose(r, 12))
}

// samples creates a series with every hundredth item, and adds to it with the others.
func samples(r *rand.Rand, i int) []string {
	const perCommand, commandsPerSeries = 20, 100
	key, turn := "sensor:"+strconv.Itoa(i/commandsPerSeries), i%commandsPerSeries
	if turn == 0 {
		return []string{"TS.CREATE", key, "LABELS", "kind", word(r.IntN(10)), "room", word(r.IntN(500))}
	}
	command := []string{"TS.MADD"}
	for k := range perCommand {
		command = append(command, key, strconv.Itoa(1_800_000_000_000+(turn*perCommand+k)*1000), strconv.FormatFloat(20+float64(r.IntN(50))/10, 'f', 1, 64))
	}
	return command
}

// vector lies near one of a few centres, as embeddings do.
func vector(r *rand.Rand) string {
	centre := rand.New(rand.NewPCG(r.Uint64N(50), 0))
	var blob []byte
	for range dimensions {
		blob = binary.LittleEndian.AppendUint32(blob, math.Float32bits(float32(centre.NormFloat64()+r.NormFloat64()/2)))
	}
	return string(blob)
}

func hex(r *rand.Rand) string { return strconv.FormatUint(r.Uint64()|1<<63, 16) }

// prose has words of which the n-th is as common as 1/n, as in a language.
func prose(r *rand.Rand, length int) string {
	const vocabulary = 50_000
	words := make([]string, length)
	for i := range words {
		words[i] = word(int(math.Pow(vocabulary, r.Float64())))
	}
	return strings.Join(words, " ")
}

func word(n int) string {
	const consonants, vowels = "bdfgklmnprstvz", "aeiou"
	var letters []byte
	for n += len(consonants) * len(vowels); n > 0; n /= len(consonants) * len(vowels) {
		letters = append(letters, consonants[n%len(consonants)], vowels[n/len(consonants)%len(vowels)])
	}
	return string(letters)
}
