// Package stringcmd holds the commands on strings and counters.
package stringcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/value"
	"github.com/redstartdb/redstart/internal/value/str"
)

const (
	reads  = engine.ReadOnly | engine.Fast
	writes = engine.Write | engine.DenyOOM
)

// Commands declares the family.
func Commands() []*engine.Command {
	return engine.InGroup("string", []*engine.Command{{
		Name: "get", Syntax: "key", Arity: 2, Run: get,
		Flags: reads, Keys: engine.OneKey(1, engine.RO|engine.Access),
		Summary: "Returns a string.", Complexity: "O(1)",
	}, {
		Name: "mget", Syntax: "key [key ...]", Arity: -2, Run: mget,
		Flags: reads, Keys: engine.KeyRange(1, -1, 1, engine.RO|engine.Access), Tips: "request_policy:multi_shard",
		Summary: "Returns several strings, as they were at one moment.", Complexity: "O(N) for N keys",
	}, {
		Name: "set", Syntax: "key value [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds]", Arity: -3, Run: set,
		Flags: writes, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Update|engine.VariableFlags),
		Summary: "Stores a string, whatever the key held.", Complexity: "O(1)",
	}, {
		Name: "mset", Syntax: "key value [key value ...]", Arity: -3, Run: mset,
		Flags: writes, Keys: engine.KeyRange(1, -1, 2, engine.OW|engine.Update), Tips: "request_policy:multi_shard response_policy:all_succeeded",
		Summary: "Stores several strings in one atomic step.", Complexity: "O(N) for N keys",
	}, {
		Name: "incrby", Syntax: "key increment", Arity: 3, Run: incrby,
		Flags: writes | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Update),
		Summary: "Adds to a counter, which starts at zero.", Complexity: "O(1)",
	}}...)
}

func get(c *engine.Call) error {
	k, err := c.Read(1, value.String)
	if err != nil {
		return err
	}
	replyString(c, k)
	return nil
}

func replyString(c *engine.Call, k *engine.Key) {
	if k.Type() != value.String {
		c.Reply.Null()
		return
	}
	var digits str.Digits
	c.Reply.Bulk(str.Of(&k.Cell).Bytes(&digits))
}

func mget(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 1)
	for i := 1; i < len(c.Args); i++ {
		k := c.Open(i, engine.ForRead)
		replyString(c, k)
		k.Close()
	}
	return nil
}

func set(c *engine.Call) (err error) {
	var expireAt int64
	if unit, ok := c.ExpiryOption(3); ok && len(c.Args) == 5 {
		if expireAt, err = c.ExpireAt(4, unit, 1); err != nil {
			return err
		}
	} else if len(c.Args) != 3 {
		return engine.ErrSyntax
	}
	k := c.Open(1, engine.ForWrite)
	str.Of(&k.Cell).Set(c.Args[2], expireAt)
	k.Replaced(config.EventString, "set")
	if expireAt != 0 {
		k.Changed(config.EventGeneric, "expire")
		c.Effect("SET").Bytes(c.Args[1:3]...).String("PXAT").Int(expireAt)
	}
	c.Reply.OK()
	return nil
}

func mset(c *engine.Call) error {
	if len(c.Args)%2 == 0 {
		return c.Command.ArityError()
	}
	for i := 1; i < len(c.Args); i += 2 {
		k := c.Open(i, engine.ForWrite)
		str.Of(&k.Cell).Set(c.Args[i+1], 0)
		k.Replaced(config.EventString, "set")
		k.Close()
	}
	c.Reply.OK()
	return nil
}

func incrby(c *engine.Call) error {
	delta, err := c.Int(2)
	if err != nil {
		return err
	}
	k, err := c.Write(1, value.String)
	if err != nil {
		return err
	}
	n, ok := str.Of(&k.Cell).Int()
	if !ok && k.Exists() {
		return engine.ErrNotInteger
	}
	if delta > 0 && n > math.MaxInt64-delta || delta < 0 && n < math.MinInt64-delta {
		return engine.ErrOverflow
	}
	str.Of(&k.Cell).SetInt(n+delta, k.ExpireAt())
	k.Changed(config.EventString, "incrby")
	c.Reply.Int64(n + delta)
	return nil
}
