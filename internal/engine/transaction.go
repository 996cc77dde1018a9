package engine

import (
	"slices"
	"strings"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// runsTransaction marks a call of EXEC inside MULTI, which locks the shards of what was queued.
const runsTransaction Flags = 1 << 31

// A transaction is the commands that were queued since MULTI.
type transaction struct {
	requests []request
	requestMemory
	args   [][]byte
	bytes  []byte
	size   int                       // of all that it holds, in bytes
	writes struct{ bytes, args int } // of the requests that write
	flags  Flags                     // of any queued command
	common Flags                     // of every queued command
	shards keyspace.ShardSet
	failed bool
}

var transactions = sync.Pool{New: func() any { return new(transaction) }}

// TransactionCommands returns MULTI, EXEC, DISCARD, WATCH and UNWATCH.
func TransactionCommands() []*Command {
	const control = NoScript | Loading | Stale | Fast | AllowBusy
	return InGroup("transactions",
		&Command{Name: "multi", Arity: 1, Flags: control | Immediate, Run: beginTransaction,
			Summary: "Queues the commands that follow, until EXEC.", Complexity: "O(1)"},
		&Command{Name: "exec", Arity: 1, Flags: NoScript | Loading | Stale | SkipSlowlog | Immediate, Run: runTransaction, FlagsFor: transactionFlags,
			Summary: "Runs the queued commands as one atomic step.", Complexity: "That of the queued commands"},
		&Command{Name: "discard", Arity: 1, Flags: control | Immediate, Run: discardTransaction,
			Summary: "Drops the queued commands and stops watching keys.", Complexity: "O(N) for N queued commands"},
		&Command{Name: "watch", Arity: -2, Flags: control | Immediate, Keys: KeyRange(1, -1, 1, RO), Run: watchKeys, Syntax: "key [key ...]",
			Summary: "Makes the next EXEC fail if one of the keys changes before it.", Complexity: "O(1) for each key"},
		&Command{Name: "unwatch", Arity: 1, Flags: control, Run: unwatchKeys,
			Summary: "Stops watching all keys.", Complexity: "O(N) for N watched keys"},
	)
}

func beginTransaction(c *Call) error {
	if c.Session.transaction != nil {
		return Error("ERR MULTI calls can not be nested")
	}
	c.Session.BeginTransaction()
	c.Reply.OK()
	return nil
}

func discardTransaction(c *Call) error {
	if c.Session.transaction == nil {
		return Error("ERR DISCARD without MULTI")
	}
	c.Session.Discard()
	c.Reply.OK()
	return nil
}

// Queued returns the number of commands since MULTI, or -1 outside a transaction, and the memory they take.
func (s *Session) Queued() (commands, bytes int) {
	if s.transaction == nil {
		return -1, 0
	}
	return len(s.transaction.requests), s.transaction.size
}

// Discard ends the session's transaction, if any, and its watches.
func (s *Session) Discard() {
	s.unwatch()
	t := s.transaction
	if s.transaction = nil; t != nil && t.size/256 <= maxKeptItems {
		t.reset()
		*t = transaction{requests: t.requests[:0], requestMemory: t.requestMemory, args: t.args[:0], bytes: t.bytes[:0]}
		transactions.Put(t)
	}
}

func (t *transaction) queue(c *Call) {
	if t.failed {
		return
	}
	t.requests = append(t.requests, *c.request)
	r := &t.requests[len(t.requests)-1]
	r.Args, r.hashes, r.keys, r.Strict = keep(t, &t.args, c.Args), keep(t, &t.hashes, r.hashes), keep(t, &t.keys, r.keys), false
	for i, arg := range r.Args {
		r.Args[i] = keep(t, &t.bytes, arg)
	}
	t.size += mem.SizeOf[request]()
	if c.Flags.Has(Write) {
		t.writes.bytes += r.size()
		t.writes.args += len(r.Args)
	}
	r.addShards(&t.shards)
	t.flags |= c.Flags
	t.common &= c.Flags
	if c.Flags.Has(Roaming | ChangesListeners) {
		t.flags |= Exclusive
	}
}

// keep copies items to the end of a block. A full block is left to what points into it, rather than copied.
func keep[T any](t *transaction, block *[]T, items []T) []T {
	if cap(*block)-len(*block) < len(items) {
		*block = make([]T, 0, max(len(items), min(2*cap(*block)+64, maxKeptItems)))
	}
	t.size += len(items) * mem.SizeOf[T]()
	*block = append(*block, items...)
	return slices.Clip((*block)[len(*block)-len(items):])
}

// transactionFlags lets guards judge EXEC by what it will run.
func transactionFlags(c *Call) Flags {
	t := c.Session.transaction
	if t == nil {
		return c.Flags
	}
	return c.Flags&^((Loading|Stale)&^t.common) | t.flags&(Write|DenyOOM|MayReplicate|Exclusive) | runsTransaction
}

// addTransactionShards adds those that EXEC needs.
func (s *Session) addTransactionShards(set *keyspace.ShardSet) {
	set.AddAll(&s.transaction.shards)
	for _, watched := range s.watches {
		set.Add(keyspace.ShardOf(watched.hash))
	}
}

// reserve asks at once for what the arguments will take, so that only a command that makes more can be refused midway.
func (t *transaction) reserve(c *Call) error {
	if t.size < sysmem.SmallBytes || t.failed || c.Session.Replaying() {
		return nil
	}
	err := c.reserveForWrite(t.writes.bytes, t.writes.args)
	c.charges.releaseData()
	return err
}

func abortedBy(reason error) error {
	if _, asItIs := reason.(RoutingError); asItIs {
		return reason
	}
	return Error("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(reason.Error(), "ERR "))
}

func runTransaction(c *Call) error {
	s := c.Session
	t := s.transaction
	if t == nil {
		return Error("ERR EXEC without MULTI")
	}
	err := t.reserve(c)
	if err == errNeedsRoom {
		return err
	}
	defer s.Discard()
	if t.failed {
		return Error("EXECABORT Transaction discarded because of previous errors.")
	}
	if err != nil {
		return abortedBy(err)
	}
	if !c.watchesHold() {
		c.Reply.NullArray()
		return nil
	}
	s.unwatch()
	c.Reply.Array(len(t.requests))
	for i := range t.requests {
		c.worker.readSettings()
		_, err := c.worker.runNested(s, FromTransaction, s.DB, &t.requests[i], 0, c.Reply)
		switch {
		case err == nil:
		case c.Reply.Grow(len(err.Error()) + len("-\r\n")):
			c.Reply.Error(err.Error())
		default:
			s.closeForMemory() // The transaction still runs to its end.
		}
	}
	return nil
}
