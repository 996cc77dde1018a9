package cuckoo

// swap stores a fingerprint in a slot, and returns what was there.
func (f Filter) swap(t table, at int, fingerprint byte) (old byte) {
	f.v.WillChange(t.slots, at, 1)
	old, t.slots[at] = t.slots[at], fingerprint
	return old
}

// replace changes a slot in either bucket of the key from one content to another, and reports whether there was one.
func (f Filter) replace(t table, k Key, from, to byte) bool {
	at := t.find(k, from)
	if at >= 0 {
		f.swap(t, at, to)
	}
	return at >= 0
}

// Insert adds an item, even if it is there already. If it finds no room, it reports false and has changed nothing.
func (f Filter) Insert(k Key) bool {
	placed := false
	for i := f.Tables() - 1; i >= 0 && !placed; i-- {
		placed = f.replace(f.table(i), k, vacant, k.fingerprint)
	}
	if !placed {
		placed = f.displace(f.table(f.Tables()-1), k)
	}
	if placed {
		f.Items++
	}
	return placed
}

// displace makes room by sending fingerprints on to their other buckets. The nth move takes slot n of its bucket, so
// the chain can be walked back if it ends nowhere.
func (f Filter) displace(t table, homeless Key) bool {
	for move := range int(f.Moves) {
		homeless.fingerprint = f.swap(t, t.bucket(homeless)+move%t.bucketSize, homeless.fingerprint)
		homeless = homeless.other()
		if at := t.findIn(homeless, vacant); at >= 0 {
			f.swap(t, at, homeless.fingerprint)
			return true
		}
	}
	for move := int(f.Moves) - 1; move >= 0; move-- {
		homeless = homeless.other()
		homeless.fingerprint = f.swap(t, t.bucket(homeless)+move%t.bucketSize, homeless.fingerprint)
	}
	return false
}

// Delete removes an item once, and reports whether it was there. After many deletions it tries to do without the last tables.
func (f Filter) Delete(k Key) bool {
	for i := f.Tables() - 1; i >= 0; i-- {
		if !f.replace(f.table(i), k, k.fingerprint, vacant) {
			continue
		}
		f.Items, f.Deletes = f.Items-1, f.Deletes+1
		if f.Tables() > 1 && float64(f.Deletes) > float64(f.Items)*0.1 {
			f.compact(false)
		}
		return true
	}
	return false
}

// Compact moves fingerprints to earlier tables wherever those have room, and frees the empty tables at the end.
func (f Filter) Compact() { f.compact(true) }

func (f Filter) compact(all bool) {
	for i := f.Tables() - 1; i > 0; i-- {
		if emptied := f.drain(i); emptied && i == f.Tables()-1 {
			f.v.Remove(i)
		} else if !all {
			break
		}
	}
	f.Deletes = 0
}

// drain moves what it can of a table to earlier ones. Those are no larger, so a bucket's number tells its place there.
func (f Filter) drain(i int) (emptied bool) {
	t := f.table(i)
	emptied = true
	for at, fingerprint := range t.slots {
		if fingerprint == vacant {
			continue
		}
		k, moved := Key{uint64(at / t.bucketSize), fingerprint}, false
		for earlier := 0; earlier < i && !moved; earlier++ {
			moved = f.replace(f.table(earlier), k, vacant, fingerprint)
		}
		if moved {
			f.swap(t, at, vacant)
		}
		emptied = emptied && moved
	}
	return emptied
}
