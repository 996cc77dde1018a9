package replica

import (
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const (
	fieldsPerVisit = 512
	recheckMillis  = 100
)

// ownKeys are those that clients of a replica have given an expiry, or fields that expire. Its
// master knows nothing of that, and so would never have them deleted. They are a State, to outlast a restart.
type ownKeys struct {
	engine *engine.Engine
	state  engine.State

	mu        sync.Mutex
	byName    map[ownName]*ownKey
	queue     ownQueue
	unobserve func()
	// unrecorded has the changes that running commands have made, for the journal to get after their own effects.
	unrecorded    map[*engine.Call][]byte
	hasUnrecorded atomic.Bool
}

type ownName struct {
	db   int
	name string
}

type ownKey struct {
	ownName
	// expireAt is what a client gave the key, or zero. If the key has another by then, that is the master's.
	expireAt int64
	fields   bool

	dueAt int64
	index int // in the queue
}

func (o *ownKeys) register(e *engine.Engine) {
	o.engine, o.byName, o.unrecorded = e, map[ownName]*ownKey{}, map[*engine.Call][]byte{}
	o.state = engine.State{Name: "redstart-own-keys", Save: o.save, Load: o.load,
		Replay: func(_ *engine.Call, args [][]byte) error { return o.restore(args[0]) }}
	e.AddState(&o.state)
}

// track notes keys while a replica is writable, and remembers them as long as it is a replica.
func (o *ownKeys) track(following, writable bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !following {
		o.keep(func(*ownKey) bool { return false })
	}
	o.observe(following && writable || len(o.byName) > 0)
}

func (o *ownKeys) observe(on bool) {
	if on && o.unobserve == nil {
		o.unobserve = o.engine.Observe(&engine.Observer{Changed: o.changed, Ran: o.ran, Flushing: o.flushing, Swapping: o.swapping})
	} else if !on && o.unobserve != nil {
		o.unobserve()
		o.unobserve = nil
	}
}

func (o *ownKeys) changed(k *engine.Key, event engine.Event) {
	c := k.Call
	byClient := !c.Session.Replaying() && c.Origin != engine.FromSystem
	if !byClient && k.Exists() {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	was := o.byName[ownName{k.DB, string(k.Name())}]
	if !k.Exists() || !k.MayExpire() {
		o.remove(was)
		return
	}
	// Setting a field of the master's hash does not make the expiries of the others the replica's.
	expiries := event.Name == "hexpire" || event.Class == config.EventGeneric && event.Name != "expire" && event.Name != "persist"
	now := &ownKey{ownName: ownName{k.DB, string(k.Name())}, expireAt: k.ExpireAt()}
	now.fields = k.FieldsExpire() && (expiries || was != nil && was.fields)
	if now.expireAt == 0 && !now.fields {
		o.remove(was)
		return
	}
	if was == nil || was.expireAt != now.expireAt || was.fields != now.fields {
		o.unrecorded[c] = now.appendTo(o.unrecorded[c])
		o.hasUnrecorded.Store(true)
	}
	o.put(now)
}

func (o *ownKeys) ran(c *engine.Call, _ error) {
	if !o.hasUnrecorded.Load() {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if keys := o.unrecorded[c]; keys != nil {
		o.state.Record(c, string(keys))
		delete(o.unrecorded, c)
		o.hasUnrecorded.Store(len(o.unrecorded) > 0)
	}
}

func (o *ownKeys) flushing(_ *engine.Call, db int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.keep(func(key *ownKey) bool { return db != key.db && db != engine.AllDatabases })
}

func (o *ownKeys) swapping(_ *engine.Call, a, b int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.keep(func(key *ownKey) bool {
		if key.db == a || key.db == b {
			key.db = a + b - key.db
		}
		return true
	})
}

// keep, put and remove need mu.

// keep drops the keys that fail a test, which may change them.
func (o *ownKeys) keep(test func(*ownKey) bool) {
	all := o.queue
	o.byName, o.queue = map[ownName]*ownKey{}, nil
	for _, key := range all {
		if test(key) {
			o.put(key)
		}
	}
}

func (o *ownKeys) put(key *ownKey) {
	o.remove(o.byName[key.ownName])
	key.dueAt = key.expireAt
	if key.fields {
		key.dueAt = 0 // A visit finds out.
	}
	o.byName[key.ownName] = key
	heap.Push(&o.queue, key)
}

func (o *ownKeys) remove(key *ownKey) {
	if key != nil {
		delete(o.byName, key.ownName)
		heap.Remove(&o.queue, key.index)
	}
}

// expire deletes what is due.
func (o *ownKeys) expire(ctx context.Context) {
	e := o.engine
	for ctx.Err() == nil {
		key, due := o.next(e.Clock().UnixMilli())
		if !due || e.AdmitWrite(len(key.name)) != nil {
			return
		}
		hash := table.Hash([]byte(key.name))
		e.System(engine.ShardByShard, func(c *engine.Call) {
			c.Visit(keyspace.ShardOf(hash), func() { o.visit(c, key, hash) })
		})
	}
}

func (o *ownKeys) next(now int64) (_ ownName, due bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		return ownName{}, false
	}
	return o.queue[0].ownName, o.queue[0].dueAt < now
}

// visit expires what is due of a key, whose shard is owned, and decides when to come again.
func (o *ownKeys) visit(c *engine.Call, name ownName, hash uint64) {
	o.mu.Lock()
	key := o.byName[name]
	o.mu.Unlock()
	if key == nil {
		return
	}
	dueAt := key.expire(c, hash)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byName[name] != key {
		return
	}
	if dueAt == 0 {
		o.remove(key)
		return
	}
	key.dueAt = dueAt
	heap.Fix(&o.queue, key.index)
}

// expire returns when something of the replica's own is next due, or zero if nothing is.
func (key *ownKey) expire(c *engine.Call, hash uint64) (dueAt int64) {
	name := []byte(key.name)
	var cell value.Cell
	if part := c.Part(key.db, keyspace.ShardOf(hash)); part != nil {
		part.Open(&cell, name, hash)
	}
	if !cell.Exists() {
		return 0
	}
	ownExpiry, ownFields := key.expireAt != 0 && cell.ExpireAt() == key.expireAt, key.fields && cell.FieldsExpire()
	switch {
	case ownExpiry && c.Expired(&cell):
		c.OpenNamed(key.db, name, engine.Change) // That deletes it, in spite of the hold on expiry.
		return 0
	case ownExpiry && !ownFields:
		return key.expireAt
	case !ownFields:
		return 0
	case cell.Deadline() >= c.Now:
		return cell.Deadline()
	case c.Expired(&cell) || c.OpenNamed(key.db, name, engine.Change).ExpireDueFields(fieldsPerVisit) == 0:
		return c.Now + recheckMillis
	}
	return c.Now - 1
}

// A key is stored as its database, its expiry, whether it has fields that expire, and the length of its name, as varints, and its name.

var errOwnKeys = errors.New("the list of the replica's own keys is damaged")

func (key *ownKey) appendTo(dst []byte) []byte {
	var fields int64
	if key.fields {
		fields = 1
	}
	for _, n := range [...]int64{int64(key.db), key.expireAt, fields, int64(len(key.name))} {
		dst = binary.AppendVarint(dst, n)
	}
	return append(dst, key.name...)
}

func (o *ownKeys) restore(stored []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(stored) > 0 {
		var numbers [4]int64
		for i := range numbers {
			n, size := binary.Varint(stored)
			if size <= 0 || n < 0 {
				return errOwnKeys
			}
			numbers[i], stored = n, stored[size:]
		}
		db, expireAt, fields, length := numbers[0], numbers[1], numbers[2], numbers[3]
		if length > int64(len(stored)) {
			return errOwnKeys
		}
		if db < int64(o.engine.Keyspace.Databases()) {
			o.put(&ownKey{ownName: ownName{int(db), string(stored[:length])}, expireAt: expireAt, fields: fields != 0})
			o.observe(true)
		}
		stored = stored[length:]
	}
	return nil
}

func (o *ownKeys) save(_ *engine.Call, to *engine.SavedState) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var stored []byte
	for _, key := range o.queue {
		stored = key.appendTo(stored)
	}
	if stored != nil {
		to.Fields[o.state.Name] = string(stored)
	}
}

func (o *ownKeys) load(c *engine.Call, from *engine.SavedState) error {
	if !from.Add {
		o.flushing(c, engine.AllDatabases)
	}
	return o.restore([]byte(from.Fields[o.state.Name]))
}

// An ownQueue is a heap.Interface, soonest first.
type ownQueue []*ownKey

func (q ownQueue) Len() int           { return len(q) }
func (q ownQueue) Less(i, j int) bool { return q[i].dueAt < q[j].dueAt }

func (q ownQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *ownQueue) Push(x any) {
	key := x.(*ownKey)
	key.index = len(*q)
	*q = append(*q, key)
}

func (q *ownQueue) Pop() any {
	last := len(*q) - 1
	key := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return key
}
