// Package aclcmd holds the ACL command, which manages users. The engine enforces their rules.
package aclcmd

import (
	"time"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/commands/conncmd"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

// Commands declares ACL, keeps its log, and makes new users follow acl-pubsub-default.
func Commands(e *engine.Engine) []*engine.Command {
	e.Config.OnChange(func(_, next *config.Settings) error {
		e.ACL.GrantChannelsByDefault(next.ACLPubSubDefault == "allchannels")
		return nil
	})
	e.Observe(&engine.Observer{Refused: func(c *engine.Call, refusal acl.Refusal) {
		const entryBytes = 1 << 10
		if c.Keep(entryBytes+conncmd.DescriptionBytes(c.Session)) != nil {
			return
		}
		e.ACL.Log.Add(refusal, conncmd.Describe(c.Session, c.Now), time.UnixMilli(c.Now), c.Settings.ACLLogMaxLen)
	}})
	const (
		public = engine.NoScript | engine.Loading | engine.Stale
		admin  = public | engine.Admin
	)
	secret := engine.SecretFrom(2)
	return []*engine.Command{{Name: "acl", Arity: -2, Group: "server", Summary: "Manages users and what they may do.", Subcommands: []*engine.Command{{
		Name: "setuser", Syntax: "username [rule [rule ...]]", Arity: -3, Flags: admin | engine.Exclusive, Tips: engine.TipEveryNode,
		Run: setUser, Secret: secret,
		Summary: "Creates a user or changes its rules.", Complexity: "O(N) for N rules",
	}, {
		Name: "getuser", Syntax: "username", Arity: 3, Flags: admin, Run: getUser, Secret: secret,
		Summary: "Returns a user's flags, password hashes and permissions.", Complexity: "O(N) for N rules",
	}, {
		Name: "deluser", Syntax: "username [username ...]", Arity: -3, Flags: admin | engine.Exclusive, Tips: engine.TipEveryNode,
		Run: deleteUsers, Secret: secret,
		Summary: "Deletes users and closes their connections.", Complexity: "O(N) for N connections",
	}, {
		Name: "users", Arity: 2, Flags: admin, Run: listNames,
		Summary: "Lists the users' names.", Complexity: "O(N) for N users",
	}, {
		Name: "list", Arity: 2, Flags: admin, Run: listRules,
		Summary: "Lists the users with their rules, as an ACL file has them.", Complexity: "O(N) for N users",
	}, {
		Name: "load", Arity: 2, Flags: admin | engine.Exclusive, Run: loadFile,
		Summary: "Replaces the users by those of the ACL file.", Complexity: "O(N) for N users",
	}, {
		Name: "save", Arity: 2, Flags: admin | engine.Exclusive, Tips: engine.TipEveryNode, Run: saveFile,
		Summary: "Writes the users to the ACL file.", Complexity: "O(N) for N users",
	}, {
		Name: "whoami", Arity: 2, Flags: public, Run: whoAmI,
		Summary: "Returns the name of the connection's user.", Complexity: "O(1)",
	}, {
		Name: "cat", Syntax: "[category]", Arity: -2, Flags: public, Run: listCategories,
		Summary: "Lists the categories, or the commands in one.", Complexity: "O(N) for N commands",
	}, {
		Name: "genpass", Syntax: "[bits]", Arity: -2, Flags: public, Run: generatePassword,
		Summary: "Returns a random password, of 256 bits by default.", Complexity: "O(1)",
	}, {
		Name: "dryrun", Syntax: "username command [arg [arg ...]]", Arity: -4, Flags: admin, Run: dryRun, Secret: engine.SecretFrom(4),
		Summary: "Says whether a user may run a command, without running it.", Complexity: "O(1)",
	}, {
		Name: "log", Syntax: "[count | RESET]", Arity: -2, Flags: admin, Run: showLog,
		Summary: "Lists the latest refusals, or forgets them.", Complexity: "O(N) for N entries",
	}, engine.Help()}}}
}
