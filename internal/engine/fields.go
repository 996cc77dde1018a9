package engine

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// Opening a hash does not expire its fields, as any number may be due. They are
// hidden until a command names them or the expirer comes by.

// Fields returns the hash in a key that is one or is missing, with the fields that are due hidden.
func (k *Key) Fields() hash.Hash {
	if k.Call.Session.Replay {
		return hash.Of(&k.Cell)
	}
	return hash.At(&k.Cell, k.Call.Now)
}

// ExpireFields deletes those of every step-th of the named fields that are due, on the server's own account.
func (k *Key) ExpireFields(names [][]byte, step int) {
	if k.FieldsExpire() {
		k.expireNamedFields(names, step)
	}
}

func (k *Key) expireNamedFields(names [][]byte, step int) {
	if len(names) == 0 || !k.part.MayBeDue(k.Call.Now) || !k.mayExpireFields() || !k.Fields().MayHideFields() {
		return
	}
	x := fieldExpiry{key: k}
	for i := 0; i < len(names); i += step {
		var f hash.Field
		if k.Fields().Open(&f, names[i]); f.Exists() && f.DueBefore(k.Call.Now) {
			k.WillChange()
			x.note(names[i])
			f.Delete()
		}
	}
	x.announce()
}

// ExpireDueFields is ExpireFields for at most limit of any fields. It returns how many it deleted.
func (k *Key) ExpireDueFields(limit int) int {
	if !k.Fields().HidesFields() || !k.mayExpireFields() {
		return 0
	}
	x := fieldExpiry{key: k}
	k.WillChange()
	k.Fields().RemoveDue(limit, x.note)
	x.announce()
	return x.count
}

func (k *Key) mayExpireFields() bool {
	return !k.Call.Session.Replay && (k.writable || !k.Call.Engine.ExpiryHeld())
}

// A fieldExpiry makes one effect and one event of the fields that expire together.
type fieldExpiry struct {
	key    *Key
	effect *Record
	count  int
}

func (x *fieldExpiry) note(name []byte) {
	if x.count++; x.count == 1 {
		x.effect = x.key.SideEffect("HDEL")
	}
	x.effect.Bytes(name)
	x.key.NoteSubkey(name)
}

func (x *fieldExpiry) announce() {
	if k := x.key; x.count > 0 {
		k.Call.Engine.Counters.ExpiredFields.Add(int64(x.count))
		k.Dropped(config.EventHash, "hexpired")
		k.part.NewAccess = k.Call.worker.access.Initial() // The command may create the key anew.
	}
}
