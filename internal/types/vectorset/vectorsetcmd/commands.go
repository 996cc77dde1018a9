// Package vectorsetcmd holds the commands on vector sets.
package vectorsetcmd

import "github.com/redstartdb/redstart/internal/engine"

// Commands declares the family.
func Commands() []*engine.Command {
	const read, fast = engine.SharedRead, engine.SharedRead | engine.Fast
	// Redis declares this of the reads too, so ACL rules for it give those both kinds of access.
	key := engine.OneKey(1, engine.RW|engine.Access|engine.Update)
	commands := []*engine.Command{{
		Name: "vadd", Arity: -5, Flags: engine.Write | engine.DenyOOM, Keys: key,
		Syntax:  "key [REDUCE dim] <FP32 blob | VALUES count value [value ...]> element [CAS] [NOQUANT | BIN | Q8] [EF breadth] [SETATTR attributes] [M links]",
		Summary: "Adds an element to a vector set, or replaces its vector.", Complexity: "O(log N)",
		Run: vadd,
	}, {
		Name: "vrem", Arity: 3, Flags: engine.Write, Keys: key, Syntax: "key element",
		Summary: "Removes an element of a vector set.", Complexity: "O(log N)",
		Run: vrem,
	}, {
		Name: "vsetattr", Arity: 4, Flags: engine.Write | engine.Fast, Keys: key, Syntax: "key element attributes",
		Summary: "Sets or removes the attributes of an element of a vector set.", Complexity: "O(1)",
		Run: vsetattr,
	}, {
		Name: "vsim", Arity: -4, Flags: read, Keys: key,
		Syntax: "key <ELE element | FP32 blob | VALUES count value [value ...]> [WITHSCORES] [WITHATTRIBS] [COUNT count] [EPSILON distance] " +
			"[EF breadth] [FILTER expression] [FILTER-EF effort] [TRUTH] [NOTHREAD]",
		Summary: "Returns the elements that are most similar to a vector.", Complexity: "O(log N), or O(N) with TRUTH or a filter that passes few",
		Run: vsim,
	}, {
		Name: "vcard", Arity: 2, Flags: fast, Keys: key, Syntax: "key",
		Summary: "Returns the number of elements of a vector set.", Complexity: "O(1)",
		Run: vcard,
	}, {
		Name: "vdim", Arity: 2, Flags: fast, Keys: key, Syntax: "key",
		Summary: "Returns the dimension of a vector set.", Complexity: "O(1)",
		Run: vdim,
	}, {
		Name: "vemb", Arity: -3, Flags: fast, Keys: key, Syntax: "key element [RAW]",
		Summary: "Returns the vector of an element.", Complexity: "O(1)",
		Run: vemb,
	}, {
		Name: "vgetattr", Arity: 3, Flags: fast, Keys: key, Syntax: "key element",
		Summary: "Returns the attributes of an element of a vector set.", Complexity: "O(1)",
		Run: vgetattr,
	}, {
		Name: "vinfo", Arity: 2, Flags: fast, Keys: key, Syntax: "key",
		Summary: "Describes a vector set.", Complexity: "O(1)",
		Run: vinfo,
	}, {
		Name: "vismember", Arity: 3, Flags: read, Keys: key, Syntax: "key element",
		Summary: "Tells whether a vector set has an element.", Complexity: "O(1)",
		Run: vismember,
	}, {
		Name: "vlinks", Arity: -3, Flags: fast, Keys: key, Syntax: "key element [WITHSCORES]",
		Summary: "Returns the neighbours of an element at each level of the graph.", Complexity: "O(1)",
		Run: vlinks,
	}, {
		Name: "vrandmember", Arity: -2, Flags: read, Keys: key, Syntax: "key [count]",
		Summary: "Returns random elements of a vector set.", Complexity: "O(N) for N elements returned",
		Run: vrandmember,
	}, {
		Name: "vrange", Arity: -4, Flags: read, Keys: key, Syntax: "key start end [count]",
		Summary: "Returns the elements of a vector set that lie between two names.", Complexity: "O(log N + M) for M elements returned",
		Run: vrange,
	}}
	for _, cmd := range commands {
		cmd.Capitals = true
	}
	return engine.InGroup("vectorset", commands...)
}
