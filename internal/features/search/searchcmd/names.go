package searchcmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/words"
)

// nameCommands are those for other names of indexes and of words.
func (h *handlers) nameCommands() []*engine.Command {
	const adds, byAliases = defines | engine.DenyOOM, "O(N) for N aliases"
	return []*engine.Command{{
		Name: "ft.aliasadd", Arity: 3, Flags: adds, Run: failing.with(h.addAlias), Syntax: "alias index",
		Summary: "Gives an index another name.", Complexity: byAliases,
	}, {
		Name: "ft._aliasaddifnx", Arity: 3, Flags: adds, Run: idempotent.with(h.addAlias), Syntax: "alias index",
		Summary: "FT.ALIASADD that does not mind if the index has the alias.", Complexity: byAliases,
	}, {
		Name: "ft.aliasupdate", Arity: 3, Flags: adds, Run: h.updateAlias, Syntax: "alias index",
		Summary: "Gives an index an alias, and takes it from any other.", Complexity: byAliases,
	}, {
		Name: "ft.aliasdel", Arity: 2, Flags: defines, Run: failing.with(h.deleteAlias), Syntax: "alias",
		Summary: "Removes an alias.", Complexity: byAliases,
	}, {
		Name: "ft._aliasdelifx", Arity: 2, Flags: defines, Run: idempotent.with(h.deleteAlias), Syntax: "alias",
		Summary: "FT.ALIASDEL that does not mind a missing alias.", Complexity: byAliases,
	}, {
		Name: "ft.synupdate", Arity: -4, Flags: adds, Run: h.updateSynonyms, Syntax: "index group [SKIPINITIALSCAN] word [word ...]",
		Summary: "Adds words to a group of synonyms.", Complexity: "O(N) for N words in all groups",
	}, {
		Name: "ft.syndump", Arity: 2, Flags: reads, Run: h.dumpSynonyms, Syntax: "index",
		Summary: "Returns the groups of synonyms that each word is in.", Complexity: "O(N log N) for N words",
	}, {
		Name: "ft.synadd", Arity: -1, Flags: engine.Write | engine.DenyOOM,
		Run:     func(*engine.Call) error { return engine.Error("No longer supported, use FT.SYNUPDATE") },
		Summary: "Fails, as on Redis. FT.SYNUPDATE has replaced it.", Complexity: "O(1)",
	}}
}

// aliasTarget returns the index that is to get an alias.
func (h *handlers) aliasTarget(c *engine.Call) (*index.Index, error) {
	awaitWrites(c)
	x := h.catalog.Find(c.Args[2])
	if x == nil {
		return nil, fault.NoIndex.Errorf("Unknown index name (or name is an alias itself)")
	}
	if err := checkAccess(c, x.Definition, acl.ReadAccess); err != nil {
		return nil, err
	}
	if h.catalog.Find(c.Args[1]) != nil {
		return nil, fault.AliasConflict.Errorf("Alias conflicts with an existing index name")
	}
	return x, c.KeepNames(c.Args[1:2])
}

// aliasOwner returns the index that has the alias, or nil.
func (h *handlers) aliasOwner(c *engine.Call) (*index.Index, error) {
	awaitWrites(c)
	if x := h.aliased(c.Args[1]); x != nil {
		return x, checkAccess(c, x.Definition, acl.ReadAccess)
	}
	if h.catalog.Find(c.Args[1]) != nil {
		return nil, fault.NoIndex.Errorf("Alias does not belong to provided spec")
	}
	return nil, nil
}

// setAlias gives an index an alias, or takes it away.
func (h *handlers) setAlias(x *index.Index, alias string, has bool) {
	d := *x.Definition
	if d.Aliases = slices.DeleteFunc(slices.Clone(d.Aliases), func(a string) bool { return a == alias }); has {
		d.Aliases = append(d.Aliases, alias)
	}
	h.catalog.Redefine(x, &d)
}

func (h *handlers) addAlias(c *engine.Call, r repeat) error {
	x, err := h.aliasTarget(c)
	if err != nil {
		return err
	}
	if owner := h.aliased(c.Args[1]); owner != nil && (r == failing || owner != x) {
		return fault.IndexExists.Errorf("Alias already exists")
	}
	h.setAlias(x, string(c.Args[1]), true)
	return h.recordAs(c, "FT._ALIASADDIFNX")
}

func (h *handlers) updateAlias(c *engine.Call) error {
	owner, err := h.aliasOwner(c)
	if err != nil {
		return err
	}
	x, err := h.aliasTarget(c)
	if err != nil {
		return err
	}
	if owner != x {
		if owner != nil {
			h.setAlias(owner, string(c.Args[1]), false)
		}
		h.setAlias(x, string(c.Args[1]), true)
	}
	return h.recordAs(c, "FT.ALIASUPDATE")
}

func (h *handlers) deleteAlias(c *engine.Call, r repeat) error {
	switch owner, err := h.aliasOwner(c); {
	case err != nil:
		return err
	case owner != nil:
		h.setAlias(owner, string(c.Args[1]), false)
		return h.recordAs(c, "FT._ALIASDELIFX")
	case r == idempotent:
		return unchanged(c)
	}
	return engine.Error("Alias does not exist")
}

func (h *handlers) updateSynonyms(c *engine.Call) error {
	const maxWords, maxGroupsOfWord, copiedBytes = 1_000_000, 4096, 96
	x, err := h.describe(c)
	if err != nil {
		return err
	}
	args, group := words.Reader{Rest: c.Args[3:]}, string(c.Args[2])
	args.Take("SKIPINITIALSCAN") // Synonyms are looked up by queries, so there is nothing to scan.
	if err := c.KeepNames(args.Rest); err != nil {
		return err
	}
	if err := c.Reserve(copiedBytes*x.Synonyms.Len() + len(group)*len(args.Rest)); err != nil {
		return err
	}
	added := make([]analysis.Membership, 0, len(args.Rest))
	for _, word := range args.Rest {
		added = append(added, analysis.Membership{Word: string(word), Group: group})
		if len(x.Synonyms.Of(analysis.AppendFolded(nil, word))) >= maxGroupsOfWord {
			return engine.Error("Maximum group IDs per term limit reached")
		}
	}
	d := *x.Definition
	if d.Synonyms = d.Synonyms.With(added); d.Synonyms.Len() > maxWords {
		return engine.Error("Maximum synonym terms limit reached")
	}
	h.catalog.Redefine(x, &d)
	return h.recordAs(c, "FT.SYNUPDATE")
}

func (h *handlers) dumpSynonyms(c *engine.Call) error {
	x, err := h.describe(c)
	if err != nil {
		return err
	}
	synonyms := x.Synonyms
	if err := c.Reserve(synonyms.Len() * mem.SizeOf[string]()); err != nil {
		return err
	}
	c.Reply.Map(synonyms.Len())
	for _, word := range synonyms.Words() {
		groups := synonyms.Of([]byte(word))
		c.Reply.Field(word).Array(len(groups))
		for _, term := range groups {
			c.Reply.String(term[1:])
		}
	}
	return nil
}
