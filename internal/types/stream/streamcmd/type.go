package streamcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/stream/streamrdb"
)

func init() {
	types.Register(types.Description{
		Type:     value.Stream,
		Traits:   value.Traits{Name: "stream", Events: config.EventStream, KeptWhenEmpty: true},
		RDB:      streamrdb.Codec,
		Families: []types.Family{{Group: "stream", Category: "stream", Commands: Commands}},
		Length:   types.Length{Command: "XLEN", Unit: "entries"},
	})
}
