package jsoncmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/json"
)

func init() {
	types.Register(types.Description{
		Type: json.Type,
		Traits: value.Traits{
			Name: json.Name, Events: config.EventModule, KeptWhenEmpty: true,
			PackedEncoding: func(*value.Cell) string { return json.Encoding },
		},
		RDB:      json.Codec,
		Families: []types.Family{{Group: "json", Category: "json", Commands: Commands}},
		Module:   engine.Module{Name: "ReJSON", Version: engine.BundledVersion},
	})
}
