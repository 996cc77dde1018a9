package engine

import (
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/acl"
)

var groupCategories = map[string]acl.Category{
	"generic": acl.Keyspace, "connection": acl.Connection, "transactions": acl.Transaction, "scripting": acl.Scripting,
	"search": acl.Search,
}

// DefineGroup says which ACL category a further group of commands implies. It is for init functions.
func DefineGroup(group string, category acl.Category) { groupCategories[group] = category }

var flagCategories = map[Flags]acl.Category{
	Write: acl.Write, ReadOnly: acl.Read, Admin: acl.Admin | acl.Dangerous, PubSub: acl.PubSub, Fast: acl.Fast, Blocking: acl.Blocking,
}

// ACLCategories returns the categories that the command declares or that its group and flags imply.
func (cmd *Command) ACLCategories() acl.Category {
	var all acl.Category
	for name := range strings.FieldsSeq(cmd.Categories) {
		category, _ := acl.CategoryNamed(name) // A test compares the outcome with Redis's.
		all |= category
	}
	core := cmd.Module.Name == ""
	if cmd.Run != nil && (all&^acl.Dangerous == 0 || !core) {
		all |= groupCategories[cmd.Group]
	}
	for flag, category := range flagCategories {
		if cmd.Flags.Has(flag) && (flag != ReadOnly || all&acl.Scripting == 0) && (flag != Fast || core) {
			all |= category
		}
	}
	if all&acl.Fast == 0 && core {
		all |= acl.Slow
	}
	return all
}

func (e *Engine) aclCommands() []acl.Command {
	commands := make([]acl.Command, len(e.Table.All()))
	for id, cmd := range e.Table.All() {
		commands[id] = acl.Command{Name: cmd.FullName, Categories: cmd.ACLCategories()}
	}
	return commands
}

// NeedsLogin reports whether a new connection has to authenticate.
func (e *Engine) NeedsLogin() bool {
	user := e.ACL.Default()
	return !user.NoPassword() || !user.Enabled()
}

// LogOut makes the session the default user's, authenticated only if that takes no password.
func (s *Session) LogOut() { s.User, s.Unauthenticated = s.Engine.ACL.Default(), s.Engine.NeedsLogin() }

// checkAccess is for sessions that are unauthenticated or have a restricted user.
func (c *Call) checkAccess() error {
	s := c.Session
	if s.Unauthenticated && !c.Flags.Has(NoAuth) {
		if c.Engine.NeedsLogin() {
			return Error("NOAUTH Authentication required.")
		}
		s.Unauthenticated = false
	}
	verdict := c.Permits(s.User, c.Command, c.Args)
	if verdict.Reason == acl.Allowed {
		return nil
	}
	object := string(verdict.Object)
	if verdict.Reason == acl.DeniedCommand {
		object = c.Command.FullName
	}
	c.LogRefusal(verdict.Reason, object, s.User.Name())
	explanation := verdict.Explain(s.User.Name(), c.Command.FullName, false)
	switch c.Origin {
	case FromScript:
		return Error("ERR ACL failure in script: " + explanation)
	case FromTransaction:
		return Error("NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
			"This command is no longer allowed for the following reason: " + lateRefusals[verdict.Reason])
	}
	return Error("NOPERM " + explanation)
}

var lateRefusals = map[acl.Reason]string{
	acl.DeniedCommand:  "no permission to execute the command or subcommand",
	acl.DeniedDatabase: "no permission to access the database",
	acl.DeniedKey:      "no permission to touch the specified keys",
	acl.DeniedChannel:  "no permission to access one of the channels used as arguments",
}

// LogRefusal tells the observers that a user lacked a right.
func (c *Call) LogRefusal(reason acl.Reason, object, user string) {
	refusal := acl.Refusal{Reason: reason, Context: "toplevel", Object: object, User: user}
	if c.Origin == FromScript {
		refusal.Context = "lua"
	} else if c.Session.transaction != nil {
		refusal.Context = "multi"
	}
	for _, o := range c.Engine.observers.Load().refused {
		o.Refused(c, refusal)
	}
}

// Permits decides whether a user may run a command, whose args have a valid arity.
func (c *Call) Permits(user *acl.User, cmd *Command, args [][]byte) acl.Verdict {
	if user.Unrestricted() {
		return acl.Verdict{}
	}
	return user.Check(c.aclRequest(cmd, args))
}

// MayReadEveryKey reports whether the command may read keys that it does not name, as SORT BY and GET do.
func (c *Call) MayReadEveryKey() bool {
	s := c.Session
	return s.Replaying() || s.User.Unrestricted() || s.User.MayReadEveryKey(c.aclRequest(c.Command, c.Args))
}

// MayRead reports whether the command may read a key that it does not name.
func (c *Call) MayRead(name []byte) bool {
	s := c.Session
	if s.Replaying() || s.User.Unrestricted() {
		return true
	}
	req := c.aclRequest(c.Command, c.Args)
	req.Keys = append(req.Keys, acl.Key{Name: name, Access: acl.ReadAccess})
	return s.User.Check(req).Reason == acl.Allowed
}

// MayAccessPrefixes reports whether the command may use every key that starts with one of the prefixes.
func (c *Call) MayAccessPrefixes(prefixes []string, access acl.Access) bool {
	s := c.Session
	return s.Replaying() || s.User.Unrestricted() || s.User.MayAccessPrefixes(c.aclRequest(c.Command, c.Args), prefixes, access)
}

// accessScratch is the memory of a worker's access checks.
type accessScratch struct {
	request acl.Request
	keys    KeyUses
}

func (c *Call) aclRequest(cmd *Command, args [][]byte) *acl.Request {
	w := c.worker
	req := &w.permission.request
	req.Command, req.Exempt, req.Args, req.Database = cmd.ID, cmd.Flags.Has(NoAuth), args, c.Session.DB
	req.Keys, req.Channels, req.Patterns = req.Keys[:0], nil, false
	if cmd.soleKey != 0 && cmd.Keys[0].Flags&(VariableFlags|NotKey) == 0 {
		req.Keys = append(req.Keys, acl.Key{Name: args[cmd.soleKey], Access: cmd.Keys[0].Flags.access()})
		return req
	}
	switch cmd.FullName {
	case "publish", "spublish":
		req.Channels = args[1:2]
	case "subscribe", "ssubscribe", "psubscribe":
		req.Channels, req.Patterns = args[1:], cmd.Name == "psubscribe"
	}
	// Arguments that make no sense are the handler's to refuse.
	w.permission.keys.Find(cmd, args)
	req.Keys = slices.Grow(req.Keys, len(w.permission.keys.All))
	for _, use := range w.permission.keys.All {
		req.Keys = append(req.Keys, acl.Key{Name: args[use.Index], Access: use.Flags.access()})
	}
	return req
}

func (f KeyFlags) access() (needed acl.Access) {
	if f&Access != 0 {
		needed |= acl.ReadAccess
	}
	if f&(Update|Insert|Delete) != 0 {
		needed |= acl.WriteAccess
	}
	return needed
}

// A KeyUse is a key among a command's arguments, and what that call does with it.
type KeyUse struct {
	Index int
	Flags KeyFlags
}

// KeyUses lists the keys of a request, in memory that it reuses.
type KeyUses struct {
	All     []KeyUse
	indexes []int
}

// Find is Command.KeyIndexes with each key's flags, and without channels. A key
// that only FindKeys can find has the flags of the last KeySpec.
func (u *KeyUses) Find(cmd *Command, args [][]byte) (ok bool) {
	last := len(cmd.Keys) - 1
	if cmd.soleKey != 0 {
		u.indexes, ok = append(u.indexes[:0], cmd.soleKey), true
	} else {
		u.indexes, ok = cmd.KeyIndexes(args, u.indexes[:0])
	}
	u.All = slices.Grow(u.All[:0], len(u.indexes))
	for _, index := range u.indexes {
		flags := cmd.Keys[last].Flags
		for i := range cmd.Keys[:last] {
			var room [4]int
			if found, _ := cmd.Keys[i].Find(args, room[:0]); slices.Contains(found, index) {
				flags = cmd.Keys[i].Flags
				break
			}
		}
		if flags&VariableFlags != 0 && cmd.KeyFlagsFor != nil {
			flags = cmd.KeyFlagsFor(args)
		}
		if flags&NotKey == 0 {
			u.All = append(u.All, KeyUse{index, flags &^ (VariableFlags | Incomplete)})
		}
	}
	return ok
}
