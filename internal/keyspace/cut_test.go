package keyspace

import (
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const testDatabases = 3

// crowded are names in shard 0, so that its tables grow and shrink under a walk, and a few in shard 1.
var crowded = func() (names []string) {
	for i := 0; len(names) < 300; i++ {
		name := fmt.Sprint(i)
		if id := ShardOf(table.Hash([]byte(name))); id == 0 || id == 1 && len(names) < 20 {
			names = append(names, name)
		}
	}
	return names
}()

type dbKey struct {
	db   int
	name string
}

// A scene is a keyspace that is written as the engine would, with a model of its contents.
type scene struct {
	t        *rapid.T
	space    *Keyspace
	model    map[dbKey]string
	readings map[string]*reading
	writes   int
}

// A reading is a Cut, with what it should show and what it has shown.
type reading struct {
	*Cut
	want, got map[dbKey]string
}

func (s *scene) write(key dbKey, remove bool) {
	var cell value.Cell
	hash := table.Hash([]byte(key.name))
	s.space.Database(key.db)[ShardOf(hash)].Open(&cell, []byte(key.name), hash)
	for _, r := range s.readings {
		r.WillChange(key.db, &cell)
	}
	if remove {
		cell.Delete()
		delete(s.model, key)
		return
	}
	s.writes++
	s.model[key] = fmt.Sprint(s.writes)
	copy(cell.Put(value.String, 0, len(s.model[key])), s.model[key])
}

func (s *scene) writeRun(t *rapid.T) {
	db, remove := rapid.IntRange(0, testDatabases-1).Draw(t, "db"), rapid.IntRange(0, 2).Draw(t, "remove") == 0
	first := rapid.IntRange(0, len(crowded)-1).Draw(t, "first")
	for _, name := range crowded[first:rapid.IntRange(first, len(crowded)).Draw(t, "end")] {
		s.write(dbKey{db, name}, remove)
	}
}

func (s *scene) flush(t *rapid.T) {
	db := rapid.IntRange(0, testDatabases-1).Draw(t, "db")
	s.space.Flush(db, rapid.Bool().Draw(t, "in the background"))
	maps.DeleteFunc(s.model, func(key dbKey, _ string) bool { return key.db == db })
}

func (s *scene) swap(t *rapid.T) {
	other := rapid.IntRange(1, testDatabases-1).Draw(t, "db")
	s.space.Swap(0, other)
	swapped := map[dbKey]string{}
	for key, text := range s.model {
		switch key.db {
		case 0:
			key.db = other
		case other:
			key.db = 0
		}
		swapped[key] = text
	}
	s.model = swapped
}

// advance begins a Cut, or takes it a step further, or now and then finishes it.
func (s *scene) advance(kind string, wants func([]byte) bool) func(*rapid.T) {
	return func(t *rapid.T) {
		switch r := s.readings[kind]; {
		case r == nil:
			s.begin(kind, wants)
		case rapid.IntRange(0, 5).Draw(t, "finish") == 5:
			s.finish(kind)
		default:
			r.Step(ShardID(rapid.IntRange(0, 1).Draw(t, "shard")), rapid.IntRange(1, 100).Draw(t, "keys"))
		}
	}
}

func (s *scene) begin(kind string, wants func([]byte) bool) {
	r := &reading{want: maps.Clone(s.model), got: map[dbKey]string{}}
	maps.DeleteFunc(r.want, func(key dbKey, _ string) bool { return wants != nil && !wants([]byte(key.name)) })
	r.Cut = s.space.BeginCut(wants, func(id ShardID, db int, cell *value.Cell) {
		key := dbKey{db, string(cell.Name())}
		if _, again := r.got[key]; again || id != ShardOf(table.Hash(cell.Name())) {
			s.t.Fatalf("the cut of %s shows %v twice, or in the wrong shard", kind, key)
		}
		r.got[key] = string(cell.Packed())
	})
	s.readings[kind] = r
}

func (s *scene) finish(kind string) {
	r := s.readings[kind]
	for id := range Shards {
		for more := true; more; {
			more = r.Step(ShardID(id), 50)
		}
	}
	r.End()
	delete(s.readings, kind)
	if !maps.Equal(r.got, r.want) {
		s.t.Fatalf("the cut of %s shows %v, want %v", kind, r.got, r.want)
	}
}

func TestCutsShowEachKeyOnceAsItWas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		space, err := New(testDatabases, 1)
		if err != nil {
			t.Fatal(err)
		}
		defer space.Close()
		empty := settledBytes(space)
		s := &scene{t: t, space: space, model: map[dbKey]string{}, readings: map[string]*reading{}}
		t.Repeat(map[string]func(*rapid.T){
			"write": s.writeRun, "write more": s.writeRun, "flush": s.flush, "swap": s.swap,
			"all":  s.advance("all", nil),
			"some": s.advance("some", func(name []byte) bool { return name[len(name)-1]%2 == 0 }),
		})
		for kind := range s.readings {
			s.finish(kind)
		}
		for db := range testDatabases {
			space.Flush(db, false)
		}
		if left := settledBytes(space) - empty; left != 0 {
			t.Fatalf("%d bytes are left", left)
		}
	})
}

func settledBytes(k *Keyspace) int64 {
	k.Reclaimer.Wait()
	for id := range Shards {
		k.Shard(ShardID(id)).Heap.Settle()
	}
	return int64(k.Pool.Used())
}
