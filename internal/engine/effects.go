package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Journal takes the effects of commands. See package journal.
type Journal interface {
	Append(lane int, after uint64, db, endDB int, effects []byte) (position uint64)
	Wait(position uint64) error
	// Holds reports whether Wait would succeed at once.
	Holds(position uint64) bool
}

// AfterEverything, as the after of Journal.Append, orders a record after all others so far.
const AfterEverything = math.MaxUint64

// SetJournal says where effects go; nowhere if j is nil. Call it with the gate
// held exclusively. Positions must go on rising from one journal to the next.
func (e *Engine) SetJournal(j Journal) {
	if j == nil {
		e.journal.Store(nil)
	} else {
		e.journal.Store(&j)
	}
}

// AwaitJournal returns once replies that could reveal a position may leave.
func (e *Engine) AwaitJournal(position uint64) error {
	if j := e.journal.Load(); j != nil {
		return (*j).Wait(position)
	}
	return nil
}

// JournalHolds reports whether AwaitJournal would succeed at once.
func (e *Engine) JournalHolds(position uint64) bool {
	j := e.journal.Load()
	return j == nil || (*j).Holds(position)
}

// A Record collects the effects of one command, transaction or script, as RESP commands.
// Its methods add an argument to the latest effect. They do nothing on a nil Record.
type Record struct {
	buf       []byte // starts with multi, in case there are several effects
	sent      []byte // the only effect, if it is large and still lies in the client's input
	effects   int
	header    int // where the latest effect starts
	args      int // of the latest effect
	db, endDB int
	shards    []*keyspace.Shard // those whose data the command has seen
	later     keyspace.ShardSet // those after the first mayRepeatShards
}

const (
	multi = "*1\r\n$5\r\nMULTI\r\n"
	exec  = "*1\r\n$4\r\nEXEC\r\n"
	// shortHeader stands in for an effect's header until its arguments are counted.
	shortHeader = "*0\r\n"

	// A request of this size is not copied into the Record.
	largeRequestBytes = 4 << 10
	// A larger buffer is lent to others between commands.
	keptRecordBytes = 128 << 10
)

// Effect starts an effect that the journal gets instead of the command as it
// was sent. A command may have several. Give it its arguments before opening another key.
// It returns nil if there is no journal.
func (c *Call) Effect(name string) *Record {
	c.describedEffects = true
	return c.worker.effect(c.DB, name)
}

// NoEffect keeps the command itself from the journal, for when its changes need no effect or have others.
func (c *Call) NoEffect() { c.describedEffects = true }

// SideEffect starts an effect on the key that the journal gets besides the command's own.
func (k *Key) SideEffect(name string) *Record {
	return k.Call.worker.effect(k.DB, name).Bytes(k.Name())
}

func (w *worker) effect(db int, name string) *Record {
	if w.engine.journal.Load() == nil {
		return nil
	}
	r := &w.record
	r.next(db)
	r.header = len(r.buf)
	r.buf = append(r.buf, shortHeader...)
	return r.String(name)
}

// next ends the latest effect, if any, and makes way for one in db.
func (r *Record) next(db int) {
	if r.effects == 0 {
		r.buf, r.db, r.endDB = append(r.buf[:0], multi...), db, db
	} else {
		r.follow(db)
	}
	r.effects++
	r.args = 0
}

func (r *Record) follow(db int) {
	if r.sent != nil {
		r.buf, r.sent = bulk.Extend(r.buf, r.sent), nil
	}
	r.closeEffect()
	if len(r.buf) > keptRecordBytes {
		// The budget counts on a long record doubling. Append would grow it by a quarter, and leave four times its size as garbage.
		r.buf = bulk.Grow(r.buf, largeRequestBytes)
	}
	if db != r.endDB {
		r.buf, r.endDB = resp.AppendBulkInt(append(r.buf, "*2\r\n$6\r\nSELECT\r\n"...), int64(db)), db
	}
}

func (r *Record) closeEffect() {
	switch {
	case r.args == 0: // It came whole.
	case r.args < 10:
		r.buf[r.header+1] = '0' + byte(r.args)
	default:
		var header [number.MaxIntLen + 4]byte
		r.buf = slices.Replace(r.buf, r.header, r.header+len(shortHeader), resp.AppendHeader(header[:0], '*', r.args)...)
	}
}

func (w *worker) recordAsSent(c *Call) {
	if r := c.request; r.Strict && &c.Args[0] == &r.Args[0] {
		w.record.next(c.DB)
		text := w.window.batch.Input()[r.Start:r.End]
		if len(text) >= largeRequestBytes && w.record.effects == 1 && c.Origin == FromClient {
			w.record.sent = text
		} else {
			w.record.buf = bulk.Append(w.record.buf, text)
		}
		return
	}
	w.effect(c.DB, cmp.Or(c.Command.Parent, c.Command).Name).Bytes(c.Args[1:]...)
}

// Bytes adds arguments.
func (r *Record) Bytes(args ...[]byte) *Record {
	if r != nil {
		for _, arg := range args {
			r.buf = resp.AppendBulk(r.buf, arg)
		}
		r.args += len(args)
	}
	return r
}

// String adds an argument.
func (r *Record) String(arg string) *Record {
	if r != nil {
		r.buf = resp.AppendBulk(r.buf, arg)
		r.args++
	}
	return r
}

// Int adds an argument.
func (r *Record) Int(n int64) *Record {
	if r != nil {
		r.buf = resp.AppendBulkInt(r.buf, n)
		r.args++
	}
	return r
}

// involve notes that the command has seen a shard's data.
func (w *worker) involve(shard *keyspace.Shard) {
	if w.engine.journal.Load() != nil {
		w.record.involve(shard)
	}
}

func (r *Record) involve(shard *keyspace.Shard) {
	if len(r.shards) < mayRepeatShards || r.noteLater(shard.ID) {
		r.shards = append(r.shards, shard)
	}
}

// mayRepeatShards is how many shards a Record lists before it looks whether it has them.
const mayRepeatShards = 16

func (r *Record) noteLater(id keyspace.ShardID) (isNew bool) {
	if len(r.shards) == mayRepeatShards {
		r.later = keyspace.ShardSet{}
	}
	isNew = !r.later.Has(id)
	r.later.Add(id)
	return isNew
}

func (w *worker) hasUncommitted() bool {
	return len(w.record.shards)+w.record.effects > 0 || w.pushes.waiting() || w.listeners == inside
}

// commit appends the effects to the journal, after the given position, and then
// delivers the pushes. It returns the position that the command's reply could reveal.
func (w *worker) commit(position uint64) uint64 {
	r := &w.record
	for _, shard := range r.shards {
		position = max(position, shard.Position)
	}
	if r.effects > 0 {
		position = w.appendRecord(position)
		if r.sent != nil || cap(r.buf) > keptRecordBytes {
			r.dropLarge()
		}
	}
	r.shards = r.shards[:0]
	if w.pushes.waiting() {
		w.deliverPushes(position)
	}
	w.leaveListeners()
	return position
}

func (r *Record) dropLarge() {
	r.sent = nil
	if cap(r.buf) > keptRecordBytes {
		mem.Return(r.buf)
		r.buf = nil
	}
}

func (w *worker) appendRecord(after uint64) (position uint64) {
	r, j := &w.record, w.engine.journal.Load()
	r.closeEffect()
	effects := r.buf[len(multi):]
	if r.effects > 1 {
		r.buf = append(r.buf, exec...)
		effects = r.buf
	} else if r.sent != nil {
		effects = r.sent
	}
	if r.effects = 0; j == nil {
		return after
	}
	if w.ownsAll() {
		after = AfterEverything
	}
	position = (*j).Append(w.waiter.Lane, after, r.db, r.endDB, effects)
	for _, shard := range r.shards {
		shard.Position = position
	}
	return position
}
