package index

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// visit runs work with a shard owned, and reports whether it did.
func (v *View) visit(id keyspace.ShardID, work func(*shard, *keyspace.Part)) bool {
	if v.err != nil {
		return false
	}
	visited := v.call.Visit(id, func() {
		if v.dropped.Load() {
			v.fail(errDropped)
		} else {
			work(&v.shards[id], v.call.Part(DB, id))
		}
	})
	if !visited {
		v.fail(v.call.Refusal())
	}
	return v.err == nil
}

// Key shows a document's key as it was when the view began, with its shard locked. So read must not
// use the View. Fields that are due are still there. It needs Options.Keys, and reports false on an error.
func (v *View) Key(doc Doc, read func(name []byte, cell *value.Cell)) bool {
	if !v.options.Keys {
		panic("search: a view reads a key without having said that it would")
	}
	key := v.parts[doc.part()].Key(doc.low())
	return v.visit(keyspace.ShardID(key.Shard), func(sh *shard, part *keyspace.Part) {
		switch saved, changed := v.savedKey(sh, key.ID); {
		case changed && saved == nil:
			v.fail(engine.ErrOutOfMemory)
		case changed:
			read(saved.Name(), saved)
		case v.find(&v.cell, sh, part, key.ID):
			read(v.cell.Name(), &v.cell)
		default:
			panic("search: a document has no key")
		}
	})
}

// PrefetchKeys starts loading the keys of the first few hits together, which Key would wait for one by one.
func (v *View) PrefetchKeys(hits []Hit) {
	db := v.engine.Keyspace.Existing(DB)
	if len(hits) < 2 || db == nil {
		return
	}
	var room [32]table.Probe
	var guess value.Guess
	probes := room[:min(len(hits), len(room))]
	for i := range probes {
		key := v.parts[hits[i].Doc.part()].Key(hits[i].Doc.low())
		probes[i] = db[key.Shard].Probe(uint64(key.ID)<<32, &guess)
	}
	table.FollowAll(probes, mem.LineBytes)
}

// Lookup returns the document of a key, if the view has one.
func (v *View) Lookup(name []byte) (Doc, bool) {
	if docs := v.lookup([]string{string(name)}); len(docs) > 0 {
		return docs[0], true
	}
	return 0, false
}

// keyOf returns what a key went by when the view began, if it was there.
func (v *View) keyOf(name []byte) (key segment.Key, found bool) {
	hash := table.Hash(name)
	key.Shard = uint8(keyspace.ShardOf(hash))
	v.visit(keyspace.ShardOf(hash), func(sh *shard, part *keyspace.Part) {
		key.ID = sh.idOf(name, hash)
		for _, g := range slices.Backward(v.generationsOf(sh)) {
			if id, changed := g.ids[string(name)]; changed {
				key.ID = id
			}
		}
		if saved, changed := v.savedKey(sh, key.ID); changed {
			found = saved == nil || string(saved.Name()) == string(name)
		} else {
			found = v.find(&v.cell, sh, part, key.ID) && string(v.cell.Name()) == string(name)
		}
	})
	return key, found
}

// lookup returns the documents of some keys, in order.
func (v *View) lookup(names []string) (docs []Doc) {
	unplaced := map[segment.Key]bool{}
	for i := 0; i < len(names) && v.Check() && v.Reserve(32); i++ {
		if key, found := v.keyOf([]byte(names[i])); !found {
			continue
		} else if doc, ok := v.locate(key); ok {
			docs = append(docs, doc)
		} else {
			unplaced[key] = true
		}
	}
	if len(unplaced) > 0 {
		docs = v.scanFor(unplaced, docs)
	}
	slices.Sort(docs)
	return slices.Compact(docs)
}

// locate asks the tables, which may be busy or have moved on since the view began.
func (v *View) locate(key segment.Key) (Doc, bool) {
	if !v.editing.TryLock() {
		return 0, false
	}
	defer v.editing.Unlock()
	t := &v.tables[key.Shard]
	slot := t.find(&v.members, key.ID)
	if slot == nil {
		return 0, false
	}
	at := t.locationIn(*slot)
	i := slices.IndexFunc(v.parts, func(p *part) bool { return p.Segment == v.byNumber[at>>16].Segment })
	return docOf(i, at.low()), i >= 0 && v.visible(i).Has(at.low())
}

func (v *View) scanFor(keys map[segment.Key]bool, docs []Doc) []Doc {
	var likely [1 << 12]bool
	for key := range keys {
		likely[key.ID>>20] = true
	}
	for i := 0; i < len(v.parts) && v.Check(); i++ {
		for _, low := range ascending[:v.parts[i].Docs] {
			if key := v.parts[i].Key(low); likely[key.ID>>20] && keys[key] && v.visible(i).Has(low) {
				docs = append(docs, docOf(i, low))
			}
		}
	}
	return docs
}
