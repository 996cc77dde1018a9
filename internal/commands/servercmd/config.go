package servercmd

import (
	"context"
	"errors"
	"slices"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

func configCommand(switchJournal func(context.Context) error) *engine.Command {
	return &engine.Command{Name: "config", Arity: -2, Summary: "Reads and changes settings.", Subcommands: []*engine.Command{{
		Name: "get", Syntax: "pattern [pattern ...]", Arity: -3, Flags: admin, Run: getConfig,
		Summary: "Returns the settings whose names match.", Complexity: "O(N) for N patterns",
	}, {
		Name: "set", Syntax: "name value [name value ...]", Arity: -4, Flags: admin | engine.Exclusive, Tips: engine.TipEveryNode,
		Run: func(c *engine.Call) error { return setConfig(c, switchJournal) }, Secret: secretSetting,
		Summary: "Changes all of the settings, or none.", Complexity: "O(N) for N settings",
	}, {
		Name: "rewrite", Arity: 2, Flags: admin, Tips: engine.TipEveryNode, Run: rewriteConfig,
		Summary: "Saves the current settings to the configuration file.", Complexity: "O(1)",
	}, {
		Name: "resetstat", Arity: 2, Flags: admin | engine.Exclusive, Tips: engine.TipEveryNode, Run: resetStats,
		Summary: "Sets the counters of INFO to zero.", Complexity: "O(1)",
	}, engine.Help()}}
}

func getConfig(c *engine.Call) error {
	pairs := c.Settings.Match(c.Args[2:]...)
	c.Reply.Map(len(pairs) / 2)
	for _, text := range pairs {
		c.Reply.String(text)
	}
	return nil
}

// secretSetting hides the values of secrets, and unknown names, which may be such values out of place.
func secretSetting(args [][]byte, i int) bool {
	if i%2 == 0 {
		_, known := config.Secret(string(args[i]))
		return !known
	}
	secret, known := config.Secret(string(args[i-1]))
	return i > 2 && (secret || !known)
}

func setConfig(c *engine.Call, switchJournal func(context.Context) error) error {
	pairs, journaled := c.Strings(2), c.Engine.Config.Load().AppendOnly
	if err := c.Engine.Config.SetByClient(c.Session.Local(), pairs...); err != nil {
		return engine.Errorf("ERR %v", err)
	}
	// This is not left to OnChange, which could not undo it, nor see a password
	// being set again after ACL SETUSER had replaced it.
	for pair := range slices.Chunk(pairs, 2) {
		if engine.Is([]byte(pair[0]), "requirepass") {
			c.Engine.ACL.RequirePassword(pair[1])
		}
	}
	if switchJournal != nil && c.Engine.Config.Load().AppendOnly != journaled && c.CanBlock() {
		return c.Await(switchJournal)
	}
	c.Reply.OK()
	return nil
}

func rewriteConfig(c *engine.Call) error {
	var users config.Users
	if c.Settings.ACLFile == "" {
		users = acl.Declarations{Registry: c.Engine.ACL, RequirePass: c.Engine.Config.Load().RequirePass}
	}
	switch err := c.Engine.Config.Rewrite(users); {
	case errors.Is(err, config.ErrNoFile):
		return engine.Errorf("ERR %v", err)
	case err != nil:
		return engine.Errorf("ERR Rewriting config file: %v", err)
	}
	c.Reply.OK()
	return nil
}

func resetStats(c *engine.Call) error {
	c.ResetStats()
	c.Reply.OK()
	return nil
}
