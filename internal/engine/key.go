package engine

import (
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Key is an opened key, which may be missing. One that has expired is missing.
type Key struct {
	value.Cell
	Call *Call
	DB   int
	// Subkeys are the fields that an event concerns, if anyone could want them.
	Subkeys []string
	// SubkeyBits has the SubkeyBit of each. It is zero if the event may concern any field.
	SubkeyBits uint64

	shard    *keyspace.Shard
	part     *keyspace.Part
	noted    int64      // a deadline that the part knows of, or zero
	wasType  value.Type // before the changes that have not been announced yet
	writable bool
}

// AnyType, as the wanted type of a key, accepts every type.
const AnyType = value.None

// An Intent says what a key is opened for.
type Intent uint8

// The intents. With none, opening a key leaves no trace but its expiry.
const (
	// CountHit counts a keyspace hit or miss.
	CountHit Intent = 1 << iota
	// Touch counts as a use of the key, for eviction.
	Touch
	// Change allows changes.
	Change

	ForRead  = CountHit | Touch
	ForWrite = Touch | Change
)

// Read opens argument i to read it. It fails if the key exists with another type than wanted.
func (c *Call) Read(i int, want value.Type) (*Key, error) {
	k := c.Open(i, ForRead)
	if k.IsCompressed() {
		if err := k.reserveCopy(); err != nil {
			return nil, err
		}
	}
	return k.Expect(want)
}

// Write opens argument i to change it. It fails if the key exists with another type than wanted.
func (c *Call) Write(i int, want value.Type) (*Key, error) { return c.Open(i, ForWrite).Expect(want) }

// Expect returns k, or fails if it exists with another type than wanted.
func (k *Key) Expect(want value.Type) (*Key, error) {
	if t := k.Type(); t != want && t != value.None && want != AnyType {
		return nil, ErrWrongType
	}
	return k, nil
}

// Open opens argument i, whatever its type.
func (c *Call) Open(i int, intent Intent) *Key {
	if hashes := c.request.hashes; uint(i) < uint(len(hashes)) && hashes[i] != 0 {
		return c.open(c.DB, c.Args[i], hashes[i], c.worker.window.guess(c.request, i), intent)
	}
	return c.OpenNamed(c.DB, c.Args[i], intent)
}

// OpenNamed opens a key in any database. Its shard must be owned unless the command is Reaching, and name must stay valid meanwhile.
func (c *Call) OpenNamed(db int, name []byte, intent Intent) *Key {
	return c.open(db, name, table.Hash(name), value.Guess{}, intent)
}

func (c *Call) open(db int, name []byte, hash uint64, guess value.Guess, intent Intent) *Key {
	w, id := c.worker, keyspace.ShardOf(hash)
	if !w.owns(id) || uint(w.open) >= uint(len(w.keys)) {
		return c.prepareAndOpen(db, name, hash, intent)
	}
	k := w.keys[w.open]
	w.open++
	k.Call, k.DB, k.shard, k.part = c, db, w.space.Shard(id), w.space.PartOrVacant(db, id)
	k.Subkeys, k.SubkeyBits, k.noted, k.writable = k.Subkeys[:0], 0, 0, false
	k.part.OpenGuessing(&k.Cell, name, hash, guess)
	w.involve(k.shard)
	k.wasType = k.Type()
	if k.MayExpire() {
		k.noted = k.ExpireAt()
		k.expire(intent&Change != 0 || c.Flags.Has(Write))
	}
	if intent&Change != 0 {
		k.WillChange()
	}
	if !k.Exists() {
		if intent&CountHit != 0 {
			k.countMiss()
		}
		return k
	}
	if k.IsCompressed() {
		k.noteCompressed(intent)
	}
	w.samples.Lookups.Hits += int64(intent & CountHit)
	if intent&Touch != 0 && !c.Session.NoTouch && (intent&Change != 0 || !w.access.OnlyChanges) {
		old := k.Access()
		if access := w.access.Touched(old); access != old { // A shard may be shared if they are equal.
			k.SetAccess(access)
		}
	}
	return k
}

// prepareAndOpen gets what open lacks. Apart from it, that need not set its arguments aside.
func (c *Call) prepareAndOpen(db int, name []byte, hash uint64, intent Intent) *Key {
	w, id := c.worker, keyspace.ShardOf(hash)
	if !w.owns(id) && !w.reachFor(id) {
		panic("engine: " + c.Command.FullName + " opens a key that it does not declare")
	}
	if w.open == len(w.keys) {
		w.keys = append(w.keys, new(Key))
	}
	return c.open(db, name, hash, value.Guess{}, intent)
}

func (k *Key) countMiss() {
	k.Call.worker.samples.Lookups.Misses++
	for _, o := range k.Call.Engine.observers.Load().missed {
		o.Missed(k)
	}
}

// Close lets the Key that was opened last be reused. Commands on many keys close each in turn.
func (k *Key) Close() {
	if w := k.Call.worker; w.open > 0 && w.keys[w.open-1] == k {
		w.open--
	}
}

// WillChange allows changes to a key that was opened without Change, and exists.
func (k *Key) WillChange() {
	if k.writable {
		return
	}
	if k.Call.worker.sharing() {
		panic("engine: " + k.Call.Command.FullName + " changes a key although it is Shareable")
	}
	k.writable = true
	if !k.Exists() {
		k.part.NewAccess = k.Call.worker.access.Initial()
		if k.part.Vacant {
			k.Occupy = k.createDatabase
		}
	}
	for _, o := range k.Call.Engine.observers.Load().changing {
		o.Changing(k)
	}
}

// createDatabase is put off until the key is stored, so that a write that stores nothing costs no memory.
func (k *Key) createDatabase() *value.Store {
	k.part = &k.Call.Engine.Keyspace.Database(k.DB)[keyspace.ShardOf(k.Hash())]
	k.part.NewAccess = k.Call.worker.access.Initial()
	return &k.part.Store
}

// Changed announces a change to the key. If that emptied a collection, it also deletes the key.
func (k *Key) Changed(class config.KeyspaceEvents, event string) {
	k.Call.changed = true
	k.announce(Event{class, event})
}

// ChangedElements is Changed for what counts as n changes towards a save rule, instead of one.
func (k *Key) ChangedElements(n int, class config.KeyspaceEvents, event string) {
	k.Changed(class, event)
	k.shard.Changes += int64(n - 1)
}

// Replaced is Changed for a command that overwrote the whole value, whatever it was.
func (k *Key) Replaced(class config.KeyspaceEvents, event string) {
	if k.wasType != value.None && len(k.Call.Engine.observers.Load().changed) > 0 {
		k.notify(Event{config.EventOverwritten, "overwritten"})
		if k.wasType != k.Type() {
			k.notify(Event{config.EventTypeChanged, "type_changed"})
		}
	}
	k.Changed(class, event)
}

// NoteSubkey names a field that the key's next event concerns. Name all that changed, or none.
func (k *Key) NoteSubkey(field []byte) {
	if len(k.Call.Engine.observers.Load().changed) > 0 {
		k.noteSubkey(field)
	}
}

// SubkeyBit returns one bit for a field's name. Many names share each.
func SubkeyBit(field []byte) uint64 {
	n := len(field)
	if n > 0 {
		n += 7*int(field[0]) + 3*int(field[n-1])
	}
	return 1 << (n & 63)
}

// WasType is the key's type before the change that is being announced.
func (k *Key) WasType() value.Type { return k.wasType }

func (k *Key) noteSubkey(field []byte) {
	k.SubkeyBits |= SubkeyBit(field)
	if k.Call.Settings.NotifyKeyspaceEvents >= config.EventSubkeyspace {
		k.Subkeys = append(k.Subkeys, string(field))
	}
}

// Amended announces a change that only the journal need know of, such as an acknowledgement in a consumer group.
func (k *Key) Amended() {
	k.Call.changed = true
	k.countChange()
}

// Noted is Amended with an event. Unlike Changed it disturbs neither WATCH nor blocked clients.
func (k *Key) Noted(class config.KeyspaceEvents, event string) {
	k.Amended()
	k.notify(Event{class, event})
}

// WakeWaiters runs the commands that are blocked on the key again, once this one is done.
func (k *Key) WakeWaiters() {
	k.Call.worker.markReady(k.Call.Engine.waits[keyspace.ShardOf(k.Hash())].find(k.DB, k.Name(), k.Hash()))
}

// Remove deletes the key and announces that. It reports whether the key existed.
func (k *Key) Remove() bool {
	if !k.Exists() {
		return false
	}
	k.Delete()
	k.Changed(config.EventGeneric, "del")
	return true
}

// Drop deletes an existing key on the server's own account, as expiry and
// eviction do. The journal gets a DEL, whatever the command goes on to do.
func (k *Key) Drop(class config.KeyspaceEvents, event string) {
	k.WillChange()
	k.Delete()
	k.SideEffect("DEL")
	k.Dropped(class, event)
	k.part.NewAccess = k.Call.worker.access.Initial()
}

// Dropped is Changed for a change on the server's own account, which SideEffect has described.
func (k *Key) Dropped(class config.KeyspaceEvents, event string) { k.announce(Event{class, event}) }

func (k *Key) countChange() {
	if !k.writable {
		panic("engine: " + k.Call.Command.FullName + " changes a key that it opened for reading")
	}
	if k.IsCompressed() {
		k.WriteBack()
	}
	k.shard.Changes++
	if k.Call.Settings.MaxMemory > 0 {
		k.Heap().Settle()
	}
}

// announce is the write path: everything that must learn of a change learns of it here.
func (k *Key) announce(event Event) {
	e, id := k.Call.Engine, keyspace.ShardOf(k.Hash())
	emptied := k.IsEmptyCollection()
	if emptied {
		k.Delete()
	} else if k.MayExpire() {
		k.noteDeadlines()
	}
	k.countChange()
	if e.watches[id].count.Load() > 0 {
		e.watches[id].keyChanged(k)
	}
	if k.shard.HasWaiters {
		k.WakeWaiters()
	}
	if len(e.observers.Load().changed) > 0 {
		if k.wasType == value.None && k.Exists() {
			k.notify(Event{config.EventNew, "new"})
		}
		if k.notify(event); emptied {
			k.wasType = value.None
			k.notify(Event{config.EventGeneric, "del"})
		}
	}
	k.wasType, k.Subkeys, k.SubkeyBits = k.Type(), k.Subkeys[:0], 0
}

// noteDeadlines tells the part of the expiries that the key has been given. It knows of the older ones.
func (k *Key) noteDeadlines() {
	k.noteDeadline(k.ExpireAt())
	if at := k.TakeNewFieldExpiry(); at == value.AnyTime {
		k.noteDeadline(k.Deadline())
	} else {
		k.noteDeadline(at)
	}
}

func (k *Key) noteDeadline(at int64) {
	if at != 0 && (at < k.noted || k.noted == 0) {
		k.part.NoteDeadline(k.Hash(), at)
		k.noted = at
	}
}

func (k *Key) notify(event Event) {
	for _, o := range k.Call.Engine.observers.Load().changed {
		o.Changed(k, event)
	}
}
