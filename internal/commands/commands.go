// Package commands builds a server's one table of commands. The packages below
// it hold the families that belong to no type and no feature.
package commands

import (
	"context"
	"slices"

	"github.com/redstartdb/redstart/internal/commands/aclcmd"
	"github.com/redstartdb/redstart/internal/commands/clustercmd"
	"github.com/redstartdb/redstart/internal/commands/conncmd"
	"github.com/redstartdb/redstart/internal/commands/dumpcmd"
	"github.com/redstartdb/redstart/internal/commands/infocmd"
	"github.com/redstartdb/redstart/internal/commands/keycmd"
	"github.com/redstartdb/redstart/internal/commands/persistcmd"
	"github.com/redstartdb/redstart/internal/commands/servercmd"
	"github.com/redstartdb/redstart/internal/commands/sortcmd"
	"github.com/redstartdb/redstart/internal/commands/tablecmd"
	"github.com/redstartdb/redstart/internal/commands/tracecmd"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/compress"
	"github.com/redstartdb/redstart/internal/features/evict"
	"github.com/redstartdb/redstart/internal/features/hotkeys"
	"github.com/redstartdb/redstart/internal/features/pubsub"
	"github.com/redstartdb/redstart/internal/features/pubsub/pubsubcmd"
	"github.com/redstartdb/redstart/internal/features/script/scriptcmd"
	"github.com/redstartdb/redstart/internal/features/search/searchcmd"
	"github.com/redstartdb/redstart/internal/features/tracking"
	"github.com/redstartdb/redstart/internal/storage/persist"
	"github.com/redstartdb/redstart/internal/types"
	_ "github.com/redstartdb/redstart/internal/types/all" // registers them
)

// A Mode is what the table takes from the way in which a server runs. The zero Mode is a lone server that stores nothing.
type Mode struct {
	Hub *pubsub.Hub
	// Storage brings the commands that save and search, and Shutdown serves SHUTDOWN.
	Storage  *persist.Manager
	Shutdown func(context.Context, config.ShutdownFlags) error
	// In a cluster, Cluster has the subcommands of CLUSTER, and Forward takes published messages to the other servers.
	Cluster map[string]engine.Handler
	Forward func(*engine.Call)
	// More are the commands of the floors above, such as those of replication.
	More []*engine.Command
}

// Install gives an engine its commands and its users.
func Install(e *engine.Engine, mode Mode) error {
	if mode.Hub == nil {
		mode.Hub = pubsub.New(e)
	}
	info := infocmd.Commands(e)
	var stored []*engine.Command
	var switchJournal func(context.Context) error
	flushAll := keycmd.FlushAll
	if m := mode.Storage; m != nil {
		search := engine.InModule(engine.Module{Name: "search", Version: engine.BundledVersion}, searchcmd.Commands(e)...)
		stored = slices.Concat(persistcmd.Commands(e, m, mode.Shutdown), search)
		flushAll, switchJournal = persistcmd.FlushAll(m), m.Switch
	}
	err := e.SetCommands(slices.Concat(
		info, engine.TransactionCommands(), conncmd.PingCommands(), conncmd.LoginCommands(),
		[]*engine.Command{conncmd.ClientCommand(tracking.New(e).Subcommands()...), tablecmd.Command()},
		aclcmd.Commands(e), servercmd.Commands(e, switchJournal), tracecmd.Commands(e), hotkeys.Commands(e), clustercmd.Commands(e, mode.Cluster),
		keycmd.Commands(flushAll), sortcmd.Commands(), dumpcmd.Commands(e),
		types.Commands(),
		scriptcmd.Commands(e), pubsubcmd.Commands(mode.Hub, mode.Forward),
		stored, mode.More,
	))
	if err != nil {
		return err
	}
	evict.New(e, compress.New(e))
	return aclcmd.LoadConfiguredUsers(e)
}
