// Package dumpcmd holds the commands that carry keys between servers: DUMP, RESTORE and MIGRATE.
package dumpcmd

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// Commands declares the family.
func Commands(e *engine.Engine) []*engine.Command {
	m := new(migrator)
	e.AddInfo("stats", func(_ *engine.Call, info *engine.Info) { info.Int("migrate_cached_sockets", m.links.len()) })
	e.Go(func(ctx context.Context) {
		for engine.Sleep(ctx, maxLinkIdle/2) {
			m.links.closeIdle(time.Now().Add(-maxLinkIdle))
		}
		m.links.closeIdle(time.Now().Add(maxLinkIdle))
	})
	return engine.InGroup("generic", commands(m)...)
}

func commands(m *migrator) []*engine.Command {
	const (
		sizeCost = "O(N) for a value of N elements"
		moved    = engine.RW | engine.Access | engine.Delete
	)
	restorer := func(name string, flags engine.Flags, summary string) *engine.Command {
		return &engine.Command{
			Name: name, Arity: -4, Flags: engine.Write | engine.DenyOOM | engine.Linking | flags, Keys: engine.OneKey(1, engine.OW|engine.Update),
			Categories: "keyspace dangerous", Complexity: sizeCost, Summary: summary,
			Syntax: "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
			Run:    restore, StoresLinks: func(args [][]byte) bool { return len(args) > 3 && rdb.MayHaveLinks(args[3]) },
		}
	}
	return []*engine.Command{
		{
			Name: "dump", Arity: 2, Flags: engine.ReadOnly, Keys: engine.OneKey(1, engine.RO|engine.Access),
			Categories: "keyspace", Tips: "nondeterministic_output", Syntax: "key", Complexity: sizeCost,
			Summary: "Encodes a key's value for RESTORE, here or on Redis.",
			Run:     dump,
		},
		restorer("restore", 0, "Creates a key from what DUMP returned, here or on Redis or Valkey."),
		restorer("restore-asking", engine.Asking, "Does what RESTORE does, for a key whose slot is moving to this server."),
		{
			Name: "migrate", Arity: -6, Flags: engine.Write,
			Keys: []engine.KeySpec{
				{Flags: moved, First: migrateKey, Step: 1},
				{Flags: moved | engine.Incomplete, First: -2, Keyword: "KEYS", Last: -1, Step: 1},
			},
			Categories: "keyspace dangerous", Tips: "nondeterministic_output", Complexity: sizeCost,
			Syntax:  "host port key destination-db timeout [COPY] [REPLACE] [AUTH password | AUTH2 username password] [KEYS key [key ...]]",
			Summary: "Moves or copies keys to another server.",
			Run:     m.migrate, FindKeys: migrateKeys, Secret: migrateSecret,
		},
	}
}
