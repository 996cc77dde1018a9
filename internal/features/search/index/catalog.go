package index

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/json"
)

// maxKeysAtOnce is the size of a database that is walked on the spot, in a few milliseconds.
const maxKeysAtOnce = 8192

// A Catalog is the indexes of an engine. It observes the engine only while it has any.
// The methods that change it are for Exclusive commands.
type Catalog struct {
	// Flushing, if set, comes before the indexed database is flushed. The indexes that it leaves are emptied.
	Flushing func(*engine.Call)

	engine        *engine.Engine
	indexes       atomic.Pointer[roster]
	stopObserving func()
	awaited       func(*engine.Call) *Index
	// guarding says that the guard for builds is set.
	guarding                atomic.Bool
	indexerWake, mergerWake chan struct{}
}

// NewCatalog returns an empty Catalog. A client's command for which awaited returns an index waits until that is built.
func NewCatalog(e *engine.Engine, awaited func(*engine.Call) *Index) *Catalog {
	t := &Catalog{engine: e, awaited: awaited, indexerWake: make(chan struct{}, 1), mergerWake: make(chan struct{}, 1)}
	t.indexes.Store(new(roster))
	e.Go(t.keepIndexing)
	e.Go(t.keepMerging)
	return t
}

// All returns the indexes in the order of their names.
func (t *Catalog) All() []*Index { return t.indexes.Load().all }

func search(all []*Index, name string) (i int, found bool) {
	return slices.BinarySearchFunc(all, name, func(x *Index, name string) int { return strings.Compare(x.Name, name) })
}

// Find returns an index, or nil.
func (t *Catalog) Find(name []byte) *Index {
	all := t.All()
	if i, found := search(all, mem.String(name)); found {
		return all[i]
	}
	return nil
}

// Create adds an index, in place of any of that name, and starts to build it.
func (t *Catalog) Create(c *engine.Call, d *schema.Definition) error {
	s, err := newStore(t, d, !d.SkipInitialScan)
	if err != nil {
		return err
	}
	if !d.Language.HasStemmer() && !c.Settings.SearchWithoutStemmer {
		t.engine.Log.Warn("a search index has a language with no stemmer, so queries for words fail until search-without-stemmer is set", "language", d.Language)
	}
	keys := 0
	for id := range keyspace.Shards {
		if part := c.Part(DB, keyspace.ShardID(id)); part != nil {
			keys += part.Len()
		}
	}
	if keys <= maxKeysAtOnce {
		s.starved.Store(s.finishWalk(c) != nil)
	}
	t.replace(d.Name, &Index{Definition: d, store: s})
	return nil
}

// Redefine gives an index a definition that differs only in what queries use, such as aliases and synonyms.
func (t *Catalog) Redefine(x *Index, d *schema.Definition) {
	x.markDirty(0) // so that queries await the journal's record of it
	t.replace(x.Name, &Index{Definition: d, store: x.store})
}

// Drop removes an index.
func (t *Catalog) Drop(x *Index) { t.replace(x.Name, nil) }

// replace puts an index, or nil for none, in the place of a name.
func (t *Catalog) replace(name string, fresh *Index) {
	old := t.All()
	all := slices.Clone(old)
	i, found := search(old, name)
	if found {
		all = slices.Delete(all, i, i+1)
	}
	if fresh != nil {
		all = slices.Insert(all, i, fresh)
	}
	if found && fresh != nil {
		fresh.Uses.Store(old[i].Uses.Load())
		fresh.Dialects.Store(old[i].Dialects.Load())
	}
	t.indexes.Store(newRoster(all))
	if found && fresh != nil && fresh.store == old[i].store {
		return // Builds and background work go by the store.
	} else if found {
		old[i].drop()
	}
	if len(old) == 0 && len(all) > 0 {
		t.stopObserving = t.engine.Observe(&engine.Observer{
			Storing: t.storing, Arriving: t.arriving,
			Changing: t.keyChanging, Changed: t.keyChanged, Flushing: t.flushing, Swapping: t.swapping,
		})
	} else if len(old) > 0 && len(all) == 0 {
		t.stopObserving()
	}
	t.reviewBuilds()
	t.wakeIndexer()
	t.wakeMerger()
}

// reviewBuilds has queries wait for the indexes that are not ready, and for no others.
func (t *Catalog) reviewBuilds() {
	var guard engine.Guard
	if slices.ContainsFunc(t.All(), func(x *Index) bool { return !x.ready.Load() }) {
		guard = t.awaitBuild
	}
	t.guarding.Store(guard != nil)
	t.engine.SetGuard(engine.GuardIndexes, guard)
	t.engine.ResumePostponed()
}

func (t *Catalog) awaitBuild(c *engine.Call) error {
	if x := t.awaited(c); x != nil && c.CanBlock() && !x.ready.Load() && !x.starved.Load() {
		return engine.ErrDelayed
	}
	return nil
}

// storing estimates what the indexes take for a write. The arguments of one to a hash hold each field before its value.
func (t *Catalog) storing(c *engine.Call, requestBytes int) (bytes int) {
	// The check before each command bounds what this much text can become.
	const negligibleBytes = 2 << 10
	// How much of JSON is indexed shows only once it is stored. See reader.checkSize.
	const jsonGrowth = 4
	if requestBytes*len(t.All()) < negligibleBytes || c.DB != DB || len(c.Args) < 2 {
		return 0
	}
	t.indexes.Load().covering(c.Args[1], func(x *Index) {
		switch {
		case x.JSON && c.Command.Group == "json":
			bytes += jsonGrowth * requestBytes
		case !x.JSON && c.Command.Group == "hash":
			for i := 2; i+1 < len(c.Args); i++ {
				bytes += x.indexedBytes(c.Args[i], c.Args[i+1])
			}
		}
	})
	return bytes
}

func (l *layout) indexedBytes(name, text []byte) (bytes int) {
	for i := range l.fields {
		if f := &l.fields[i]; string(name) == f.Identifier {
			bytes += f.indexedBytes(text)
		}
	}
	return bytes
}

func (t *Catalog) arriving(k *engine.Key, cell *value.Cell) (bytes int) {
	t.indexes.Load().covering(k.Name(), func(x *Index) {
		if k.DB == DB && cell.Type() == x.keyType {
			bytes += x.documentBytes(cell)
		}
	})
	return bytes
}

func isDocument(t value.Type) bool { return t == value.Hash || t == json.Type }

func (t *Catalog) keyChanging(k *engine.Key) {
	if k.DB == DB && isDocument(k.Type()) {
		t.indexes.Load().covering(k.Name(), func(x *Index) { x.keyChanging(k) })
	}
}

func (t *Catalog) keyChanged(k *engine.Key, event engine.Event) {
	// These come along with the event of the change itself.
	const extra = config.EventNew | config.EventOverwritten | config.EventTypeChanged
	if k.DB == DB && event.Class&extra == 0 && (isDocument(k.Type()) || isDocument(k.WasType())) {
		t.indexes.Load().covering(k.Name(), func(x *Index) { x.keyChanged(k) })
	}
}

func (t *Catalog) flushing(c *engine.Call, db int) {
	if db != DB && db != engine.AllDatabases {
		return
	}
	if t.Flushing != nil {
		t.Flushing(c)
	}
	t.restart(true)
}

func (t *Catalog) swapping(_ *engine.Call, a, b int) {
	if a == DB || b == DB {
		t.restart(false)
	}
}

// restart empties every index, and builds it again unless the database is being flushed.
func (t *Catalog) restart(flushed bool) {
	for _, old := range t.All() {
		s, _ := newStore(t, old.Definition, !flushed) // The definition has been accepted before.
		s.unscanned = false
		t.replace(old.Name, &Index{Definition: old.Definition, store: s})
	}
}
