package seriescmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/series"
)

func init() {
	types.Register(types.Description{
		Type:     series.Type,
		Traits:   value.Traits{Name: series.Name, Events: config.EventModule, KeptWhenEmpty: true},
		RDB:      series.Codec,
		Module:   engine.Module{Name: "timeseries", Version: engine.BundledVersion},
		Families: []types.Family{{Group: "timeseries", Category: "timeseries", Commands: Commands}},
	})
}
