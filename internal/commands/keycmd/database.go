package keycmd

import (
	"context"
	"math"
	"strings"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

func databaseCommands(flushAll engine.Handler) []*engine.Command {
	return []*engine.Command{{
		Name: "select", Syntax: "index", Arity: 2, Run: selectDatabase,
		Flags: engine.Loading | engine.Stale | engine.Fast, Group: "connection",
		Summary: "Chooses the connection's database.", Complexity: "O(1)",
	}, {
		Name: "dbsize", Arity: 1, Run: dbsize,
		Flags: reads | engine.Roaming, Group: "server", Categories: "keyspace", Tips: "request_policy:all_shards response_policy:agg_sum",
		Summary: "Counts the keys in the database.", Complexity: "O(1)",
	}, {
		Name: "swapdb", Syntax: "index1 index2", Arity: 3, Run: swapdb,
		Flags: writes | engine.Exclusive, Group: "server", Categories: "keyspace dangerous",
		Summary: "Exchanges the contents of two databases.", Complexity: "O(N) for N keys that are watched or waited on",
	}, {
		Name: "flushdb", Syntax: "[ASYNC | SYNC]", Arity: -1, Run: func(c *engine.Call) error { return Flush(c, c.DB, nil) },
		Flags: engine.Write | engine.Exclusive, Group: "server", Categories: "keyspace dangerous", Tips: engine.TipEveryShard,
		Summary: "Deletes every key in the database.", Complexity: "O(N) for N keys, in the background",
	}, {
		Name: "flushall", Syntax: "[ASYNC | SYNC]", Arity: -1, Run: flushAll,
		Flags: engine.Write | engine.Exclusive, Group: "server", Categories: "keyspace dangerous", Tips: engine.TipEveryShard,
		Summary: "Deletes every key in every database.", Complexity: "O(N) for N keys, in the background",
	}}
}

// databaseArg parses argument i as the number of a database. If it is no number it fails with invalid, if that is set.
func databaseArg(c *engine.Call, i int, invalid error) (int, error) {
	db, err := c.IntBetween(i, math.MinInt32, math.MaxInt32, invalid)
	if err == nil && (db < 0 || int(db) >= c.Engine.Keyspace.Databases()) {
		err = engine.ErrDBIndex
	}
	return int(db), err
}

// hasOneDatabase reports whether a command may name only database 0. The log may name others, from before the group was in a cluster.
func hasOneDatabase(c *engine.Call) bool { return c.Settings.ClusterEnabled && !c.Session.Replaying() }

// namesOtherDatabase reports whether argument i is a number that hasOneDatabase rules out.
func namesOtherDatabase(c *engine.Call, i int) bool {
	db, ok := number.ParseInt(c.Args[i])
	return ok && db != 0 && hasOneDatabase(c)
}

func notInCluster(c *engine.Call) error {
	return engine.Errorf("ERR %s is not allowed in cluster mode", strings.ToUpper(c.Command.Name))
}

func selectDatabase(c *engine.Call) error {
	if namesOtherDatabase(c, 1) {
		return notInCluster(c)
	}
	db, err := databaseArg(c, 1, nil)
	if err != nil {
		return err
	}
	c.Select(db)
	c.Reply.OK()
	return nil
}

func dbsize(c *engine.Call) error {
	var counts engine.KeyCounts
	keys, err := c.CountKeys(&counts)
	c.Reply.Int(keys)
	return err
}

func swapdb(c *engine.Call) error {
	if hasOneDatabase(c) {
		return notInCluster(c)
	}
	a, errA := databaseArg(c, 1, engine.Error("ERR invalid first DB index"))
	b, errB := databaseArg(c, 2, engine.Error("ERR invalid second DB index"))
	if errB != nil && (errA == nil || errA == engine.ErrDBIndex) {
		return errB
	}
	if errA != nil {
		return errA
	}
	c.Swap(a, b)
	c.Reply.OK()
	return nil
}

// FlushAll is the handler of FLUSHALL on a server that stores nothing.
func FlushAll(c *engine.Call) error { return Flush(c, engine.AllDatabases, nil) }

// Flush runs FLUSHDB or FLUSHALL. The reply waits until the memory of a SYNC flush is free, and for
// then, which only a command that CanBlock may give. Other clients wait for neither.
func Flush(c *engine.Call, db int, then func(context.Context)) error {
	async := c.Is(1, "async")
	if len(c.Args) > 2 || len(c.Args) == 2 && !async && !c.Is(1, "sync") {
		return engine.ErrSyntax
	}
	c.Flush(db, async || c.CanBlock())
	reclaimer := c.Engine.Keyspace.Reclaimer
	if !async && c.CanBlock() || then != nil {
		return c.DetachToEnd(func(ctx context.Context, reply *resp.Writer) error {
			if then != nil {
				then(ctx)
			}
			if !async {
				reclaimer.Wait()
			}
			reply.OK()
			return nil
		})
	}
	c.Reply.OK()
	return nil
}
