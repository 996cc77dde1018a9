package hashcmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// What the commands on expiry answer for a field.
const (
	noField    = -2
	noExpiry   = -1
	notApplied = 0
	applied    = 1
	deleted    = 2
)

// A timing is what becomes of a field: one of these, or else it expires at that Unix millisecond.
type timing int64

const (
	persistent timing = 0
	atOnce     timing = -1
	unchanged  timing = -2
)

func timingFor(c *engine.Call, expireAt int64) timing {
	if expireAt != 0 && c.AlreadyDue(expireAt) {
		return atOnce
	}
	return timing(expireAt)
}

// apply changes an existing field, and returns applied, deleted or noExpiry.
func (t timing) apply(f *hash.Field) int {
	switch {
	case t == atOnce:
		f.Delete()
		return deleted
	case t == unchanged, t == persistent && f.ExpireAt() == 0:
		return noExpiry
	}
	f.SetExpireAt(int64(t))
	return applied
}

// reserve asks for what fields grow by when t gives them an expiry, as they cannot stay compressed with one.
func (t timing) reserve(k *engine.Key, names [][]byte) error {
	if t <= persistent || !k.IsCompressed() {
		return nil
	}
	return k.Call.ReserveGrowth(min(max(k.ExpandedSize()-k.Size(), 0), len(names)*cold.MaxBytes))
}

// announce makes known that t was applied to some fields. The effect names only those, and no relative time.
func (t timing) announce(k *engine.Key, names [][]byte) {
	if len(names) == 0 {
		return
	}
	for _, name := range names {
		k.NoteSubkey(name)
	}
	switch c, n := k.Call, int64(len(names)); t {
	case atOnce:
		c.Effect("HDEL").Bytes(k.Name()).Bytes(names...)
		k.Changed(config.EventHash, "hdel")
	case persistent:
		c.Effect("HPERSIST").Bytes(k.Name()).String("FIELDS").Int(n).Bytes(names...)
		k.Changed(config.EventHash, "hpersist")
	default:
		c.Effect("HPEXPIREAT").Bytes(k.Name()).Int(int64(t)).String("FIELDS").Int(n).Bytes(names...)
		k.Changed(config.EventHash, "hexpire")
	}
}

// namesOnStack is how many changed fields a command notes without allocating.
const namesOnStack = 8

// retime gives an expiry, or none, to the fields that meet a condition, and replies with the outcome for each.
func retime(k *engine.Key, names [][]byte, cond condition, expireAt int64) {
	expireFields(k, names, 1)
	k.Call.Reply.Array(len(names))
	t, changed := timingFor(k.Call, expireAt), slices.Grow(make([][]byte, 0, namesOnStack), len(names))
	for _, name := range names {
		var f hash.Field
		outcome := notApplied
		if fieldsOf(k).Open(&f, name); !f.Exists() {
			outcome = noField
		} else if cond.allows(f.ExpireAt(), expireAt) {
			outcome = t.apply(&f)
		}
		if k.Call.Reply.Int(outcome); outcome >= applied {
			changed = append(changed, name)
		}
	}
	t.announce(k, changed)
}

// getAndRetime replies with the value of each field, and then applies t to it.
func getAndRetime(k *engine.Key, names [][]byte, t timing) error {
	if err := t.reserve(k, names); err != nil {
		return err
	}
	expireFields(k, names, 1)
	if err := reserveValues(k, names); err != nil {
		return err
	}
	k.Call.Reply.Array(len(names))
	changed := slices.Grow(make([][]byte, 0, namesOnStack), len(names))
	for _, name := range names {
		var f hash.Field
		fieldsOf(k).Open(&f, name)
		if replyValue(k.Call, f.Content); f.Exists() && t.apply(&f) >= applied {
			changed = append(changed, name)
		}
	}
	t.announce(k, changed)
	return nil
}

// reserveValues makes room for the values of some fields in the reply. It looks them up only if they could be long.
func reserveValues(k *engine.Key, names [][]byte) error {
	if !k.Exists() || k.ExpandedSize()*len(names) < sysmem.SmallBytes {
		return nil
	}
	bytes := 0
	for _, name := range names {
		bytes += len(fieldsOf(k).Get(name)) + resp.BulkFraming
	}
	return k.Call.ReserveReply(bytes)
}

func hexpire(c *engine.Call, unit arguments.ExpiryUnit) error {
	k, err := c.Write(1, value.Hash)
	if err != nil {
		return err
	}
	at, err := parseExpireAt(c, 2, unit)
	if err != nil {
		return err
	}
	names, cond, err := parseConditional(c)
	if err == nil {
		err = timingFor(c, at).reserve(k, names)
	}
	if err == nil {
		retime(k, names, cond, at)
	}
	return err
}

func hpersist(c *engine.Call) error {
	k, names, err := openListed(c, engine.ForWrite)
	if err == nil {
		retime(k, names, always, 0)
	}
	return err
}

func httl(c *engine.Call, unit arguments.ExpiryUnit) error {
	k, names, err := openListed(c, engine.ForRead)
	if err != nil {
		return err
	}
	var since int64
	if !unit.Absolute {
		since = c.Now
	}
	c.Reply.Array(len(names))
	for _, name := range names {
		switch content := fieldsOf(k).Get(name); {
		case content == nil:
			c.Reply.Int(noField)
		case content.ExpireAt() == 0:
			c.Reply.Int(noExpiry)
		default:
			c.Reply.Int64((content.ExpireAt() - since + unit.Millis - 1) / unit.Millis)
		}
	}
	return nil
}

func hgetex(c *engine.Call) error {
	k, err := c.Write(1, value.Hash)
	if err != nil {
		return err
	}
	switch o, err := getDialect.parse(c); {
	case err != nil:
		return err
	case o.expireAt == 0 && !o.untimed:
		return getAndRetime(k, o.list, unchanged)
	default:
		return getAndRetime(k, o.list, timingFor(c, o.expireAt))
	}
}

func hsetex(c *engine.Call) error {
	o, err := setDialect.parse(c)
	if err != nil {
		return err
	}
	k, err := c.Write(1, value.Hash)
	if err != nil {
		return err
	}
	expireFields(k, o.list, 2)
	for i := 0; i < len(o.list) && (o.onlyNew || o.onlyOld); i += 2 {
		if exists := fieldsOf(k).Get(o.list[i]) != nil; exists != o.onlyOld {
			c.Reply.Int(notApplied)
			return nil
		}
	}
	o.setFields(k)
	if o.expireAt != 0 {
		o.finishTimed(k)
	}
	c.Reply.Int(applied)
	return nil
}

func (o *options) setFields(k *engine.Key) {
	for i := 0; i < len(o.list); i += 2 {
		var f hash.Field
		fieldsOf(k).Open(&f, o.list[i])
		expireAt := o.expireAt
		if o.untimed {
			expireAt = f.ExpireAt()
		}
		f.Set(o.list[i+1], expireAt)
		k.NoteSubkey(o.list[i])
	}
	k.Changed(config.EventHash, "hset")
}

// finishTimed announces the expiry that HSETEX gave its fields, or deletes them if that has passed.
func (o *options) finishTimed(k *engine.Key) {
	c, due := k.Call, k.Call.AlreadyDue(o.expireAt)
	var removed [][]byte
	for i := 0; i < len(o.list); i += 2 {
		if !due {
			k.NoteSubkey(o.list[i])
		} else if fieldsOf(k).Delete(o.list[i]) {
			removed = append(removed, o.list[i])
		}
	}
	if due {
		atOnce.announce(k, removed)
		return
	}
	c.Effect("HSETEX").Bytes(k.Name()).String("PXAT").Int(o.expireAt).String("FIELDS").Int(int64(len(o.list) / 2)).Bytes(o.list...)
	k.Changed(config.EventHash, "hexpire")
}
