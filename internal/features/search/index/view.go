package index

import (
	"time"

	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// ErrTimeout ends a query that has used up its time.
var ErrTimeout = fault.Timeout.Errorf("Timeout limit was reached")

// A script may drop, alter or flush an index while queries run, as it does not wait for them at the gate.
var errDropped = fault.Generic.Errorf("The index was dropped or replaced while the query ran")

// Options are those of a View.
type Options struct {
	// Keys must be set if the view reads any. Writers then save what they change for it.
	Keys bool
	// Timeout does not count the indexing of earlier writes. Zero is none.
	Timeout time.Duration
	// MaxExpansions is the most terms that a prefix, suffix, infix, wildcard or fuzzy term stands for. Zero is 200.
	MaxExpansions int
	// Corpus, if set, is what scores go by in place of the index's own documents.
	Corpus *Corpus
}

// A Doc is a document in a View. They are in the order of their last writes.
type Doc uint32

func docOf(part int, low uint16) Doc { return Doc(part)<<16 | Doc(low) }

func (d Doc) part() int   { return int(d >> 16) }
func (d Doc) low() uint16 { return uint16(d) }

// A View is an index as it was at one moment. It belongs to one goroutine.
// Once it has an error, its methods return early with anything.
type View struct {
	*store
	*snapshot
	*scratch
	Definition *schema.Definition

	call    *engine.Call
	options Options
	now     int64
	began   int64 // in ticks
	checks  int
	err     error

	// nested says that the command owns every shard, so that no key changes.
	nested bool

	docs int
	// shown has the visible documents of each part, unless those are the live ones.
	shown []roaring.View
}

// Read gives work a View that has every acknowledged write, and no half of another's transaction or script.
// Nothing from it outlives the call. It is for commands that are Roaming, and returns any error of the View first.
func (x *Index) Read(c *engine.Call, options Options, work func(*View) error) error {
	if !x.ready.Load() {
		// The command cannot wait, as a script's cannot, or the build lacks memory.
		if err := x.finishWalkNow(c); err != nil {
			return err
		}
	}
	return x.read(c, options, work)
}

func (x *Index) finishWalkNow(c *engine.Call) error {
	if !x.use() {
		return errDropped
	}
	defer x.release()
	return x.finishWalk(c)
}

func (x *Index) read(c *engine.Call, options Options, work func(*View) error) error {
	if !x.use() {
		return errDropped
	}
	defer x.release()
	// A transaction or script is one step, so nobody may write between its query and its other commands.
	nested := c.MayReach()
	if nested {
		c.VisitAll(func(keyspace.ShardID) {})
	} else if options.Keys {
		x.keyReaders.Add(1)
		defer x.keyReaders.Add(-1)
	}
	b := x.cut(c, nested)
	if b == nil {
		return c.Refusal()
	}
	return c.RunQuery(func() error {
		x.await(b, c.TakeTurns)
		room := takeScratch()
		v := &room.view
		v.store, v.snapshot, v.scratch, v.Definition = x.store, x.openSnapshot(b), room, x.Definition
		defer v.close()
		v.call, v.options, v.nested, v.now, v.began = c, options, nested, c.Now, ticks.Now()
		c.Session.Reveal(v.position)
		v.hide()
		if err := work(v); v.err == nil {
			return err
		}
		return v.err
	})
}

func (v *View) close() {
	v.closeSnapshot(v.snapshot)
	v.putBack()
}

// Len is the number of documents.
func (v *View) Len() int { return v.docs }

// Err returns what has stopped the View, if anything.
func (v *View) Err() error { return v.err }

func (v *View) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// Check must be called every few microseconds of long work. It lets others run, and reports whether the work may go on.
func (v *View) Check() bool {
	const checksPerLook = 4 // Reading the clock takes as long as a small step of a query.
	if v.checks++; v.checks%checksPerLook == 0 {
		v.look()
	}
	return v.err == nil
}

func (v *View) look() {
	v.call.TakeTurns()
	if v.options.Timeout > 0 && ticks.Duration(ticks.Now()-v.began) > v.options.Timeout {
		v.fail(ErrTimeout)
	} else if v.dropped.Load() && !v.nested {
		v.fail(errDropped)
	} else if err := v.call.QueryStopped(v.began); err != nil {
		v.fail(err)
	}
}

// Reserve asks for memory to work in, and reports whether the work may go on.
func (v *View) Reserve(bytes int) bool {
	if v.err == nil {
		v.err = v.call.Reserve(bytes)
	}
	return v.err == nil
}
