package stringcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/str"
	"github.com/redstartdb/redstart/internal/types/str/bitmapcmd"
	"github.com/redstartdb/redstart/internal/types/str/hllcmd"
)

func init() {
	types.Register(types.Description{
		Type:   value.String,
		Traits: value.Traits{Name: "string", Events: config.EventString, PackedEncoding: packedEncoding, KeptWhenEmpty: true},
		RDB:    str.Codec,
		Families: []types.Family{
			{Group: "string", Category: "string", Commands: Commands},
			{Group: "bitmap", Category: "bitmap", Commands: bitmapcmd.Commands},
			{Group: "hyperloglog", Category: "hyperloglog", Commands: hllcmd.Commands},
		},
		Length: types.Length{Command: "STRLEN", Unit: "bytes"},
	})
}

func packedEncoding(cell *value.Cell) string {
	const longestEmbedded = 44
	if _, isInt := str.Of(cell).Int(); isInt {
		return "int"
	}
	if len(cell.Packed()) <= longestEmbedded {
		return "embstr"
	}
	return "raw"
}
