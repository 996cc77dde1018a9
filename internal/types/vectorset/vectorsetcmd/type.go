package vectorsetcmd

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/vectorset"
)

func init() {
	types.Register(types.Description{
		Type:     vectorset.Type,
		Traits:   value.Traits{Name: "vectorset"},
		RDB:      vectorset.Codec,
		Families: []types.Family{{Group: "vectorset", Commands: Commands}},
		Length:   types.Length{Command: "VCARD", Unit: "elements"},
		Module:   engine.Module{Name: "vectorset", Version: 1},
	})
}
