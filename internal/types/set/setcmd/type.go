package setcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/set"
)

func init() {
	types.Register(types.Description{
		Type:     value.Set,
		Traits:   value.Traits{Name: "set", Events: config.EventSet, PackedEncoding: func(cell *value.Cell) string { return set.Of(cell).Encoding() }},
		RDB:      set.Codec,
		Families: []types.Family{{Group: "set", Category: "set", Commands: Commands}},
		Length:   types.Length{Command: "SCARD", Unit: "members"},
	})
}
