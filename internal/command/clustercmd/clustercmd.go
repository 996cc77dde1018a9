// Package clustercmd gives the answers of a standalone Redis to the cluster
// commands, which client libraries send to find out what they are talking to.
package clustercmd

import "github.com/redstartdb/redstart/internal/engine"

const (
	query  = engine.Loading | engine.Stale
	change = engine.Admin | engine.Stale | engine.NoAsyncLoading
)

var subcommands = []struct {
	name  string
	arity int
	flags engine.Flags
}{
	{"info", 2, query}, {"slots", 2, query}, {"shards", 2, query}, {"nodes", 2, query}, {"links", 2, query},
	{"myid", 2, query}, {"myshardid", 2, query}, {"keyslot", 3, query}, {"slot-stats", -4, query}, {"help", 2, query},
	{"countkeysinslot", 3, engine.Stale}, {"getkeysinslot", 4, engine.Stale},
	{"replicas", 3, query | engine.Admin}, {"slaves", 3, query | engine.Admin}, {"count-failure-reports", 3, query | engine.Admin},
	{"addslots", -3, change}, {"addslotsrange", -4, change}, {"delslots", -3, change}, {"delslotsrange", -4, change},
	{"flushslots", 2, change}, {"setslot", -4, change}, {"migration", -4, change}, {"syncslots", -3, change},
	{"meet", -4, change}, {"forget", 3, change}, {"replicate", 3, change}, {"failover", -2, change},
	{"bumpepoch", 2, change}, {"set-config-epoch", 3, change}, {"saveconfig", 2, change},
	{"reset", -2, engine.Admin | engine.NoScript | engine.Stale},
}

// Install adds CLUSTER, READONLY, READWRITE, ASKING and the cluster section of INFO.
func Install(e *engine.Engine) {
	cluster := &engine.Command{Name: "cluster", Arity: -2, Summary: summary}
	for _, sub := range subcommands {
		cluster.Subcommands = append(cluster.Subcommands, refused(sub.name, sub.arity, sub.flags, ""))
	}
	e.Table.Add(engine.InGroup("cluster", cluster,
		refused("readonly", 1, query|engine.Fast, "connection"),
		refused("readwrite", 1, query|engine.Fast, "connection"),
		refused("asking", 1, engine.Fast, "connection"),
	)...)
	e.AddInfo("cluster", func(_ *engine.Call, info *engine.Info) { info.Flag("cluster_enabled", false) })
}

const summary = "Fails, as on a Redis that is not in a cluster."

func refused(name string, arity int, flags engine.Flags, categories string) *engine.Command {
	return &engine.Command{
		Name: name, Arity: arity, Flags: flags, Categories: categories, Summary: summary, Complexity: "O(1)",
		Run: func(*engine.Call) error { return engine.Error("ERR This instance has cluster support disabled") },
	}
}
