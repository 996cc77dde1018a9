package search

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const (
	upkeepInterval = 100 * time.Millisecond
	// maxKeysAtOnce is the size of a database that is indexed on the spot, in a few milliseconds.
	maxKeysAtOnce = 8192
)

// A Catalog is the indexes of an engine. It observes the engine only while it has
// any. Its methods need the gate exclusively, but Find needs it only entered.
type Catalog struct {
	engine *engine.Engine
	// indexes are in the order of their names. The list is replaced, never changed.
	indexes       atomic.Pointer[[]*Index]
	stopObserving func()
	isQuery       func(*engine.Command) bool
	wake          chan struct{}
}

// NewCatalog returns an empty Catalog. The commands that isQuery accepts name an index
// in their first argument. When clients send them, they wait until that is built.
func NewCatalog(e *engine.Engine, isQuery func(*engine.Command) bool) *Catalog {
	t := &Catalog{engine: e, isQuery: isQuery, wake: make(chan struct{}, 1)}
	t.indexes.Store(new([]*Index))
	e.Go(t.keepUp)
	return t
}

// All returns the indexes in the order of their names.
func (t *Catalog) All() []*Index { return *t.indexes.Load() }

func (t *Catalog) search(name string) (i int, found bool) {
	return slices.BinarySearchFunc(t.All(), name, func(x *Index, name string) int { return strings.Compare(x.Name, name) })
}

// Find returns an index, or nil.
func (t *Catalog) Find(name []byte) *Index {
	if i, found := t.search(mem.String(name)); found {
		return t.All()[i]
	}
	return nil
}

// Create adds an index, in place of any of that name, and starts to build it.
func (t *Catalog) Create(c *engine.Call, d *Definition) {
	x, keys := newIndex(d, t.engine.Keyspace), 0
	for id := range keyspace.Shards {
		if part := c.Part(DB, keyspace.ShardID(id)); part != nil {
			keys += part.Len()
		}
	}
	if keys <= maxKeysAtOnce {
		x.starved = x.finishBuild(c) != nil
	}
	t.replace(d.Name, x)
}

// Drop removes an index.
func (t *Catalog) Drop(x *Index) { t.replace(x.Name) }

// replace puts one index or none in the place of a name.
func (t *Catalog) replace(name string, fresh ...*Index) {
	i, found := t.search(name)
	old, end := t.All(), i
	if found {
		t.engine.Keyspace.Reclaimer.Later(0, func(*mem.Heap) { old[i].free() })
		end++
	}
	t.indexes.Store(new(slices.Concat(old[:i], fresh, old[end:])))
	if len(old) == 0 {
		t.stopObserving = t.engine.Observe(&engine.Observer{
			Storing: t.storing, Arriving: t.arriving,
			Changing: t.keyChanging, Changed: t.keyChanged, Flushing: t.flushing, Swapping: t.swapping,
		})
	} else if len(t.All()) == 0 {
		t.stopObserving()
	}
	t.reviewBuilds()
}

// reviewBuilds has queries wait for the indexes that are not ready, and for no others.
func (t *Catalog) reviewBuilds() {
	var guard engine.Guard
	if slices.ContainsFunc(t.All(), func(x *Index) bool { return !x.ready }) {
		guard = t.awaitBuild
	}
	t.engine.SetGuard(engine.GuardIndexes, guard)
	t.engine.ResumePostponed()
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *Catalog) awaitBuild(c *engine.Call) error {
	if t.isQuery(c.Command) && c.CanBlock() {
		if x := t.Find(c.Args[1]); x != nil && !x.ready && !x.starved {
			return engine.ErrDelayed
		}
	}
	return nil
}

// Prepare readies an index for a command's queries. If it is not built yet, the command is one
// that cannot wait, such as a script's, or the build lacks memory. It tries to finish the build itself.
func (t *Catalog) Prepare(c *engine.Call, x *Index) error {
	if err := t.finishBuild(c, x); err != nil {
		return err
	}
	x.hideExpired(c.Now)
	x.Uses++
	return nil
}

func (t *Catalog) finishBuild(c *engine.Call, x *Index) error {
	if x.ready {
		return nil
	}
	if err := x.finishBuild(c); err != nil {
		return err
	}
	t.reviewBuilds()
	return nil
}

// storing estimates what the indexes take for a write to a hash, whose arguments hold each field before its value.
func (t *Catalog) storing(c *engine.Call, requestBytes int) (bytes int) {
	// The check before each command bounds what this much text can become.
	const negligibleBytes = 2 << 10
	if requestBytes*len(t.All()) < negligibleBytes || c.Command.Group != "hash" || c.DB != DB {
		return 0
	}
	for _, x := range t.All() {
		for f := 0; f < len(x.Fields) && x.covers(c.Args[1]); f++ {
			for i := 2; i+1 < len(c.Args); i++ {
				if string(c.Args[i]) == x.Fields[f].Identifier {
					bytes += x.Fields[f].indexedBytes(c.Args[i+1])
				}
			}
		}
	}
	return bytes
}

func (t *Catalog) arriving(k *engine.Key, cell *value.Cell) (bytes int) {
	if k.DB != DB || cell.Type() != value.Hash {
		return 0
	}
	for _, x := range t.All() {
		if x.covers(k.Name()) {
			bytes += x.documentBytes(cell)
		}
	}
	return bytes
}

func (t *Catalog) keyChanging(k *engine.Key) {
	for _, x := range t.All() {
		x.keyChanging(k)
	}
}

func (t *Catalog) keyChanged(k *engine.Key, event engine.Event) {
	// These come along with the event of the change itself.
	const extra = config.EventNew | config.EventOverwritten | config.EventTypeChanged
	if k.DB == DB && (k.Type() == value.Hash || k.WasType() == value.Hash) && event.Class&extra == 0 {
		for _, x := range t.All() {
			x.keyChanged(k)
		}
	}
}

func (t *Catalog) flushing(_ *engine.Call, db int) {
	if db == DB || db == engine.AllDatabases {
		t.restart(true)
	}
}

func (t *Catalog) swapping(_ *engine.Call, a, b int) {
	if a == DB || b == DB {
		t.restart(false)
	}
}

// restart empties every index, and builds it again unless the database is being flushed.
func (t *Catalog) restart(flushed bool) {
	for _, old := range t.All() {
		x := newIndex(old.Definition, old.space)
		x.ready, x.Flushed, x.Uses = flushed, flushed || old.Flushed, old.Uses
		t.replace(x.Name, x)
	}
}

// keepUp builds and tidies indexes in the background. It sleeps while there are none.
func (t *Catalog) keepUp(ctx context.Context) {
	for {
		var tick <-chan time.Time
		if len(t.All()) > 0 {
			tick = time.After(upkeepInterval)
		}
		select {
		case <-ctx.Done():
			return
		case <-t.wake:
		case <-tick:
		}
		for _, x := range t.All() {
			w := worker{t, x, pace.New(ctx)}
			if w.build(); x.needsUpkeep.Load() {
				w.tidy()
			}
		}
	}
}

// A worker works on an index in short steps.
type worker struct {
	catalog *Catalog
	index   *Index
	pacer   *pace.Pacer
}

// step reports false, and perhaps does no work, if the index is gone or the engine is stopping.
func (w worker) step(scope engine.Scope, work func(*engine.Call)) (current bool) {
	w.catalog.engine.System(scope, func(c *engine.Call) {
		if current = w.catalog.Find(mem.StringBytes(w.index.Name)) == w.index; current {
			work(c)
		}
	})
	return current && w.pacer.Step()
}

// build stops where memory runs out, to go on next time. Queries then fail rather than wait.
func (w worker) build() {
	x, id, ready := w.index, 0, false
	var err error
	visit := func(c *engine.Call) {
		if ready = x.ready; !ready {
			c.Visit(keyspace.ShardID(id), func() {
				var more bool
				if more, err = x.buildStep(c, keyspace.ShardID(id)); !more {
					id++
				}
			})
		}
	}
	for id < keyspace.Shards && err == nil {
		if !w.step(engine.BetweenScripts, visit) || ready {
			return
		}
	}
	w.step(engine.WholeKeyspace, func(c *engine.Call) {
		wasStarved := x.starved
		x.starved = err != nil || w.catalog.finishBuild(c, x) != nil
		if x.starved && !wasStarved {
			c.Engine.Log.Warn("there is no memory to finish building a search index")
			c.Engine.ResumePostponed()
		}
	})
}

func (w worker) tidy() {
	var quiet []locatedBlock
	ok := w.step(engine.WholeKeyspace, func(*engine.Call) { quiet = w.index.beginUpkeep() })
	for ok && len(quiet) > 0 {
		ok = w.step(engine.WholeKeyspace, func(*engine.Call) {
			if quiet[0].written || !w.index.settleOne(quiet[0]) {
				quiet = quiet[1:]
			}
		})
	}
}
