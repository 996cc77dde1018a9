package keycmd

import "github.com/redstartdb/redstart/internal/engine"

func objectCommand() *engine.Command {
	inspect := func(name, summary string, reply func(*engine.Call, *engine.Key) error) *engine.Command {
		return &engine.Command{
			Name: name, Syntax: "key", Arity: 3, Summary: summary, Complexity: "O(1)",
			Flags: engine.ReadOnly, Keys: engine.OneKey(2, engine.RO), Tips: "nondeterministic_output",
			Run: func(c *engine.Call) error {
				if k := c.Open(2, engine.CountHit); k.Exists() {
					return reply(c, k)
				}
				c.Reply.Null()
				return nil
			},
		}
	}
	return &engine.Command{Name: "object", Arity: -2, Summary: "Inspects a key without counting as a use of it.", Subcommands: []*engine.Command{
		inspect("encoding", "Names the Redis encoding that is nearest to how the value is stored.", objectEncoding),
		inspect("freq", "Returns the key's logarithmic count of uses, under an LFU policy.", objectFrequency),
		inspect("idletime", "Returns the seconds since the key was used, unless the policy is LFU.", objectIdleTime),
		inspect("refcount", "Returns 1, as values are never shared.", objectReferences),
		engine.Help(),
	}}
}

func objectEncoding(c *engine.Call, k *engine.Key) error {
	c.Reply.String(k.Encoding())
	return nil
}

const policyNote = " Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."

func objectFrequency(c *engine.Call, k *engine.Key) error {
	if !c.Access().Frequency {
		return engine.Error("ERR An LFU maxmemory policy is not selected, access frequency not tracked." + policyNote)
	}
	c.Reply.Int(int(c.Access().FrequencyOf(k.Access())))
	return nil
}

func objectIdleTime(c *engine.Call, k *engine.Key) error {
	if c.Access().Frequency {
		return engine.Error("ERR An LFU maxmemory policy is selected, idle time not tracked." + policyNote)
	}
	c.Reply.Int64(c.Access().IdleOf(k.Access()))
	return nil
}

func objectReferences(c *engine.Call, _ *engine.Key) error {
	c.Reply.Int(1)
	return nil
}
