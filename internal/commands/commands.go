// Package commands is the table of all commands. Each family's declarations and
// handlers are in a package below this one.
package commands

import (
	"github.com/redstartdb/redstart/internal/commands/aclcmd"
	"github.com/redstartdb/redstart/internal/commands/clustercmd"
	"github.com/redstartdb/redstart/internal/commands/conncmd"
	"github.com/redstartdb/redstart/internal/commands/dumpcmd"
	"github.com/redstartdb/redstart/internal/commands/infocmd"
	"github.com/redstartdb/redstart/internal/commands/keycmd"
	"github.com/redstartdb/redstart/internal/commands/servercmd"
	"github.com/redstartdb/redstart/internal/commands/sortcmd"
	"github.com/redstartdb/redstart/internal/commands/tablecmd"
	"github.com/redstartdb/redstart/internal/commands/tracecmd"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/evict"
	"github.com/redstartdb/redstart/internal/features/pubsub"
	"github.com/redstartdb/redstart/internal/features/pubsub/pubsubcmd"
	"github.com/redstartdb/redstart/internal/features/script/scriptcmd"
	"github.com/redstartdb/redstart/internal/features/tracking"
	"github.com/redstartdb/redstart/internal/types/hash/hashcmd"
	"github.com/redstartdb/redstart/internal/types/list/listcmd"
	"github.com/redstartdb/redstart/internal/types/set/setcmd"
	"github.com/redstartdb/redstart/internal/types/str/bitmapcmd"
	"github.com/redstartdb/redstart/internal/types/str/hllcmd"
	"github.com/redstartdb/redstart/internal/types/str/stringcmd"
	"github.com/redstartdb/redstart/internal/types/stream/streamcmd"
	"github.com/redstartdb/redstart/internal/types/zset/geocmd"
	"github.com/redstartdb/redstart/internal/types/zset/zsetcmd"
)

// Install gives an engine its commands.
func Install(e *engine.Engine) {
	infocmd.Install(e)
	e.Table.Add(engine.TransactionCommands()...)
	e.Table.Add(conncmd.PingCommands()...)
	e.Table.Add(conncmd.LoginCommands()...)
	e.Table.Add(conncmd.ClientCommand(tracking.New(e).Subcommands()...), tablecmd.Command())
	aclcmd.Install(e)
	servercmd.Install(e)
	tracecmd.Install(e)
	clustercmd.Install(e)
	e.Table.Add(keycmd.Commands()...)
	e.Table.Add(sortcmd.Commands()...)
	e.Table.Add(hashcmd.Commands()...)
	dumpcmd.Install(e)
	e.Table.Add(listcmd.Commands()...)
	e.Table.Add(setcmd.Commands()...)
	e.Table.Add(zsetcmd.Commands()...)
	e.Table.Add(geocmd.Commands()...)
	e.Table.Add(streamcmd.Commands()...)
	e.Table.Add(stringcmd.Commands()...)
	scriptcmd.Install(e)
	e.Table.Add(bitmapcmd.Commands()...)
	e.Table.Add(hllcmd.Commands()...)
	hub := pubsub.New(e)
	e.Publish, e.EndShardSubscription = hub.Publish, hub.EndShardSubscription
	e.Table.Add(pubsubcmd.Commands(hub)...)
	evict.New(e)
}
