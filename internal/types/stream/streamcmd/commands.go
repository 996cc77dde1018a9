// Package streamcmd holds the commands on streams and their consumer groups.
//
// What depends on the clock or on where chunks end is journaled by its outcome,
// in the commands that Redis uses for that: XADD with the ID spelled out, exact
// trims, and XCLAIM, XACK and XGROUP SETID for deliveries.
package streamcmd

import "github.com/redstartdb/redstart/internal/engine"

const (
	referencesSyntax = "[KEEPREF | DELREF | ACKED]"
	thresholdSyntax  = "<MAXLEN | MINID> [= | ~] threshold [LIMIT count]"
	idListSyntax     = "IDS numids id [id ...]"
	streamsSyntax    = "STREAMS key [key ...] id [id ...]"

	perID     = "O(log N) for each ID"
	perResult = "O(log N + M) for M entries returned"
	varying   = "nondeterministic_output"
)

// Commands returns the family's declarations.
func Commands() []*engine.Command {
	return append(entryCommands(), groupCommands()...)
}

func streamKeys(from int) []engine.KeySpec {
	return []engine.KeySpec{{Flags: engine.RO | engine.Access, Keyword: "STREAMS", First: from, Last: -1, Limit: 2, Step: 1}}
}

func entryCommands() []*engine.Command {
	reads, updates := engine.OneKey(1, engine.RO|engine.Access), engine.OneKey(1, engine.RW|engine.Update)
	deletes := engine.OneKey(1, engine.RW|engine.Delete)
	return []*engine.Command{{
		Name: "xadd", Arity: -5, Flags: engine.Write | engine.DenyOOM | engine.Fast, Keys: updates, Tips: varying,
		Syntax:  "key [NOMKSTREAM] " + referencesSyntax + " [IDMPAUTO pid | IDMP pid iid] [" + thresholdSyntax + "] <* | id> field value [field value ...]",
		Summary: "Adds an entry at the end of a stream, and optionally trims its start.", Complexity: "O(1), and as XTRIM when trimming",
		Run: xadd, Prefetch: prefetchTail,
	}, {
		Name: "xlen", Arity: 2, Flags: engine.SharedRead | engine.Fast, Keys: engine.OneKey(1, engine.RO),
		Syntax: "key", Summary: "Counts the entries of a stream.", Complexity: "O(1)",
		Run: xlen,
	}, {
		Name: "xrange", Arity: -4, Flags: engine.SharedRead, Keys: reads,
		Syntax: "key start end [COUNT count]", Summary: "Returns the entries between two IDs, oldest first.", Complexity: perResult,
		Run: xrange, Prefetch: prefetchRange,
	}, {
		Name: "xrevrange", Arity: -4, Flags: engine.SharedRead, Keys: reads,
		Syntax: "key end start [COUNT count]", Summary: "Returns the entries between two IDs, newest first.", Complexity: perResult,
		Run: xrevrange, Prefetch: prefetchRange,
	}, {
		Name: "xread", Arity: -4, Flags: engine.ReadOnly | engine.Blocking, Keys: streamKeys(1), FindKeys: findReadKeys,
		Syntax:  "[COUNT count] [MAXCOUNT maxcount] [MAXSIZE maxsize] [BLOCK milliseconds] " + streamsSyntax,
		Summary: "Returns the entries after an ID in each of some streams, or waits for one.", Complexity: perResult,
		Run: xread, Prefetch: prefetchTail,
	}, {
		Name: "xdel", Arity: -3, Flags: engine.Write | engine.Fast, Keys: deletes,
		Syntax: "key id [id ...]", Summary: "Removes entries by ID.", Complexity: perID,
		Run: xdel, Prefetch: prefetchRange,
	}, {
		Name: "xdelex", Arity: -5, Flags: engine.Write | engine.Fast, Keys: deletes,
		Syntax:  "key " + referencesSyntax + " " + idListSyntax,
		Summary: "Removes entries by ID, with regard to the groups that refer to them.", Complexity: perID + " and group",
		Run: xdelex, Prefetch: prefetchGroups,
	}, {
		Name: "xtrim", Arity: -4, Flags: engine.Write, Keys: deletes, Tips: varying,
		Syntax:  "key " + thresholdSyntax + " " + referencesSyntax,
		Summary: "Removes the oldest entries, down to a length or an ID.", Complexity: "O(M) for M chunks removed",
		Run: xtrim,
	}, {
		Name: "xsetid", Arity: -3, Flags: engine.Write | engine.DenyOOM | engine.Fast, Keys: updates,
		Syntax:  "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
		Summary: "Sets a stream's last ID and counters, as when rebuilding it.", Complexity: "O(1)",
		Run: xsetid,
	}, {
		Name: "xcfgset", Arity: -2, Flags: engine.Write | engine.Fast, Keys: updates,
		Syntax:  "key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]",
		Summary: "Sets how long and how many idempotent additions a stream remembers.", Complexity: "O(M) for M remembered",
		Run: xcfgset,
	}, {
		Name: "xidmprecord", Arity: 5, Flags: engine.Write | engine.DenyOOM | engine.Fast, Keys: updates,
		Syntax: "key pid iid id", Summary: "Remembers an entry as an idempotent addition, as when rebuilding a stream.", Complexity: "O(log N)",
		Run: xidmprecord,
	}, {
		Name: "xinfo", Arity: -2, Summary: "Describes streams, groups and consumers.", Complexity: "Depends on the subcommand",
		Subcommands: infoSubcommands(),
	}}
}

func infoSubcommands() []*engine.Command {
	reads := engine.OneKey(2, engine.RO|engine.Access)
	return []*engine.Command{{
		Name: "stream", Arity: -3, Flags: engine.ReadOnly, Keys: reads,
		Syntax: "key [FULL [COUNT count]]", Summary: "Describes a stream.", Complexity: "O(log N); with FULL, the size of the reply",
		Run: xinfoStream,
	}, {
		Name: "groups", Arity: 3, Flags: engine.ReadOnly, Keys: reads,
		Syntax: "key", Summary: "Describes each group of a stream.", Complexity: "O(M) for M groups",
		Run: xinfoGroups, Prefetch: prefetchGroups,
	}, {
		Name: "consumers", Arity: 4, Flags: engine.ReadOnly, Keys: reads, Tips: varying,
		Syntax: "key group", Summary: "Describes each consumer of a group.", Complexity: "O(M log M) for M consumers",
		Run: xinfoConsumers, Prefetch: prefetchConsumers,
	}, engine.Help()}
}

func groupCommands() []*engine.Command {
	updates := engine.OneKey(1, engine.RW|engine.Update)
	return []*engine.Command{{
		Name: "xgroup", Arity: -2, Summary: "Manages consumer groups.", Complexity: "Depends on the subcommand",
		Subcommands: groupSubcommands(),
	}, {
		Name: "xreadgroup", Arity: -7, Flags: engine.Write | engine.Blocking, Keys: streamKeys(4), FindKeys: findReadKeys,
		Syntax:  "GROUP group consumer [COUNT count] [MAXCOUNT maxcount] [MAXSIZE maxsize] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] " + streamsSyntax,
		Summary: "Gives a consumer entries that its group has not read, or its own pending ones again.", Complexity: "O(log N) for each entry",
		Run: xreadgroup,
	}, {
		Name: "xack", Arity: -4, Flags: engine.Write | engine.Fast, Keys: updates,
		Syntax: "key group id [id ...]", Summary: "Tells a group that pending entries are dealt with.", Complexity: perID,
		Run: xack,
	}, {
		Name: "xackdel", Arity: -6, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Update|engine.Delete),
		Syntax:  "key group " + referencesSyntax + " " + idListSyntax,
		Summary: "Acknowledges pending entries and removes them from the stream.", Complexity: perID + " and group",
		Run: xackdel, Prefetch: prefetchGroups,
	}, {
		Name: "xnack", Arity: -7, Flags: engine.Write | engine.Fast, Keys: updates,
		Syntax:  "key group <SILENT | FAIL | FATAL> " + idListSyntax + " [RETRYCOUNT count] [FORCE]",
		Summary: "Hands pending entries back, for any consumer to claim at once.", Complexity: perID,
		Run: xnack, Prefetch: prefetchGroups,
	}, {
		Name: "xpending", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey(1, engine.RO|engine.Access), Tips: varying,
		Syntax:  "key group [[IDLE min-idle-time] start end count [consumer]]",
		Summary: "Sums up or lists a group's unacknowledged entries.", Complexity: "O(log N + M) for M entries or consumers examined",
		Run: xpending, Prefetch: prefetchGroups,
	}, {
		Name: "xclaim", Arity: -6, Flags: engine.Write | engine.Fast, Keys: updates, Tips: varying,
		Syntax:  "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
		Summary: "Moves the given pending entries to a consumer, if they have waited long enough.", Complexity: perID,
		Run: xclaim, Prefetch: prefetchGroups,
	}, {
		Name: "xautoclaim", Arity: -6, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Delete), Tips: varying,
		Syntax:  "key group consumer min-idle-time start [COUNT count] [JUSTID]",
		Summary: "Scans for pending entries that have waited long enough, and moves them to a consumer.", Complexity: "O(count log N)",
		Run: xautoclaim, Prefetch: prefetchGroups,
	}}
}

func groupSubcommands() []*engine.Command {
	inserts, deletes := engine.OneKey(2, engine.RW|engine.Insert), engine.OneKey(2, engine.RW|engine.Delete)
	return []*engine.Command{{
		Name: "create", Arity: -5, Flags: engine.Write | engine.DenyOOM, Keys: inserts,
		Syntax: "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]", Summary: "Starts a group that reads on from an ID.", Complexity: "O(1)",
		Run: xgroupCreate,
	}, {
		Name: "setid", Arity: -5, Flags: engine.Write, Keys: engine.OneKey(2, engine.RW|engine.Update),
		Syntax: "key group <id | $> [ENTRIESREAD entries-read]", Summary: "Moves a group to another place in its stream.", Complexity: "O(1)",
		Run: xgroupSetID,
	}, {
		Name: "destroy", Arity: 4, Flags: engine.Write, Keys: deletes,
		Syntax: "key group", Summary: "Removes a group, with its consumers and what is pending in it.", Complexity: "O(M) for M pending entries",
		Run: xgroupDestroy,
	}, {
		Name: "createconsumer", Arity: 5, Flags: engine.Write | engine.DenyOOM, Keys: inserts,
		Syntax: "key group consumer", Summary: "Adds a consumer to a group.", Complexity: "O(1)",
		Run: xgroupCreateConsumer,
	}, {
		Name: "delconsumer", Arity: 5, Flags: engine.Write, Keys: deletes,
		Syntax: "key group consumer", Summary: "Removes a consumer, and drops its pending entries.", Complexity: "O(M log N) for M pending entries",
		Run: xgroupDeleteConsumer,
	}, engine.Help()}
}
