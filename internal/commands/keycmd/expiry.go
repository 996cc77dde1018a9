package keycmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/arguments"
)

func expiryCommands() []*engine.Command {
	setter := func(name, arg string, unit arguments.ExpiryUnit, summary string) *engine.Command {
		return &engine.Command{
			Name: name, Syntax: "key " + arg + " [NX | XX | GT | LT]", Arity: -3, Summary: summary, Complexity: "O(1)",
			Flags: writes, Keys: engine.OneKey(1, engine.RW|engine.Update),
			Run: func(c *engine.Call) error { return expire(c, unit) },
		}
	}
	getter := func(name, tips string, unit arguments.ExpiryUnit, summary string) *engine.Command {
		return &engine.Command{
			Name: name, Syntax: "key", Arity: 2, Summary: summary, Complexity: "O(1)",
			Flags: reads | engine.Shareable, Keys: engine.OneKey(1, engine.RO|engine.Access), Tips: tips,
			Run: func(c *engine.Call) error { return timeToLive(c, unit) },
		}
	}
	return []*engine.Command{
		setter("expire", "seconds", arguments.EX, "Makes a key expire after some seconds."),
		setter("pexpire", "milliseconds", arguments.PX, "Makes a key expire after some milliseconds."),
		setter("expireat", "unix-seconds", arguments.EXAT, "Makes a key expire at a Unix time in seconds."),
		setter("pexpireat", "unix-milliseconds", arguments.PXAT, "Makes a key expire at a Unix time in milliseconds."),
		getter("ttl", "nondeterministic_output", arguments.EX, "Returns the seconds until a key expires."),
		getter("pttl", "nondeterministic_output", arguments.PX, "Returns the milliseconds until a key expires."),
		getter("expiretime", "", arguments.EXAT, "Returns when a key expires, in Unix seconds."),
		getter("pexpiretime", "", arguments.PXAT, "Returns when a key expires, in Unix milliseconds."),
		{
			Name: "persist", Syntax: "key", Arity: 2, Run: persist,
			Flags: writes, Keys: engine.OneKey(1, engine.RW|engine.Update),
			Summary: "Keeps a key from expiring.", Complexity: "O(1)",
		},
	}
}

type expiryCondition struct{ nx, xx, gt, lt bool }

func parseCondition(c *engine.Call) (when expiryCondition, err error) {
	for i := 3; i < len(c.Args); i++ {
		switch {
		case c.Is(i, "nx"):
			when.nx = true
		case c.Is(i, "xx"):
			when.xx = true
		case c.Is(i, "gt"):
			when.gt = true
		case c.Is(i, "lt"):
			when.lt = true
		default:
			return when, engine.Errorf("ERR Unsupported option %s", engine.Quotable(c.Args[i]))
		}
	}
	switch {
	case when.nx && (when.xx || when.gt || when.lt):
		err = engine.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	case when.gt && when.lt:
		err = engine.Error("ERR GT and LT options at the same time are not compatible")
	}
	return when, err
}

// allows treats no expiry, which is zero, as later than any.
func (when expiryCondition) allows(current, wanted int64) bool {
	if current == 0 {
		return !when.xx && !when.gt
	}
	return !when.nx && (!when.gt || wanted > current) && (!when.lt || wanted < current)
}

func expire(c *engine.Call, unit arguments.ExpiryUnit) error {
	when, err := parseCondition(c)
	if err != nil {
		return err
	}
	at, err := c.ExpireAt(2, unit, math.MinInt64)
	if err != nil {
		return err
	}
	k := c.Open(1, engine.ForWrite)
	allowed := k.Exists() && when.allows(k.ExpireAt(), at)
	switch {
	case !allowed:
	case c.AlreadyDue(at):
		k.Remove()
		c.Engine.Counters.ExpiredKeys.Add(1)
		c.Effect("DEL").Bytes(k.Name())
	default:
		k.SetExpireAt(max(at, 1))
		k.Changed(config.EventGeneric, "expire")
		c.Effect("PEXPIREAT").Bytes(k.Name()).Int(at)
	}
	c.Reply.Flag(allowed)
	return nil
}

func timeToLive(c *engine.Call, unit arguments.ExpiryUnit) error {
	k := c.Open(1, engine.CountHit)
	switch millis := k.ExpireAt(); {
	case !k.Exists():
		c.Reply.Int(-2)
	case millis == 0:
		c.Reply.Int(-1)
	default:
		if !unit.Absolute {
			millis = max(millis-c.Now, 0)
		}
		c.Reply.Int64(millis/unit.Millis + 2*(millis%unit.Millis)/unit.Millis) // Rounded, without overflow.
	}
	return nil
}

func persist(c *engine.Call) error {
	k := c.Open(1, engine.ForWrite)
	expiring := k.ExpireAt() != 0
	if expiring {
		k.SetExpireAt(0)
		k.Changed(config.EventGeneric, "persist")
	}
	c.Reply.Flag(expiring)
	return nil
}
