// Package searchcmd holds the FT.* commands, and keeps the definitions of indexes in the journal and in snapshots.
package searchcmd

import (
	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search"
	"github.com/redstartdb/redstart/internal/keyspace"
)

type handlers struct {
	catalog *search.Catalog
	state   engine.State
}

// Commands declares the family, and has snapshots keep the definitions.
func Commands(e *engine.Engine) []*engine.Command {
	const (
		read   = engine.ReadOnly | engine.Exclusive
		write  = engine.Write | engine.Exclusive
		common = " [PARAMS count name value [name value ...]] [DIALECT dialect]"
	)
	h := new(handlers)
	queries := []*engine.Command{{
		Name: "ft.search", Arity: -3, Flags: read, Run: h.search,
		Syntax:  "index query [NOCONTENT] [RETURN count field [field ...]] [SORTBY field [ASC | DESC]] [LIMIT offset count]" + common,
		Summary: "Returns how many hashes match a query, and a page of them.", Complexity: "O(N) for N indexed hashes, many at a time",
	}, {
		Name: "ft.aggregate", Arity: -3, Flags: read, Run: h.aggregate,
		Syntax: "index query [LOAD count field [field ...]] [GROUPBY count [property ...] [REDUCE function count [property] [AS name]]]" +
			" [SORTBY count property [ASC | DESC] [MAX count]] [LIMIT offset count]" + common,
		Summary: "Groups, reduces and sorts the hashes that match a query.", Complexity: "That of FT.SEARCH, and O(M log M) for M matches",
	}, {
		Name: "ft.facets", Arity: -6, Flags: read, Run: h.facets, Syntax: "index query FIELDS count field [field ...] [LIMIT count]" + common,
		Summary: "Counts the hashes that match a query by each value of several fields.", Complexity: "That of FT.SEARCH, and O(M) a field for M matches",
	}, {
		Name: "ft.tagvals", Arity: 3, Flags: read, Run: h.tagValues, Syntax: "index field",
		Summary: "Returns the distinct tags of a field.", Complexity: "O(N log N) for N tags",
	}}
	isQuery := map[*engine.Command]bool{}
	for _, cmd := range queries {
		isQuery[cmd] = true
	}
	h.catalog = search.NewCatalog(e, func(cmd *engine.Command) bool { return isQuery[cmd] })
	h.state = engine.State{Name: storedName, Save: h.save, Load: h.load, Replay: h.replay}
	e.AddState(&h.state)
	commands := engine.InGroup("search", append(queries, []*engine.Command{{
		Name: "ft.create", Arity: -5, Flags: write | engine.DenyOOM, Run: h.create,
		Syntax: "index [ON HASH] [PREFIX count prefix [prefix ...]] SCHEMA field [AS name]" +
			" <NUMERIC | TAG [SEPARATOR separator] [CASESENSITIVE]> [SORTABLE] [definition ...]",
		Summary: "Defines an index of hashes, and starts to build it.", Complexity: "O(N) for N keys, in the background",
	}, {
		Name: "ft.dropindex", Arity: -2, Flags: write, Run: h.drop, Syntax: "index [DD]", Categories: "search dangerous",
		Summary: "Removes an index, and with DD its hashes too.", Complexity: "O(1), or with DD O(N) for N hashes",
	}, {
		Name: "ft.info", Arity: 2, Flags: read, Run: h.info, Syntax: "index",
		Summary: "Describes an index, its size and how far it is built.", Complexity: "O(N) for N tags",
	}, {
		Name: "ft._list", Arity: 1, Flags: read, Run: h.list,
		Summary: "Returns the names of the indexes.", Complexity: "O(N) for N indexes",
	}}...)...)
	if e.Config.Load().ClusterEnabled {
		for _, cmd := range commands {
			cmd.Run = refuseInCluster
		}
	}
	return commands
}

func refuseInCluster(*engine.Call) error {
	return engine.Error("ERR Search is not available in cluster mode, as an index cannot span groups")
}

// The texts that clients look for are Redis's, which have no code.
const (
	errUnknownIndex engine.Error = "Unknown index name"
	errIndexExists  engine.Error = "Index already exists"
	errNoAccess     engine.Error = "NOPERM User does not have the required permissions to query the index"
)

// checkAccess refuses a user who may not use every key that an index could cover.
func checkAccess(c *engine.Call, d *search.Definition, access acl.Access) error {
	if c.MayAccessPrefixes(d.Prefixes, access) {
		return nil
	}
	c.LogRefusal(acl.DeniedKey, d.Name, c.Session.User.Name())
	return errNoAccess
}

// awaitWrites makes the reply wait for the journal as if the command had read every shard.
func awaitWrites(c *engine.Call) { c.VisitAll(func(keyspace.ShardID) {}) }

// open returns the index that the first argument names.
func (h *handlers) open(c *engine.Call, access acl.Access) (*search.Index, error) {
	awaitWrites(c)
	x := h.catalog.Find(c.Args[1])
	if x == nil {
		return nil, errUnknownIndex
	}
	return x, checkAccess(c, x.Definition, access)
}

func (h *handlers) list(c *engine.Call) error {
	awaitWrites(c)
	c.Reply.Set(len(h.catalog.All()))
	for _, x := range h.catalog.All() {
		c.Reply.String(x.Name)
	}
	return nil
}
