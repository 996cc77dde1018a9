package engine

import "github.com/redstartdb/redstart/internal/keyspace"

// Visit runs work with a shard owned. It is for commands that are Roaming or Exclusive, and for background
// work. It reports false if a client's command has been refused meanwhile, whose reply is then dropped.
func (c *Call) Visit(id keyspace.ShardID, work func()) bool {
	w := c.worker
	w.stopSharing()
	if w.owns(id) || w.reachFor(id) {
		c.visit(id, work)
		return true
	}
	if w.holdsLocks() {
		panic("engine: " + c.Command.FullName + " visits a shard while it holds others")
	}
	if c.refused == nil {
		patience := c.patience() || !keyspace.Patience(c.Flags.Has(Roaming))
		c.refused = w.take(&w.space.Shard(id).Lock, keyspace.Alone, patience)
	}
	if c.refused != nil {
		return false
	}
	c.visitLocked(id, work)
	return true
}

// TryVisit is Visit for a Guard, which must not wait for a shard that the command has no need of. It reports false if that is taken.
func (c *Call) TryVisit(id keyspace.ShardID, work func()) bool {
	w := c.worker
	w.stopSharing()
	switch {
	case w.owns(id) || w.reachFor(id):
		c.visit(id, work)
	case !w.holdsLocks() && w.space.Shard(id).Spin(&w.waiter, keyspace.Alone, briefSpin):
		c.visitLocked(id, work)
	default:
		return false
	}
	return true
}

// AwaitShard is for a Guard that cannot do without a shard that TryVisit found taken. It fails if the server is busy.
func (c *Call) AwaitShard(id keyspace.ShardID) error {
	shard := c.Engine.Keyspace.Shard(id)
	err := c.worker.take(&shard.Lock, keyspace.Alone, c.patience())
	if err == nil {
		shard.Unlock(keyspace.Alone)
	}
	return err
}

func (c *Call) visitLocked(id keyspace.ShardID, work func()) {
	w := c.worker
	w.sole, w.soleMode = w.space.Shard(id), keyspace.Alone
	w.joinCensus()
	c.visit(id, work)
	w.finish(c.Session)
}

func (c *Call) visit(id keyspace.ShardID, work func()) {
	w, open := c.worker, c.worker.open
	w.involve(w.space.Shard(id))
	work()
	w.open = open
}

// Hold locks a set of shards at once, for a command that holds none. Until LetGo, its visits to them see one moment.
func (c *Call) Hold(shards *keyspace.ShardSet) error {
	w := c.worker
	if c.MayReach() {
		for id := range shards.All {
			w.reachFor(id)
		}
	} else if err := w.acquire(shards, false, c.patience()); err != nil {
		return err
	}
	w.joinCensus()
	for id := range shards.All {
		c.Session.Reveal(w.space.Shard(id).Position)
	}
	c.Now = w.now
	return nil
}

// LetGo unlocks the shards of a command that has changed nothing. It reports false if they must be kept, as in a transaction or script.
func (c *Call) LetGo() bool {
	if c.MayReach() {
		return false
	}
	c.worker.finish(c.Session)
	return true
}

// VisitAll visits each shard in turn.
func (c *Call) VisitAll(work func(keyspace.ShardID)) {
	for id := range keyspace.Shards {
		c.Visit(keyspace.ShardID(id), func() { work(keyspace.ShardID(id)) })
	}
}

// Part returns a shard's part of a database, which is nil if that is unused. The shard must be owned.
func (c *Call) Part(db int, id keyspace.ShardID) *keyspace.Part {
	if d := c.Engine.Keyspace.Existing(db); d != nil {
		return &d[id]
	}
	return nil
}

// KeyCounts has a number of keys for each shard.
type KeyCounts [keyspace.Shards]int

// CountKeys counts the keys of the database at one moment, for a Roaming command.
func (c *Call) CountKeys(counts *KeyCounts) (total int, err error) {
	if w := c.worker; w.reaching || w.gate == exclusive {
		c.VisitAll(func(id keyspace.ShardID) { counts[id] = w.space.PartOrVacant(c.DB, id).Len() })
	} else {
		err = w.takeCensus(c, counts)
	}
	for _, n := range counts {
		total += n
	}
	return total, err
}

// takeCensus holds the reach lock, which keeps out those who take shards one by one. Like acquire, it lets go of that to wait.
func (w *worker) takeCensus(c *Call, counts *KeyCounts) error {
	for attempts := 1; ; attempts++ {
		if err := w.takeReach(c.patience()); err != nil {
			return err
		}
		obstacle, err := w.tryCensus(c, counts, attempts == maxAttempts)
		w.dropReach()
		if obstacle == nil || err != nil {
			return err
		}
		if err := c.AwaitShard(obstacle.ID); err != nil {
			return err
		}
	}
}

func (w *worker) tryCensus(c *Call, counts *KeyCounts, maySleep bool) (obstacle *keyspace.Shard, _ error) {
	census := w.space.BeginCensus(c.DB)
	defer w.space.EndCensus()
	for id := range counts {
		shard := w.space.Shard(keyspace.ShardID(id))
		if maySleep {
			if err := w.take(&shard.Lock, keyspace.Shared, c.patience()); err != nil {
				return nil, err
			}
		} else if !shard.Spin(&w.waiter, keyspace.Shared, keyspace.SpinTime) {
			return shard, nil
		}
		counts[id] = w.space.Count(census, shard)
		c.Session.Reveal(shard.Position)
		shard.Unlock(keyspace.Shared)
	}
	return nil, nil
}

// joinCensus comes between taking all locks and changing anything.
func (w *worker) joinCensus() {
	census := w.space.Census()
	if census == keyspace.NoCensus {
		return
	}
	if w.sole != nil {
		w.space.Count(census, w.sole)
	}
	for _, shard := range w.locked {
		w.space.Count(census, shard)
	}
}
