// Package zsettype registers sorted sets. It stands apart from zsetcmd, on which geocmd builds.
package zsettype

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/zset"
	"github.com/redstartdb/redstart/internal/types/zset/geocmd"
	"github.com/redstartdb/redstart/internal/types/zset/zsetcmd"
)

func init() {
	types.Register(types.Description{
		Type:   value.ZSet,
		Traits: value.Traits{Name: "zset", Events: config.EventSortedSet, PackedEncoding: func(*value.Cell) string { return "listpack" }},
		RDB:    zset.Codec,
		Families: []types.Family{
			{Group: "sorted-set", Category: "sortedset", Commands: zsetcmd.Commands},
			{Group: "geo", Category: "geo", Commands: geocmd.Commands},
		},
		Length: types.Length{Command: "ZCARD", Unit: "members"},
	})
}
