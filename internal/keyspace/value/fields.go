package value

import "github.com/redstartdb/redstart/internal/base/mem"

// AnyTime stands for expiries that came with a whole value, and have not been looked at.
const AnyTime = -1

// FieldsExpire reports whether some field of the value has an expiry. See Traits.Fields.
func (c *Cell) FieldsExpire() bool { return c.kind&fieldsExpire != 0 }

// SetFieldsExpire sets what FieldsExpire reports of an existing key, until the value is replaced.
func (c *Cell) SetFieldsExpire(expire bool) {
	if expire != c.FieldsExpire() {
		c.flipFieldsExpire()
	}
}

func (c *Cell) flipFieldsExpire() {
	flipped := c.kind ^ fieldsExpire
	if c.meta.extended() != tagOfKind[flipped].extended() {
		panic("value: the tag of a " + c.Type().String() + " cannot tell that its fields expire")
	}
	c.forgetFieldExpiry()
	if flipped&fieldsExpire != 0 {
		c.store.expiringHashes++
		c.newFieldExpiry = AnyTime
	}
	c.meta, c.kind = c.meta&^tagMask|tagOfKind[flipped], flipped
	mem.As[header](c.entry).meta = c.meta
	if c.meta.extended() {
		*c.kindByte() = flipped
	}
}

// forgetFieldExpiry comes before the entry gets another kind or is removed.
func (c *Cell) forgetFieldExpiry() {
	if c.FieldsExpire() {
		c.store.expiringHashes--
		c.newFieldExpiry = 0
	}
}

// NoteFieldExpiry is SetFieldsExpire for one field, which has just been given an expiry.
func (c *Cell) NoteFieldExpiry(at int64) {
	c.SetFieldsExpire(true)
	if c.newFieldExpiry == 0 || at < c.newFieldExpiry {
		c.newFieldExpiry = at
	}
}

// TakeNewFieldExpiry returns the earliest expiry that fields were given through c since
// the last call, or AnyTime, or zero for none. It spares the write path a walk of the value.
func (c *Cell) TakeNewFieldExpiry() (at int64) {
	at, c.newFieldExpiry = c.newFieldExpiry, 0
	return at
}
