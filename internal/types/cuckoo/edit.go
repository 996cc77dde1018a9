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

// Delete removes an item once, and reports whether it was there. After many deletions it tries to do without the last tables,
// with reserve as in Compact.
func (f Filter) Delete(k Key, reserve func(bytes int) error) bool {
	for i := f.Tables() - 1; i >= 0; i-- {
		if !f.replace(f.table(i), k, k.fingerprint, vacant) {
			continue
		}
		f.Items, f.Deletes = f.Items-1, f.Deletes+1
		if f.Tables() > 1 && float64(f.Deletes) > float64(f.Items)*0.1 {
			f.compact(false, reserve)
		}
		return true
	}
	return false
}
