// Package command is the table of all commands. Each family's declarations and
// handlers are in a package below this one.
package command

import (
	"github.com/redstartdb/redstart/internal/command/aclcmd"
	"github.com/redstartdb/redstart/internal/command/bitmapcmd"
	"github.com/redstartdb/redstart/internal/command/clustercmd"
	"github.com/redstartdb/redstart/internal/command/conncmd"
	"github.com/redstartdb/redstart/internal/command/dumpcmd"
	"github.com/redstartdb/redstart/internal/command/geocmd"
	"github.com/redstartdb/redstart/internal/command/hashcmd"
	"github.com/redstartdb/redstart/internal/command/hllcmd"
	"github.com/redstartdb/redstart/internal/command/infocmd"
	"github.com/redstartdb/redstart/internal/command/keycmd"
	"github.com/redstartdb/redstart/internal/command/listcmd"
	"github.com/redstartdb/redstart/internal/command/pubsubcmd"
	"github.com/redstartdb/redstart/internal/command/scriptcmd"
	"github.com/redstartdb/redstart/internal/command/servercmd"
	"github.com/redstartdb/redstart/internal/command/setcmd"
	"github.com/redstartdb/redstart/internal/command/sortcmd"
	"github.com/redstartdb/redstart/internal/command/streamcmd"
	"github.com/redstartdb/redstart/internal/command/stringcmd"
	"github.com/redstartdb/redstart/internal/command/tablecmd"
	"github.com/redstartdb/redstart/internal/command/tracecmd"
	"github.com/redstartdb/redstart/internal/command/zsetcmd"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/evict"
	"github.com/redstartdb/redstart/internal/pubsub"
	"github.com/redstartdb/redstart/internal/tracking"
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
