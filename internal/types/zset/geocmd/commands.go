// Package geocmd holds the geospatial commands, which keep places in sorted sets.
package geocmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/zset/zsetcmd"
)

var readsKey = engine.OneKey(1, engine.RO|engine.Access)

// Commands declares the family.
func Commands() []*engine.Command {
	return []*engine.Command{
		{
			Name: "geoadd", Arity: -5, Flags: engine.Write | engine.DenyOOM, Keys: engine.OneKey(1, engine.RW|engine.Update),
			Run:     geoadd,
			Syntax:  "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
			Summary: "Adds places to a sorted set, or moves them.", Complexity: "O(log N) for each member",
		},
		{
			Name: "geopos", Arity: -2, Flags: engine.SharedRead, Keys: readsKey,
			Run: geopos, Prefetch: zsetcmd.PrefetchMembers,
			Syntax:  "key [member ...]",
			Summary: "Gives the longitude and latitude of members.", Complexity: "O(1) for each member",
		},
		{
			Name: "geohash", Arity: -2, Flags: engine.SharedRead, Keys: readsKey,
			Run: geohash, Prefetch: zsetcmd.PrefetchMembers,
			Syntax:  "key [member ...]",
			Summary: "Gives the standard geohash of members.", Complexity: "O(1) for each member",
		},
		{
			Name: "geodist", Arity: -4, Flags: engine.SharedRead, Keys: readsKey,
			Run: geodist, Prefetch: zsetcmd.PrefetchMembers,
			Syntax:  "key member1 member2 [M | KM | FT | MI]",
			Summary: "Measures the distance between two members.", Complexity: "O(1)",
		},
		{
			Name: "geosearch", Arity: -7, Flags: engine.SharedRead, Keys: readsKey,
			Run:     searchForm{}.run,
			Syntax:  "key <FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS radius <M | KM | FT | MI> | BYBOX width height <M | KM | FT | MI>> [ASC | DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
			Summary: "Lists the members in a circle or a box.", Complexity: "O(log N + M) for M members near the area",
		},
		{
			Name: "geosearchstore", Arity: -8, Flags: engine.Write | engine.DenyOOM, Keys: slices.Concat(engine.OneKey(1, engine.OW|engine.Update), engine.OneKey(2, engine.RO|engine.Access)),
			Run:     searchForm{stores: true}.run,
			Syntax:  "destination source <FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS radius <M | KM | FT | MI> | BYBOX width height <M | KM | FT | MI>> [ASC | DESC] [COUNT count [ANY]] [STOREDIST]",
			Summary: "Stores the members in a circle or a box.", Complexity: "O(log N + M) for M members near the area",
		},
		{
			Name: "georadius", Arity: -6, Flags: engine.Write | engine.DenyOOM, Keys: radiusKeys(6),
			Run: searchForm{centre: atPoint, stores: true}.run, FindKeys: findRadiusKeys(6),
			Syntax:  "key longitude latitude radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [ASC | DESC] [COUNT count [ANY]] [STORE key | STOREDIST key]",
			Summary: "Lists or stores the members around a point.", Complexity: "O(log N + M) for M members near the area",
		},
		{
			Name: "georadius_ro", Arity: -6, Flags: engine.SharedRead, Keys: readsKey,
			Run:     searchForm{centre: atPoint}.run,
			Syntax:  "key longitude latitude radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [ASC | DESC] [COUNT count [ANY]]",
			Summary: "Lists the members around a point.", Complexity: "O(log N + M) for M members near the area",
		},
		{
			Name: "georadiusbymember", Arity: -5, Flags: engine.Write | engine.DenyOOM, Keys: radiusKeys(5),
			Run: searchForm{centre: atMember, stores: true}.run, FindKeys: findRadiusKeys(5),
			Syntax:  "key member radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [ASC | DESC] [COUNT count [ANY]] [STORE key | STOREDIST key]",
			Summary: "Lists or stores the members around a member.", Complexity: "O(log N + M) for M members near the area",
		},
		{
			Name: "georadiusbymember_ro", Arity: -5, Flags: engine.SharedRead, Keys: readsKey,
			Run:     searchForm{centre: atMember}.run,
			Syntax:  "key member radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [ASC | DESC] [COUNT count [ANY]]",
			Summary: "Lists the members around a member.", Complexity: "O(log N + M) for M members near the area",
		},
	}
}

// radiusKeys describes the keys of a GEORADIUS whose options start at an index.
func radiusKeys(options int) []engine.KeySpec {
	return slices.Concat(readsKey, []engine.KeySpec{
		{Flags: engine.OW | engine.Update, First: options, Keyword: "STORE", Step: 1},
		{Flags: engine.OW | engine.Update, First: options, Keyword: "STOREDIST", Step: 1},
	})
}

// findRadiusKeys finds the one destination that counts, which is the last.
func findRadiusKeys(options int) func([][]byte, []int) ([]int, bool) {
	return func(args [][]byte, dst []int) ([]int, bool) {
		destination := 0
		for i := options; i+1 < len(args); i++ {
			if engine.Is(args[i], "store") || engine.Is(args[i], "storedist") {
				i++
				destination = i
			}
		}
		if destination == 0 {
			return append(dst, 1), true
		}
		return append(dst, 1, destination), true
	}
}
