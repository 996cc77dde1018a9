package arraycmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/array"
)

func init() {
	types.Register(types.Description{
		Type:     array.Type,
		Traits:   value.Traits{Name: "array", Events: config.EventArray, PackedEncoding: func(*value.Cell) string { return array.Encoding }},
		RDB:      array.Codec,
		Families: []types.Family{{Group: "array", Category: "array", Commands: Commands}},
		Length:   types.Length{Command: "ARCOUNT", Unit: "elements"},
	})
}
