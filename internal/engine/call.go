package engine

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Call is one run of a command. It is valid until its handler returns.
type Call struct {
	Engine         *Engine
	Session        *Session
	Command        *Command
	arguments.List // Args, Now, and the methods that parse them
	Reply          *resp.Writer
	Settings       *config.Settings
	DB             int
	Flags          Flags
	Origin         Origin

	changed, describedEffects, blocked, replyKept, lastTry bool

	worker   *worker
	request  *request
	firstKey int // the worker's keys from here on are this call's

	charges charges
	refused error // by a Visit

	script scriptRun
}

// An Origin says how a command came to run.
type Origin uint8

// The origins.
const (
	FromClient Origin = iota
	FromTransaction
	FromScript
	// FromWake is a blocked command that runs again, on the goroutine of whoever changed its key.
	FromWake
	FromSystem
)

func (w *worker) push(s *Session, origin Origin, r *request, reply *resp.Writer) *Call {
	if w.depth == len(w.frames) {
		w.frames = append(w.frames, &Call{Engine: w.engine, worker: w})
	}
	c := w.frames[w.depth]
	w.depth++
	c.Session, c.Reply, c.Settings, c.Now, c.DB, c.Origin, c.firstKey = s, reply, w.settings, w.now, s.DB, origin, w.open
	c.begin(r)
	return c
}

func (c *Call) begin(r *request) {
	c.Command, c.Args, c.request, c.Flags = r.command, r.Args, r, 0
	if r.command != nil {
		c.Flags = r.command.Flags
	}
	c.changed, c.describedEffects, c.blocked, c.replyKept, c.lastTry = false, false, false, false, false
}

func (w *worker) pop() {
	w.depth--
	c := w.frames[w.depth]
	w.open = c.firstKey
	c.charges.end()
}

// KeyIndexes returns the indexes of the command's keys in Args.
func (c *Call) KeyIndexes() []int { return c.request.keys }

// RequestBytes is the length of the request.
func (c *Call) RequestBytes() int { return c.request.size() }

// Lane is a number that other cores seldom have at the same time, for spreading out what all of them write.
func (c *Call) Lane() int { return c.worker.waiter.Lane }

// Caller returns the command that runs this one, such as EXEC or EVAL, or nil.
func (c *Call) Caller() *Call {
	for i, frame := range c.worker.frames[1:c.worker.depth] {
		if frame == c {
			return c.worker.frames[i]
		}
	}
	return nil
}

// Select chooses the database for what follows: in the script, if the command came from one, or else in the session.
func (c *Call) Select(db int) {
	if c.DB = db; c.Origin == FromScript {
		c.Caller().DB = db
	} else {
		c.Session.DB = db
	}
}

func (w *worker) runNested(s *Session, origin Origin, db int, r *request, waived Flags, reply *resp.Writer) (admitted bool, err error) {
	c := w.push(s, origin, r, reply)
	c.DB = db
	if r.command.FlagsFor != nil {
		c.Flags = r.command.FlagsFor(c)
	}
	c.Flags &^= waived
	err = c.askGuards()
	if err == nil && origin == FromScript {
		err = w.lockForScript(c)
	}
	if err == nil && c.Flags.Has(Write) && origin != FromWake {
		err = c.checkNested()
	}
	if admitted = err == nil; admitted {
		err = w.run(c)
	} else {
		w.countRejection(c.Command)
	}
	if err != nil {
		w.countError(err)
	}
	w.pop()
	return admitted, err
}

// Access interprets the access bits of keys under the current eviction policy.
func (c *Call) Access() *keyspace.AccessClock { return &c.worker.access }

// AllDatabases stands for every database in Flush.
const AllDatabases = -1

// Flush empties a database, for an Exclusive command.
func (c *Call) Flush(db int, inBackground bool) {
	for _, o := range c.Engine.observers.Load().flushing {
		o.Flushing(c, db)
	}
	first, last := db, db
	if db == AllDatabases {
		first, last = 0, c.Engine.Keyspace.Databases()-1
	}
	for db := first; db <= last; db++ {
		if d := c.Engine.Keyspace.Existing(db); d != nil {
			for id := range d {
				c.Engine.Keyspace.Shard(keyspace.ShardID(id)).Changes += int64(d[id].Len())
			}
			c.databaseReplaced(db, d, nil)
			c.Engine.Keyspace.Flush(db, inBackground)
		}
	}
	c.ChangedServer()
}

// Swap exchanges two databases, for an Exclusive command.
func (c *Call) Swap(a, b int) {
	if space := c.Engine.Keyspace; a != b {
		for _, o := range c.Engine.observers.Load().swapping {
			o.Swapping(c, a, b)
		}
		c.databaseReplaced(a, space.Existing(a), space.Existing(b))
		c.databaseReplaced(b, space.Existing(b), space.Existing(a))
		space.Swap(a, b)
	}
	c.ChangedServer()
}

// databaseReplaced tells the watchers and waiters of a database that it is about to hold other data. Either may be nil.
func (c *Call) databaseReplaced(db int, old, fresh *keyspace.Database) {
	for id := range keyspace.Shards {
		c.Engine.watches[id].databaseReplaced(c, db, old, fresh)
		for queue := range c.Engine.waits[id].all {
			if queue.db == db {
				c.worker.markReady(queue)
			}
		}
	}
}

// ChangedServer says that an Exclusive command changed stored state other than a key, so that it is journaled.
func (c *Call) ChangedServer() {
	c.changed = true
	c.Engine.Keyspace.Shard(0).Changes++
	if c.Engine.journal.Load() == nil {
		return
	}
	for id := range keyspace.Shards {
		c.worker.involve(c.Engine.Keyspace.Shard(keyspace.ShardID(id)))
	}
}
