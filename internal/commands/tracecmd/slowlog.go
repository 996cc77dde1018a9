package tracecmd

import (
	"math"
	"time"

	"github.com/redstartdb/redstart/internal/base/observe"
	"github.com/redstartdb/redstart/internal/engine"
)

type slowLog struct{ observe.SlowLog }

func (l *slowLog) command() *engine.Command {
	return &engine.Command{Name: "slowlog", Arity: -2, Summary: "Shows the commands that ran slowly.", Subcommands: []*engine.Command{{
		Name: "get", Syntax: "[count]", Arity: -2, Flags: admin, Tips: "request_policy:all_nodes nondeterministic_output", Run: l.get,
		Summary: "Returns the latest entries: ten by default, and all for -1.", Complexity: "O(N) for N entries",
	}, {
		Name: "len", Arity: 2, Flags: admin, Tips: "request_policy:all_nodes response_policy:agg_sum nondeterministic_output", Run: l.count,
		Summary: "Counts the entries.", Complexity: "O(1)",
	}, {
		Name: "reset", Arity: 2, Flags: admin, Tips: engine.TipEveryNode, Run: l.reset,
		Summary: "Empties the log.", Complexity: "O(1)",
	}, engine.Help()}}
}

func (l *slowLog) consider(c *engine.Call, elapsed time.Duration) {
	s := c.Engine.Config.Load() // The call may have changed the settings.
	if s.SlowlogLogSlowerThan < 0 || elapsed < s.SlowlogLogSlowerThan || c.Flags.Has(engine.SkipSlowlog) || c.Session.Link == nil {
		return
	}
	const entryBytes, argBytes = 256, 64
	bytes := entryBytes + len(c.Session.Name)
	for _, arg := range c.Args[:min(len(c.Args), s.SlowlogEntryMaxArgc)] {
		bytes += argBytes + min(len(arg), s.SlowlogEntryMaxStringLen)
	}
	if c.Keep(bytes) != nil {
		return
	}
	address, _ := c.Session.Addresses()
	l.Add(observe.SlowCall{
		At: time.UnixMilli(c.Now), Took: elapsed, Address: address, Name: c.Session.Name,
		Args: observe.Abridge(withoutSecrets(c), s.SlowlogEntryMaxArgc, s.SlowlogEntryMaxStringLen),
	}, s.SlowlogMaxLen)
}

func (l *slowLog) get(c *engine.Call) (err error) {
	count := int64(10)
	if len(c.Args) > 3 {
		return c.SubcommandSyntaxError()
	}
	if len(c.Args) == 3 {
		if count, err = c.IntBetween(2, -1, math.MaxInt64, engine.Error("ERR count should be greater than or equal to -1")); err != nil {
			return err
		}
	}
	if count < 0 {
		count = math.MaxInt64
	}
	calls, w := l.Latest(int(count)), c.Reply
	w.Array(len(calls))
	for _, call := range calls {
		w.Array(6)
		w.Int64(call.ID)
		w.Int64(call.At.Unix())
		w.Int64(call.Took.Microseconds())
		w.Strings(call.Args...)
		w.String(call.Address)
		w.String(call.Name)
	}
	return nil
}

func (l *slowLog) count(c *engine.Call) error {
	c.Reply.Int(l.Len())
	return nil
}

func (l *slowLog) reset(c *engine.Call) error {
	l.Reset()
	c.Reply.OK()
	return nil
}
