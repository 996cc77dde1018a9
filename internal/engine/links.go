package engine

import (
	"bytes"
	"iter"
	"slices"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Some values name other keys (value.Linked), as a time series does those that it is compacted into.
// A command learns of them only when it opens its key, and then claims their shards before it changes anything.
// A transaction or script cannot let go of its shards midway, so one that has a linked key takes the reach lock.
// Until the first link is made, nobody looks for any.

const errUnclaimed Error = "ERR The key is linked to another, which this transaction or script could not foresee"

// Claim gets a Linking command the shards of further keys. If it has to wait it lets go of
// all meanwhile, and reports false: the handler must then open its keys, and claim, again.
func (c *Call) Claim(names iter.Seq[[]byte]) (kept bool, _ error) {
	w := c.worker
	var need keyspace.ShardSet
	kept = !w.sharing()
	for name := range names {
		id := keyspace.ShardOf(table.Hash(name))
		need.Add(id)
		kept = kept && (w.owns(id) || w.reachFor(id))
	}
	if kept {
		return true, nil
	} else if c.Origin != FromClient {
		return false, errUnclaimed
	}
	c.request.addShards(&need)
	need.AddAll(&w.held)
	if !w.sharing() && w.extend(&need) == nil {
		w.joinCensus()
		return true, nil
	}
	w.open = c.firstKey
	c.LetGo()
	return false, c.Hold(&need)
}

// MayLink reports whether a name is that of another key which, in a cluster, has the same slot.
func (k *Key) MayLink(name []byte) bool {
	return !bytes.Equal(name, k.Name()) && (k.Call.Engine.Groups == nil || slot.Of(name) == slot.Of(k.Name()))
}

// OpenLinked opens a key that k's value names, once that is claimed. It is nil unless k MayLink to it, and it has the same type.
func (k *Key) OpenLinked(name []byte, intent Intent) *Key {
	if !k.MayLink(name) {
		return nil
	}
	other := k.Call.OpenNamed(k.DB, name, intent)
	if other.Type() != k.Type() {
		other.Close()
		return nil
	}
	return other
}

// WriteLinked opens argument i to change it, whatever its type, with its links claimed.
func (c *Call) WriteLinked(i int) (*Key, error) {
	for {
		k := c.Open(i, ForWrite)
		links := k.Links()
		if links == nil {
			return k, nil
		}
		if kept, err := c.Claim(links); kept || err != nil {
			return k, err
		}
	}
}

// Relink comes before a key whose links are claimed replaces the one with another name. It has the other ends follow.
func (k *Key) Relink(to []byte) {
	links := k.Links()
	if links == nil {
		return
	}
	for _, name := range slices.Collect(links) {
		var other *Key
		if !bytes.Equal(name, to) {
			other = k.OpenLinked(name, Change)
		}
		if other != nil && other.Object().(value.Linked).Relink(other.Heap(), k.Name(), to) {
			other.Amended()
		} else {
			k.Object().(value.Linked).Relink(k.Heap(), name, nil)
		}
	}
}

// mayLink reports whether any command could follow a link. A compaction policy makes them for every new series.
func (e *Engine) mayLink() bool {
	return e.Keyspace.HasLinks.Load() || len(e.Config.Load().TSCompactionPolicy) > 0
}

// followsLinks reports whether a transaction or script, whose shards are held, could come to a link.
func (c *Call) followsLinks() bool {
	requests := []request{*c.request}
	if c.Flags.Has(runsTransaction) && c.Session.transaction.flags.Has(Linking|Scripting) {
		requests = c.Session.transaction.requests
	} else if !c.Flags.Has(Scripting) {
		return false
	}
	mayLink := c.Engine.mayLink()
	for n := range requests {
		r := &requests[n]
		if r.command.storesLinks(r.Args) || mayLink && c.worker.hasLinkedKey(r) {
			return true
		}
	}
	return false
}

func (cmd *Command) storesLinks(args [][]byte) bool {
	return cmd.StoresLinks != nil && cmd.StoresLinks(args)
}

// hasLinkedKey looks in every database, as the command may run after a SELECT.
func (w *worker) hasLinkedKey(r *request) bool {
	if len(r.keys) > 0 && len(w.settings.TSCompactionPolicy) > 0 {
		return true
	}
	for _, i := range r.keys {
		for _, db := range w.space.Used() {
			w.space.PartOrVacant(db, keyspace.ShardOf(r.hashes[i])).Open(&w.peeked, r.Args[i], r.hashes[i])
			if w.peeked.Links() != nil {
				return true
			}
		}
	}
	return false
}
