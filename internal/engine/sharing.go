package engine

import "github.com/redstartdb/redstart/internal/keyspace"

// A read has things to write too: the key's time of use, and its expiry. So it takes its shard alone,
// unless someone else has it. Then the shard is hot, and is shared for as long as reads find nothing to write.
// Reads that follow each other keep the lock, as even a shared one would move its cache line from core to core.

// share locks the shard of a call's only key as Shared, if that is enough for it. If not, the worker holds nothing.
func (w *worker) share(c *Call, shard *keyspace.Shard) (shared bool, _ error) {
	w.hot = nil
	if !c.Flags.Has(Shareable) {
		return false, nil
	}
	if w.sole == nil {
		if err := w.take(&shard.Lock, keyspace.Shared, c.patience()); err != nil {
			return false, err
		}
		w.sole, w.soleMode, c.Now = shard, keyspace.Shared, w.now
	}
	if !w.readLeavesNoTrace(c, shard) {
		w.unlock()
		return false, nil
	}
	w.hot = shard
	return true, nil
}

func (w *worker) readLeavesNoTrace(c *Call, shard *keyspace.Shard) bool {
	r, cell := c.request, &w.peeked
	i := r.keys[0]
	w.space.PartOrVacant(c.DB, shard.ID).OpenGuessing(cell, r.Args[i], r.hashes[i], w.window.guess(r, i))
	if !cell.Exists() {
		return true
	}
	if cell.IsCompressed() || cell.MayExpire() && (cell.FieldsExpire() || c.Expired(cell)) {
		return false
	}
	return c.Session.NoTouch || w.access.OnlyChanges || w.access.Current(cell.Access())
}

func (w *worker) sharing() bool { return w.soleMode == keyspace.Shared && w.sole != nil }

// keepsSharing reports whether the shard that the worker shares is that of the routine request that is next, and nobody waits for it to leave.
func (w *worker) keepsSharing(next *request) bool {
	return next.command.Flags.Has(Shareable) && len(next.keys) == 1 &&
		keyspace.ShardOf(next.firstHash()) == w.sole.ID && !w.sole.Awaited()
}

// stopSharing lets go of a lock that was kept for the next request.
func (w *worker) stopSharing() {
	if w.sharing() {
		w.unlock()
	}
}
