package hashcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/hash"
)

func init() {
	types.Register(types.Description{
		Type: value.Hash,
		Traits: value.Traits{
			Name: "hash", Events: config.EventHash,
			PackedEncoding: func(cell *value.Cell) string { return hash.Of(cell).Encoding() },
			Fields: &value.FieldExpiry{
				Deadline: func(cell value.Cell) int64 { return hash.Of(&cell).Deadline() },
				RemoveDue: func(cell *value.Cell, now int64, limit int, visit func(name []byte)) {
					hash.At(cell, now).RemoveDue(limit, visit)
				},
				Command: "HDEL", Event: "hexpired",
			},
		},
		RDB:      hash.Codec,
		Families: []types.Family{{Group: "hash", Category: "hash", Commands: Commands}},
		Length:   types.Length{Command: "HLEN", Unit: "fields"},
	})
}
