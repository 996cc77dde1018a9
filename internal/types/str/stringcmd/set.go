package stringcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/str"
)

func set(c *engine.Call) error {
	var o options
	if err := o.parse(c, 3, conditions|optGet|expiries|optKeepTTL); err != nil {
		return err
	}
	return o.set(c, c.Args[2])
}

func setKeyFlags(args [][]byte) engine.KeyFlags {
	switch found := keywordsIn(args[3:]); {
	case found&optGet != 0:
		return modifies
	case found&comparisons != 0:
		return engine.RW | engine.Update
	}
	return engine.OW | engine.Update
}

func setFor(unit option) func(*engine.Call) error {
	return func(c *engine.Call) error {
		o := options{given: unit, expiry: 2}
		return o.set(c, c.Args[3])
	}
}

func getset(c *engine.Call) error {
	o := options{given: optGet}
	return o.set(c, c.Args[2])
}

func (o *options) set(c *engine.Call, text []byte) error {
	expireAt, err := o.expireAt(c)
	if err != nil {
		return err
	}
	var k *engine.Key
	if !o.has(optGet) {
		k = c.Open(1, engine.ForWrite)
	} else if k, err = take(c); err != nil {
		return err
	}
	holds := true
	if o.has(conditions) {
		if holds, err = o.holds(c, k); err != nil {
			return err
		}
	}
	switch {
	case o.has(optGet):
		replyValue(c, k)
		if err := c.Allowed(); err != nil {
			return err
		}
	case holds:
		c.Reply.OK()
	default:
		c.Reply.Null()
	}
	if holds && !removeIfDue(k, expireAt) {
		o.store(k, text, expireAt)
	}
	return nil
}

// store overwrites a key. The journal gets the outcome, free of conditions and of the clock.
func (o *options) store(k *engine.Key, text []byte, expireAt int64) {
	if o.has(optKeepTTL) {
		expireAt = k.ExpireAt()
	}
	if len(text) > value.MaxPackedBytes {
		str.Of(&k.Cell).SetFrom(k.Call.Parcel(), text, expireAt)
	} else {
		str.Of(&k.Cell).Set(text, expireAt)
	}
	k.Replaced(config.EventString, "set")
	if o.has(expiries) {
		k.Changed(config.EventGeneric, "expire")
	}
	if o.given != 0 {
		recordSet(k, text)
	}
}

// recordSet gives the journal a key's new string, with the expiry that it now has.
func recordSet(k *engine.Key, text []byte) {
	if effect := k.Call.Effect("SET").Bytes(k.Name(), text); effect != nil && k.ExpireAt() != 0 {
		effect.String("PXAT").Int(k.ExpireAt())
	}
}

// removeIfDue deletes a key instead of giving it an expiry that has passed.
func removeIfDue(k *engine.Key, expireAt int64) bool {
	due := expireAt != 0 && k.Call.AlreadyDue(expireAt)
	if due {
		remove(k)
	}
	return due
}

func remove(k *engine.Key) {
	if k.Remove() {
		k.Call.Effect("DEL").Bytes(k.Name())
	}
}

func mset(c *engine.Call) error {
	if len(c.Args)%2 == 0 {
		return c.Command.ArityError()
	}
	setPairs(c)
	c.Reply.OK()
	return nil
}

func msetnx(c *engine.Call) error {
	if len(c.Args)%2 == 0 {
		return c.Command.ArityError()
	}
	holds := allExist(c, 1, len(c.Args), false)
	if holds {
		setPairs(c)
	}
	c.Reply.Flag(holds)
	return nil
}

func setPairs(c *engine.Call) {
	for i := 1; i < len(c.Args); i += 2 {
		k := c.Open(i, engine.ForWrite)
		str.Of(&k.Cell).Set(c.Args[i+1], 0)
		k.Replaced(config.EventString, "set")
		k.Close()
	}
}

// allExist reports whether the keys of the pairs in arguments [from, to) all exist, or all do not.
func allExist(c *engine.Call, from, to int, exist bool) bool {
	for i := from; i < to; i += 2 {
		k := c.Open(i, engine.ForWrite)
		exists := k.Exists()
		if k.Close(); exists != exist {
			return false
		}
	}
	return true
}

func msetex(c *engine.Call) error {
	pairs, err := c.IntBetween(1, 1, math.MaxInt32, engine.Error("ERR invalid numkeys value"))
	if err != nil {
		return err
	}
	end := 2 + 2*int(pairs)
	if end > len(c.Args) {
		return engine.Error("ERR wrong number of key-value pairs")
	}
	var o options
	if err := o.parse(c, end, optNX|optXX|expiries|optKeepTTL); err != nil {
		return err
	}
	expireAt, err := o.expireAt(c)
	if err != nil {
		return err
	}
	holds := !o.has(conditions) || allExist(c, 2, end, o.has(optXX))
	for i := 2; holds && i < end; i += 2 {
		k := c.Open(i, engine.ForWrite)
		o.store(k, c.Args[i+1], expireAt)
		k.Close()
	}
	c.Reply.Flag(holds)
	return nil
}

func getex(c *engine.Call) error {
	var o options
	if err := o.parse(c, 2, expiries|optPersist); err != nil {
		return err
	}
	k, err := take(c)
	if err != nil {
		return err
	}
	replyValue(c, k)
	if err := c.Allowed(); err != nil || !k.Exists() {
		return err
	}
	expireAt, err := o.expireAt(c)
	switch {
	case err != nil || removeIfDue(k, expireAt) || !o.changeExpiry(k, expireAt):
	case expireAt == 0:
		c.Effect("PERSIST").Bytes(k.Name())
	default:
		c.Effect("PEXPIREAT").Bytes(k.Name()).Int(expireAt)
	}
	return err
}

// changeExpiry gives an existing key a new expiry or, with PERSIST, none. It reports whether it did either.
func (o *options) changeExpiry(k *engine.Key, expireAt int64) bool {
	event := "expire"
	if expireAt == 0 {
		if event = "persist"; !o.has(optPersist) || k.ExpireAt() == 0 {
			return false
		}
	}
	k.SetExpireAt(expireAt)
	k.Changed(config.EventGeneric, event)
	return true
}

func getdel(c *engine.Call) error {
	k, err := take(c)
	if err != nil {
		return err
	}
	replyValue(c, k)
	if err := c.Allowed(); err != nil {
		return err
	}
	remove(k)
	return nil
}

func delexKeyFlags(args [][]byte) engine.KeyFlags {
	if keywordsIn(args[2:])&comparisons != 0 {
		return engine.RW | engine.Delete
	}
	return engine.RM | engine.Delete
}

func delex(c *engine.Call) (err error) {
	if len(c.Args) != 2 && len(c.Args) != 4 {
		return c.Command.ArityError()
	}
	k := c.Open(1, engine.ForRead|engine.Change)
	holds := k.Exists()
	if holds && len(c.Args) == 4 {
		o := options{given: keyword(c.Args[2]) & comparisons, comparand: 3}
		switch {
		case k.Type() != value.String:
			return engine.Error("ERR Key should be of string type if conditions are specified")
		case o.given == 0:
			return engine.Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
		}
		holds, err = o.holds(c, k)
	}
	if holds {
		remove(k)
	}
	c.Reply.Flag(holds)
	return err
}
