package hashcmd

import (
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
)

func hset(c *engine.Call) error {
	added, err := setPairs(c)
	c.Reply.Int(added)
	return err
}

func hmset(c *engine.Call) error {
	_, err := setPairs(c)
	c.Reply.OK()
	return err
}

func setPairs(c *engine.Call) (added int, err error) {
	if len(c.Args)%2 != 0 {
		return 0, c.Command.ArityError()
	}
	k, err := c.Write(1, value.Hash)
	if err != nil {
		return 0, err
	}
	for i := 2; i < len(c.Args); i += 2 {
		if k.NoteSubkey(c.Args[i]); fieldsOf(k).Set(c.Args[i], c.Args[i+1], 0) {
			added++
		}
	}
	k.Changed(config.EventHash, "hset")
	return added, nil
}

// openField opens the key, and the field in argument 2, to change them.
func openField(c *engine.Call, f *hash.Field) (*engine.Key, error) {
	k, err := c.Write(1, value.Hash)
	if err == nil {
		expireFields(k, c.Args[2:3], 1)
		fieldsOf(k).Open(f, c.Args[2])
	}
	return k, err
}

// fieldChanged announces a change to the field of openField.
func fieldChanged(k *engine.Key, event string) {
	k.NoteSubkey(k.Call.Args[2])
	k.Changed(config.EventHash, event)
}

func hsetnx(c *engine.Call) error {
	var f hash.Field
	k, err := openField(c, &f)
	if err != nil {
		return err
	}
	if c.Reply.Flag(!f.Exists()); !f.Exists() {
		f.Set(c.Args[3], 0)
		fieldChanged(k, "hset")
	}
	return nil
}

func hincrby(c *engine.Call) error {
	increment, err := c.Int(3)
	if err != nil {
		return err
	}
	var f hash.Field
	k, err := openField(c, &f)
	if err != nil {
		return err
	}
	old, ok := int64(0), true
	if f.Exists() {
		old, ok = f.Int()
	}
	sum := old + increment
	switch {
	case !ok:
		return engine.Error("ERR hash value is not an integer")
	case sum < old != (increment < 0):
		return engine.ErrOverflow
	}
	f.SetInt(sum, f.ExpireAt())
	fieldChanged(k, "hincrby")
	c.Reply.Int64(sum)
	return nil
}

func hincrbyfloat(c *engine.Call) error {
	increment, ok := number.ParseLongDouble(c.Args[3])
	if !ok {
		return engine.ErrNotFloat
	}
	if increment.IsInf() {
		return engine.Error("ERR value is NaN or Infinity")
	}
	var f hash.Field
	k, err := openField(c, &f)
	if err != nil {
		return err
	}
	var old number.LongDouble
	if f.Exists() {
		var digits value.Digits
		if old, ok = number.ParseLongDouble(f.Value().Bytes(&digits)); !ok {
			return engine.Error("ERR hash value is not a float")
		}
	}
	sum, finite := old.Add(increment)
	if !finite {
		return engine.Error("ERR increment would produce NaN or Infinity")
	}
	text := number.AppendLongDouble(make([]byte, 0, 64), sum)
	f.Set(text, f.ExpireAt())
	// Another machine might round otherwise.
	c.Effect("HSETEX").Bytes(c.Args[1]).String("KEEPTTL").String("FIELDS").Int(1).Bytes(c.Args[2], text)
	fieldChanged(k, "hincrbyfloat")
	c.Reply.Bulk(text)
	return nil
}

func hdel(c *engine.Call) error {
	k, err := c.Write(1, value.Hash)
	if err != nil {
		return err
	}
	removed := 0
	for _, name := range c.Args[2:] {
		if fieldsOf(k).Delete(name) {
			k.NoteSubkey(name)
			removed++
		}
	}
	if removed > 0 {
		k.Changed(config.EventHash, "hdel")
	}
	c.Reply.Int(removed)
	return nil
}

func hgetdel(c *engine.Call) error {
	k, names, err := openListed(c, engine.ForWrite)
	if err != nil {
		return err
	}
	return getAndRetime(k, names, atOnce)
}
