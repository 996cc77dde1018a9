package searchcmd_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/base/vector/vectortest"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

var vectorTypes = []string{"FLOAT32", "FLOAT64", "FLOAT16", "BFLOAT16", "INT8", "UINT8"} // in the order of vector.Element

func blobOf[T float32 | float64](element vector.Element, components ...T) string {
	var blob []byte
	for _, component := range components {
		blob, _ = element.Append(blob, float64(component))
	}
	return string(blob)
}

// replayVectors is replay, with each word such as <1,2.5> standing for a blob of float32s. In replies ´ is any quote.
func (c *conn) replayVectors(transcript string) {
	c.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(strings.ReplaceAll(transcript, "'", "`"))) {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		args := split(command)
		for i, arg := range args {
			if list, is := strings.CutPrefix(arg, "<"); is {
				args[i] = ""
				for text := range strings.SplitSeq(strings.TrimSuffix(list, ">"), ",") {
					component, err := strconv.ParseFloat(text, 64)
					must(c.t, err)
					args[i] += blobOf(vector.Float32, component)
				}
			}
		}
		got, _, _ := strings.Cut(show(c.send(args)[0]), " execution_time")
		if got = strings.NewReplacer("'", "´", "`", "´").Replace(got); got != want {
			c.t.Errorf("%s\n got %s\nwant %s", command, got, want)
		}
	}
}

func TestVectorFields(t *testing.T) {
	n := start(t, t.TempDir())
	const reads = `
		FT.SEARCH i '*=>[KNN 2 @v $q SEARCH_WINDOW_SIZE 20 AS d]' PARAMS 2 q <0,0> SORTBY d RETURN 1 d DIALECT 2 => [2 a [d 1] c [d 9]]
		FT.SEARCH i '@g:{x}=>[KNN 2 @v $q AS d]' PARAMS 2 q <0,0> SORTBY d RETURN 1 d DIALECT 2 => [2 a [d 1] b [d 25]]
		FT.SEARCH i '@v:[VECTOR_RANGE 9 $q] -@g:{x}' PARAMS 2 q <0,0> NOCONTENT DIALECT 2 => [1 c]
		FT.SEARCH j '*=>[KNN 2 @v $q AS d]' PARAMS 2 q <0> SORTBY d RETURN 1 d DIALECT 2 => [2 m [d 1] n [d 16]]`
	n.replayVectors(`
		FT.CREATE i SCHEMA g TAG v VECTOR SVS-VAMANA 8 TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2 COMPRESSION LVQ8 => OK
		FT.CREATE j ON JSON SCHEMA $.parts[*].v AS v VECTOR HNSW 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2 => OK
		HSET a v <1,0> g y => 2
		HSET b v <0,1> g x => 2
		HSET c v <0,3> => 1
		HSET nan v <nan,0> g x => 2
		HSET short v <0> g x => 2
		FT.SEARCH i * NOCONTENT => [3 a b c]
		HSET a g x => 0
		HSET b v <3,4> => 0
		JSON.SET m $ {"parts":[{"v":[2]},{"v":[-1]},{"v":[3]}]} => OK
		JSON.SET n $ {"parts":[{"v":[4]},{"v":null}]} => OK
		JSON.SET long $ {"parts":[{"v":[0,0]}]} => OK
		JSON.SET huge $ {"parts":[{"v":[1e300]}]} => OK
		FT.SEARCH i '*=>[KNN 2 @v $q]' PARAMS 2 q <0> DIALECT 2 => SEARCH_QUERY_BAD Error parsing vector similarity query: query vector blob size (4) does not match index´s expected size (8).
		FT.SEARCH i '*=>[KNN 2 @v $q]' PARAMS 2 q <0,inf> DIALECT 2 => SEARCH_QUERY_BAD Error parsing vector similarity query: the vector holds NaN or infinity, or is too long to measure
		FT.SEARCH i '*=>[KNN 2 @v $q EF_RUNTIME 5]' PARAMS 2 q <0,0> DIALECT 2 => SEARCH_OPTION_INVALID Invalid option (Error parsing vector similarity parameters)
		FT.SEARCH i '*=>[KNN 2 @v $q AS g]' PARAMS 2 q <0,0> DIALECT 2 => SEARCH_INDEX_EXISTS Property ´g´ already exists in schema` + reads)
	n.restart()
	n.replayVectors(reads)
}

func TestNearestBesideWrites(t *testing.T) {
	n, source := start(t, ""), vectortest.NewSource(1, 32, 10)
	empty := n.usedMemory()
	n.do("FT.CREATE i SCHEMA n NUMERIC v VECTOR HNSW 8 TYPE FLOAT32 DIM 32 DISTANCE_METRIC COSINE EF_CONSTRUCTION 50")
	nearest := func(c *conn, query []float32, filter, option string) (keys []string) {
		text := filter + "=>[KNN 10 @v $q " + option + "]"
		reply := c.send([]string{"FT.SEARCH", "i", text, "PARAMS", "2", "q", blobOf(vector.Float32, query...), "NOCONTENT", "DIALECT", "2"})[0]
		return strings.Fields(strings.Trim(show(reply), "[]"))[1:]
	}
	// A scan must find every write at once. A walk of the graph may miss a point of a tiny cluster.
	var missed atomic.Int32
	var wg sync.WaitGroup
	for writer := range 3 {
		c, points := dial(t, n.server.Addr()), source.Take(1200)
		wg.Go(func() {
			for i, point := range points {
				key := fmt.Sprint(writer, ":", i%800)
				c.send([]string{"HSET", key, "v", blobOf(vector.Float32, point...), "n", "0"}, []string{"HSET", key, "n", strconv.Itoa(i % 100)})
				if i%10 != 0 {
					continue
				}
				if !slices.Contains(nearest(c, point, "*", "EF_RUNTIME 100"), key) {
					missed.Add(1)
				}
				if !slices.Contains(nearest(c, point, "@n:[0 99]", "HYBRID_POLICY ADHOC_BF"), key) {
					t.Errorf("a scan does not find %s by its own vector", key)
				}
			}
		})
	}
	if wg.Wait(); missed.Load() > 3 {
		t.Errorf("%d of 360 walks do not find a document by its own vector", missed.Load())
	}
	for _, filter := range []string{"@n:[0 99]", "@n:[0 49]", "@n:[7 7]"} {
		found := 0
		for _, query := range source.Take(20) {
			truth := nearest(n.conn, query, filter, "HYBRID_POLICY ADHOC_BF")
			found += len(slices.DeleteFunc(nearest(n.conn, query, filter, "EF_RUNTIME 100"), func(key string) bool { return !slices.Contains(truth, key) }))
		}
		if found < 190 {
			t.Errorf("with %s, %d of the 200 nearest are found", filter, found)
		}
	}
	n.do("FLUSHALL")
	eventually(t, "the memory is free", func() bool { return n.usedMemory() < empty+200<<10 })
}

// alike allows for the last digits of distances.
func alike(a, b client.Value) bool {
	x, errX := strconv.ParseFloat(a.Text, 64)
	y, errY := strconv.ParseFloat(b.Text, 64)
	if errX == nil && errY == nil {
		return math.Abs(x-y) <= 1e-5*(1+math.Abs(x))
	}
	return a.Kind == b.Kind && (a.Text == b.Text || a.Err() != nil) && slices.EqualFunc(a.Elems, b.Elems, alike)
}

// A vectorScenario has a field of six components.
type vectorScenario struct {
	scenario
	element vector.Element
	multi   bool
}

func (s vectorScenario) point() (components []float64) {
	for range 6 {
		if component := float64(s.IntN(250) - 125); s.element == vector.Uint8 {
			components = append(components, component+125)
		} else {
			components = append(components, component)
		}
	}
	return components
}

func (s vectorScenario) array() string { return strings.ReplaceAll(fmt.Sprint(s.point()), " ", ",") }

func (s vectorScenario) write() []string {
	key, n, text := fmt.Sprint("d:", s.IntN(40)), strconv.Itoa(s.IntN(10)), s.pick("red blue red·fox")
	switch roll := s.IntN(10); {
	case roll == 0:
		return []string{"DEL", key}
	case s.json:
		v := s.pick(strings.Repeat(s.array()+" ", 9) + "null [1] [" + s.array() + "]")
		if s.multi {
			v = "[" + v + s.pick("∅ ,null ,"+s.array()+","+s.array()) + "]"
		}
		return []string{"JSON.SET", key, "$", fmt.Sprintf(`{"n":%s,"t":%q,"v":%s}`, n, text, v)}
	case roll == 1:
		return []string{"HSET", key, "n", n}
	}
	return []string{"HSET", key, "n", n, "t", text, "v", blobOf(s.element, s.point()...)}
}

func (s vectorScenario) search(radius string) []string {
	within := "@v:[VECTOR_RANGE " + radius + " $q]"
	text := s.pick("* * (@n:[0·4]) (red) (-fox)") + "=>[KNN " + s.pick("0 1 5 50") + " @v $q" +
		s.pick("∅ ∅ ∅ ∅ ∅ ∅ ·EF_RUNTIME·199 ·HYBRID_POLICY·ADHOC_BF ·BATCH_SIZE·5 ·EPSILON·1") + " AS d]"
	if s.IntN(3) == 0 {
		text = s.pick("∅ red· @n:[0·4]·|·") + within + "=>{$YIELD_DISTANCE_AS:d}"
	}
	options := s.pick("SORTBY·d·RETURN·1·d SORTBY·d·DESC·RETURN·2·n·d·LIMIT·1·3 RETURN·1·d·LIMIT·0·50 NOCONTENT·WITHSCORES·SCORER·DISMAX NOCONTENT·LIMIT·0·50 SORTBY·d·WITHSORTKEYS·NOCONTENT·LIMIT·0·0")
	return slices.Concat([]string{"FT.SEARCH", "i", text, "PARAMS", "2", "q", blobOf(s.element, s.point()...), "DIALECT", "2"}, strings.Fields(options))
}

func TestSameNearestAsRediSearch(t *testing.T) {
	peer, _ := searchPeer(t)
	n := start(t, "")
	for seed := range uint64(72) {
		s := vectorScenario{scenario{Rand: rand.New(rand.NewPCG(seed, 0)), json: seed/18%2 == 1}, vector.Element(seed % 6), seed >= 54}
		metric, radius := []string{"L2", "IP", "COSINE"}[seed/6%3], []string{"30000", "2000", "0.3"}[seed/6%3]
		if metric == "COSINE" && s.element > vector.Float64 {
			continue // Redis rounds halves again once they are normalized, and 8.0 crashes on bytes.
		}
		create := "FT.CREATE i SCHEMA n NUMERIC t TEXT v"
		if s.json {
			create = "FT.CREATE i ON JSON SCHEMA $.n AS n NUMERIC $.t AS t TEXT $.v" + map[bool]string{true: "[*]"}[s.multi] + " AS v"
		}
		create += " VECTOR " + s.pick("FLAT·6 HNSW·10·EPSILON·1000·EF_RUNTIME·200") + " DIM 6 TYPE " + vectorTypes[s.element] + " DISTANCE_METRIC " + metric
		commands := [][]string{split("FLUSHALL"), split(create)}
		for i := range 150 {
			if i < 50 || s.IntN(5) == 0 {
				commands = append(commands, s.write())
			} else {
				commands = append(commands, s.search(radius))
			}
		}
		want, got := peer.send(commands...), n.send(commands...)
		for i := range commands {
			if !alike(got[i], want[i]) {
				t.Errorf("%s\n%q\n got %.300s\nwant %.300s", create, commands[i], show(got[i]), show(want[i]))
				break
			}
		}
	}
}
