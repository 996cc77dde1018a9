package main

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

// A bench is a server whose first error is kept, and ends all further requests.
type bench struct {
	*rig.Server
	err error
}

type command = []string

func (b *bench) pipeline(commands ...command) []client.Value {
	var replies []client.Value
	if b.err == nil {
		replies, b.err = b.Pipeline(commands...)
	}
	if b.err != nil {
		return make([]client.Value, len(commands))
	}
	for _, reply := range replies {
		b.err = cmp.Or(b.err, reply.Err())
	}
	return replies
}

func (b *bench) do(args ...string) client.Value { return b.pipeline(args)[0] }

// each sends the commands for every record, 32 records to a write.
func (b *bench) each(commands func(id int) []command) {
	var batch []command
	for id := range *records {
		if batch = append(batch, commands(id)...); id%32 == 31 || id == *records-1 {
			b.pipeline(batch...)
			batch = batch[:0]
		}
	}
}

func numbered(prefix string, first, n, step int) (values []string) {
	for i := range n {
		values = append(values, prefix+strconv.Itoa(first+i*step))
	}
	return values
}

var (
	createIndex = strings.Fields("FT.CREATE customers PREFIX 1 customer: SCHEMA age NUMERIC city TAG sex TAG plan TAG channel TAG")
	cities      = numbered("city", 0, 50, 1)
	// An attribute's values are all equally common. By hand, there is a set for each decade of age.
	attributes = []struct {
		name         string
		values, sets []string
	}{
		{"age", numbered("", 20, 60, 1), numbered("", 20, 6, 10)},
		{"city", cities, nil},
		{"sex", []string{"female", "male"}, nil},
		{"plan", []string{"free", "basic", "plus", "business"}, nil},
		{"channel", numbered("channel", 0, 12, 1), nil},
	}
)

// fieldsOf returns the names and values of one version of a record.
func fieldsOf(id, version int) (pairs []string) {
	random := rand.NewPCG(uint64(id), uint64(version))
	for _, a := range attributes {
		pairs = append(pairs, a.name, a.values[random.Uint64()%uint64(len(a.values))])
	}
	return pairs
}

func hset(id int, pairs []string) []command {
	return []command{append(command{"HSET", "customer:" + strconv.Itoa(id)}, pairs...)}
}

func newRecord(id int) []command { return hset(id, fieldsOf(id, 0)) }

var writes = []struct {
	name     string
	commands func(id int) []command
}{
	{"a new record", newRecord},
	{"one field of a random record", func(id int) []command { return hset(rand.IntN(*records), fieldsOf(id, 1)[id%5*2:][:2]) }},
	{"all five of a random record", func(id int) []command { return hset(rand.IntN(*records), fieldsOf(id, 2)) }},
}

func addToSets(id int) (commands []command) {
	pairs := fieldsOf(id, 0)
	pairs[1] = pairs[1][:1] + "0"
	for pair := range slices.Chunk(pairs, 2) {
		commands = append(commands, command{"SADD", pair[0] + ":" + pair[1], strconv.Itoa(id)})
	}
	return commands
}

func queryFor(city string) string { return "@age:[20 29] @city:{" + city + "} @sex:{female}" }

func storeMatches(city string) command {
	return command{"SINTERSTORE", "matches", "age:20", "city:" + city, "sex:female"}
}

// The two ways to ask a question, which may be about a city, return the same number.
type question struct {
	name            string
	byIndex, bySets func(b *bench, city string) int64
}

// counting is the question of how many records match. A # stands for the city.
func counting(name, query, sets string) question {
	return question{"count by " + name, func(b *bench, city string) int64 {
		return b.do("FT.SEARCH", "customers", strings.ReplaceAll(query, "#", city), "LIMIT", "0", "0").At(0).Int
	}, func(b *bench, city string) int64 {
		return b.do(strings.Fields("SINTERCARD 3 " + strings.ReplaceAll(sets, "#", city))...).Int
	}}
}

var questions = []question{
	counting("age, plan and sex", "@age:[20 29] @plan:{plus} @sex:{female}", "age:20 plan:plus sex:female"),
	counting("city, plan and sex", "@city:{#} @plan:{plus} @sex:{female}", "city:# plan:plus sex:female"),
	counting("age, city and sex", queryFor("#"), "age:20 city:# sex:female"),
	{
		"first page and total",
		func(b *bench, city string) int64 { return b.do("FT.SEARCH", "customers", queryFor(city)).At(0).Int },
		func(b *bench, city string) int64 { return pageBySets(b, city, command{"SRANDMEMBER", "matches", "10"}) },
	}, {
		"first page by age",
		func(b *bench, city string) int64 {
			return b.do("FT.SEARCH", "customers", queryFor(city), "SORTBY", "age").At(0).Int
		},
		func(b *bench, city string) int64 {
			return pageBySets(b, city, strings.Fields("SORT matches BY customer:*->age LIMIT 0 10"))
		},
	}, {
		"sidebar of five fields", sidebarByIndex, sidebarBySets,
	},
}

func pageBySets(b *bench, city string, pick command) int64 {
	replies := b.pipeline(storeMatches(city), pick)
	var fetches []command
	for _, id := range replies[1].Strings() {
		fetches = append(fetches, command{"HGETALL", "customer:" + id})
	}
	b.pipeline(fetches...)
	return replies[0].Int
}

func sidebarByIndex(b *bench, city string) (sum int64) {
	facets := b.do("FT.FACETS", "customers", queryFor(city), "FIELDS", "5", "age", "city", "sex", "plan", "channel").Get("facets")
	for _, a := range attributes {
		for _, count := range facets.Get(a.name).Elems {
			sum += count.Int
		}
	}
	return sum
}

func sidebarBySets(b *bench, city string) (sum int64) {
	commands := []command{storeMatches(city)}
	for _, a := range attributes {
		if a.sets == nil {
			a.sets = a.values
		}
		for _, value := range a.sets {
			commands = append(commands, command{"SINTERCARD", "2", "matches", a.name + ":" + value})
		}
	}
	for _, count := range b.pipeline(commands...)[1:] {
		sum += count.Int
	}
	return sum
}
