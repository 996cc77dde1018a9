package engine

// Opening a key does not expire the fields of its value, as any number may be
// due. They are hidden until a command names them or the expirer comes by.

// FieldTime is the time before which fields count as due. It is zero in a replay, which hides none.
func (c *Call) FieldTime() int64 {
	if c.Session.Replaying() {
		return 0
	}
	return c.Now
}

// MayExpireFields reports whether some field could be due, and may be deleted on the server's own account.
func (k *Key) MayExpireFields() bool {
	return k.FieldsExpire() && k.part.MayBeDue(k.Call.Now) && k.allowsFieldExpiry()
}

func (k *Key) allowsFieldExpiry() bool {
	return !k.Call.Session.Replaying() && (k.writable || !k.Call.Engine.ExpiryHeld())
}

// ExpireDueFields deletes at most limit of the fields that are due. It returns how many it deleted.
func (k *Key) ExpireDueFields(limit int) int {
	if !k.FieldsExpire() || !k.allowsFieldExpiry() {
		return 0
	}
	fields := k.Type().Traits().Fields
	if fields.Deadline(k.Cell) >= k.Call.Now {
		return 0
	}
	x := ExpiringFields{Key: k}
	k.WillChange()
	fields.RemoveDue(&k.Cell, k.Call.Now, limit, x.Note)
	x.Announce()
	return x.count
}

// ExpiringFields makes one effect and one event of the fields of a key that expire together.
type ExpiringFields struct {
	Key    *Key
	effect *Record
	count  int
}

// Note comes before a field that is due is deleted.
func (x *ExpiringFields) Note(name []byte) {
	if x.count == 0 {
		x.Key.WillChange()
		x.effect = x.Key.SideEffect(x.Key.Type().Traits().Fields.Command)
	}
	x.count++
	x.effect.Bytes(name)
	x.Key.NoteSubkey(name)
}

// Announce comes after the last.
func (x *ExpiringFields) Announce() {
	if k := x.Key; x.count > 0 {
		traits := k.Type().Traits()
		k.Call.Engine.Counters.ExpiredFields.Add(int64(x.count))
		k.Dropped(traits.Events, traits.Fields.Event)
		k.part.NewAccess = k.Call.worker.access.Initial() // The command may create the key anew.
	}
}
