package hashcmd

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// fieldsOf returns the hash in a key that is one or is missing, with the fields that are due hidden.
func fieldsOf(k *engine.Key) hash.Hash { return hash.At(&k.Cell, k.Call.FieldTime()) }

// expireFields deletes those of every step-th of the named fields that are due, on the server's own account.
func expireFields(k *engine.Key, names [][]byte, step int) {
	if k.FieldsExpire() {
		expireNamedFields(k, names, step)
	}
}

func expireNamedFields(k *engine.Key, names [][]byte, step int) {
	if len(names) == 0 || !k.MayExpireFields() || !fieldsOf(k).MayHideFields() {
		return
	}
	x := engine.ExpiringFields{Key: k}
	for i := 0; i < len(names); i += step {
		var f hash.Field
		fieldsOf(k).Open(&f, names[i])
		if f.Exists() && f.DueBefore(k.Call.Now) {
			x.Note(names[i])
			f.Delete()
		}
	}
	x.Announce()
}
