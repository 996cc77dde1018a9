// Package searchcmd holds the FT.* commands, and keeps the definitions of indexes in the journal and in snapshots.
package searchcmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/cursor"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/schema"
)

// The flags of commands that read an index, and of those that change definitions.
const (
	reads   = engine.ReadOnly | engine.Roaming
	defines = engine.Write | engine.Exclusive
)

const commonSyntax = " [PARAMS count name value [name value ...]] [TIMEOUT milliseconds] [DIALECT dialect]"

type handlers struct {
	catalog *index.Catalog
	stored
	cursors      cursor.Table[*rowReply]
	dictionaries dictionaries
	// profiled has the queries that FT.PROFILE can run, by their keyword.
	profiled map[string]func(*request) error
	// newTemporary wakes the task that drops idle indexes.
	newTemporary chan struct{}
}

// Commands declares the family, and has snapshots keep the definitions.
func Commands(e *engine.Engine) []*engine.Command {
	h := &handlers{profiled: map[string]func(*request) error{"SEARCH": search}, newTemporary: make(chan struct{}, 1)}
	h.profiled["AGGREGATE"], h.profiled["HYBRID"] = h.aggregate, hybrid.alone
	// These name an index in their first argument, and wait until it is built.
	queries := slices.Concat(h.searchCommands(), h.documentReads(), h.facetCommands(), []*engine.Command{h.aggregateCommand(), h.hybridCommand(), h.spellCommand()})
	h.catalog = index.NewCatalog(e, func(c *engine.Call) *index.Index {
		if slices.Contains(queries, c.Command) {
			return h.find(c.Args[1])
		}
		return nil
	})
	commands := engine.InGroup("search", slices.Concat(
		queries, h.defineCommands(), h.nameCommands(), h.infoCommands(), h.documentWrites(), configCommands(),
		h.dictionaryCommands(e), []*engine.Command{h.cursorCommand()},
	)...)
	for _, cmd := range commands {
		cmd.Capitals = true
		if cmd.Keys == nil {
			cmd.NeedsLeader = h.needsLeader
		}
	}
	h.store(e, commands)
	e.Go(h.dropIdle(e))
	e.Go(h.closeCursorsAtEnd)
	internal := internalCommands(commands)
	if e.Config.Load().ClusterEnabled {
		h.spread(commands)
	}
	return append(commands, internal...)
}

// needsLeader reports whether a command opens a cursor, or names a TEMPORARY index. The leader
// keeps the cursors, as any read may be left to it, and drops an index that it has not seen used.
func (h *handlers) needsLeader(args [][]byte) bool {
	if len(args) < 2 {
		return false
	}
	x := h.find(args[1])
	return x != nil && x.Temporary || slices.ContainsFunc(args, func(arg []byte) bool { return engine.Is(arg, "withcursor") })
}

// discard removes an index and its cursors.
func (h *handlers) discard(x *index.Index) {
	h.cursors.CloseAll(x.Name)
	h.catalog.Drop(x)
}

const errNoAccess engine.Error = "NOPERM User does not have the required permissions to query the index"

// checkAccess refuses a user who may not use every key that an index could cover.
func checkAccess(c *engine.Call, d *schema.Definition, access acl.Access) error {
	if c.MayAccessPrefixes(d.Prefixes, access) {
		return nil
	}
	c.LogRefusal(acl.DeniedKey, d.Name, c.Session.User.Name())
	return errNoAccess
}

// awaitWrites makes the reply wait until the journal has the changes of definitions. A view does that itself.
// Each change holds every shard and leaves its position there, so any one tells.
func awaitWrites(c *engine.Call) { c.Visit(0, func() {}) }

// find returns the index with a name or an alias, or nil.
func (h *handlers) find(name []byte) *index.Index {
	if x := h.catalog.Find(name); x != nil {
		return x
	}
	return h.aliased(name)
}

func (h *handlers) aliased(alias []byte) *index.Index {
	for _, x := range h.catalog.All() {
		if slices.Contains(x.Aliases, mem.String(alias)) {
			return x
		}
	}
	return nil
}

// open returns the index that the first argument names.
func (h *handlers) open(c *engine.Call, access acl.Access) (*index.Index, error) {
	x := h.find(c.Args[1])
	if x == nil {
		awaitWrites(c)
		return nil, fault.NoIndex.Errorf("Index not found: %s", c.Args[1])
	}
	if err := checkAccess(c, x.Definition, access); err != nil {
		return nil, err
	}
	x.Uses.Add(1)
	return x, nil
}

// describe is open for a command that shows the definition, and takes no view.
func (h *handlers) describe(c *engine.Call) (*index.Index, error) {
	awaitWrites(c)
	return h.open(c, acl.ReadAccess)
}
