package listcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/list"
)

func init() {
	types.Register(types.Description{
		Type:     value.List,
		Traits:   value.Traits{Name: "list", Events: config.EventList, PackedEncoding: func(*value.Cell) string { return "listpack" }},
		RDB:      list.Codec,
		Families: []types.Family{{Group: "list", Category: "list", Commands: Commands}},
		Length:   types.Length{Command: "LLEN", Unit: "items"},
	})
}
