// Package persistcmd holds the commands that save data and stop the server.
package persistcmd

import (
	"context"
	"errors"

	"github.com/redstartdb/redstart/internal/commands/keycmd"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/persist"
)

type handlers struct {
	*persist.Manager
	shutdown func(context.Context, config.ShutdownFlags) error
}

// Commands declares the family. shutdown returns once the server is sure to stop, or says why it is not.
func Commands(e *engine.Engine, m *persist.Manager, shutdown func(context.Context, config.ShutdownFlags) error) []*engine.Command {
	h := handlers{m, shutdown}
	const admin = engine.Admin | engine.NoScript | engine.NoAsyncLoading
	e.AddDebug(
		&engine.Command{Name: "reload", Arity: -2, Run: h.reload, Syntax: "[NOSAVE] [NOFLUSH] [MERGE]", Summary: "Saves the dump file, and replaces the data with its contents."},
		&engine.Command{Name: "loadaof", Arity: 2, Run: h.reloadJournal, Summary: "Replaces the data with what a restart would load."},
	)
	return engine.InGroup("server",
		&engine.Command{Name: "save", Arity: 1, Flags: admin | engine.NoMulti, Run: h.save,
			Summary: "Writes the dump file, and replies when it is on disk.", Complexity: "O(N) for N keys in all databases"},
		&engine.Command{Name: "bgsave", Arity: -1, Flags: admin | engine.Exclusive, Run: h.saveInBackground, Syntax: "[SCHEDULE]",
			Summary: "Starts writing the dump file.", Complexity: "O(1)"},
		&engine.Command{Name: "bgrewriteaof", Arity: 1, Flags: admin, Run: h.compact,
			Summary: "Starts compacting the journal.", Complexity: "O(1)"},
		&engine.Command{Name: "lastsave", Arity: 1, Flags: engine.Loading | engine.Stale | engine.Fast, Run: h.lastSave,
			Categories: "admin dangerous", Tips: "nondeterministic_output",
			Summary: "Returns when the dump file was last written.", Complexity: "O(1)"},
		&engine.Command{Name: "shutdown", Arity: -1, Run: h.stop, FlagsFor: shutdownFlags,
			Flags:  engine.Admin | engine.NoScript | engine.Loading | engine.Stale | engine.NoMulti | engine.AllowBusy | engine.Roaming,
			Syntax: "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]", Summary: "Saves as configured, and stops the server.", Complexity: "O(N) for N keys when saving"},
	)
}

const errSaving engine.Error = "ERR Background save already in progress"

func (h handlers) save(c *engine.Call) error {
	if h.Saving() {
		return errSaving
	}
	return c.Await(h.Save)
}

func (h handlers) saveInBackground(c *engine.Call) error {
	schedule := len(c.Args) == 2 && engine.Is(c.Args[1], "schedule")
	if len(c.Args) > 1 && !schedule {
		return engine.ErrSyntax
	}
	err := persist.ErrBusy
	if c.Origin == engine.FromClient { // A snapshot must not hold half of a transaction.
		err = h.BeginSave(c)
	}
	switch {
	case err == nil:
		c.Reply.Status("Background saving started")
	case errors.Is(err, persist.ErrSaving) || h.Saving():
		return errSaving
	case schedule || c.Origin != engine.FromClient:
		h.ScheduleSave()
		c.Reply.Status("Background saving scheduled")
	default:
		return engine.Error("ERR Another child process is active (AOF?): can't BGSAVE right now. " +
			"Use BGSAVE SCHEDULE in order to schedule a BGSAVE whenever possible.")
	}
	return nil
}

func (h handlers) compact(c *engine.Call) error {
	switch err := h.BeginCompaction(); {
	case errors.Is(err, persist.ErrCompacting):
		return engine.Error("ERR Background append only file rewriting already in progress")
	case err != nil || c.Origin != engine.FromClient:
		c.Reply.Status("Background append only file rewriting scheduled")
	default:
		c.Reply.Status("Background append only file rewriting started")
	}
	return nil
}

func (h handlers) lastSave(c *engine.Call) error {
	c.Reply.Int64(h.LastSave().Unix())
	return nil
}

func (h handlers) reload(c *engine.Call) error {
	var options persist.ReloadOptions
	for _, arg := range c.Args[2:] {
		switch {
		case engine.Is(arg, "nosave"):
			options.NoSave = true
		case engine.Is(arg, "noflush"):
			options.NoFlush = true
		case engine.Is(arg, "merge"):
			options.Merge = true
		default:
			return engine.Error("ERR DEBUG RELOAD only supports the MERGE, NOFLUSH and NOSAVE options.")
		}
	}
	return c.Await(func(ctx context.Context) error {
		err := h.ReloadDump(ctx, options)
		if errors.Is(err, persist.ErrDumpNotLoaded) {
			return engine.Error("Error trying to load the RDB dump, check server logs.")
		}
		return err
	})
}

func (h handlers) reloadJournal(c *engine.Call) error { return c.Await(h.ReloadJournal) }

func parseShutdown(args [][]byte) (flags config.ShutdownFlags, abort bool, err error) {
	for _, arg := range args[1:] {
		switch {
		case engine.Is(arg, "nosave"):
			flags.NoSave = true
		case engine.Is(arg, "save"):
			flags.Save = true
		case engine.Is(arg, "now"):
			flags.Now = true
		case engine.Is(arg, "force"):
			flags.Force = true
		case engine.Is(arg, "abort"):
			abort = true
		default:
			err = engine.ErrSyntax
		}
	}
	if flags.Save && flags.NoSave || abort && flags != (config.ShutdownFlags{}) {
		err = engine.ErrSyntax
	}
	return flags, abort, err
}

// shutdownFlags lets only SHUTDOWN NOSAVE past a busy script, whose changes are half made.
// It waits for one that is not busy yet.
func shutdownFlags(c *engine.Call) engine.Flags {
	if flags, _, _ := parseShutdown(c.Args); flags.NoSave {
		return c.Flags
	}
	return c.Flags &^ engine.AllowBusy
}

func (h handlers) stop(c *engine.Call) error {
	flags, abort, err := parseShutdown(c.Args)
	switch {
	case err != nil:
		return err
	case abort:
		return engine.Error("ERR No shutdown in progress.")
	case !c.CanBlock():
		return engine.Error("ERR SHUTDOWN needs a connection")
	}
	if busy := c.ExcludeOthers(); busy != nil && !flags.NoSave {
		return busy
	}
	return c.Detach(func(ctx context.Context, _ *resp.Writer) error {
		// The server stops even if the client does not wait to see it.
		if h.shutdown(context.WithoutCancel(ctx), flags) != nil {
			return engine.Error("ERR Errors trying to SHUTDOWN. Check logs.")
		}
		<-ctx.Done()
		return nil
	})
}

// FlushAll returns the handler of FLUSHALL, which also replaces the dump file if a restart would otherwise bring the data back from there.
func FlushAll(m *persist.Manager) engine.Handler { return handlers{Manager: m}.flushAll }

func (h handlers) flushAll(c *engine.Call) error {
	saves := h.ReliesOnSaveRules()
	var then func(context.Context)
	if saves && c.CanBlock() {
		then = h.SaveIfPossible
	}
	if err := keycmd.Flush(c, engine.AllDatabases, then); err != nil {
		return err
	}
	h.CancelSnapshot()
	if saves && then == nil {
		h.ScheduleSave()
	}
	return nil
}
