package aclcmd

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/pubsub"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// userBytes is about what a user takes once the rules are applied. Those it has are copied meanwhile.
func userBytes(c *engine.Call) int {
	const ruleBytes, selectorBytes = 128, 4 << 10
	size := selectorBytes
	if user := c.Engine.ACL.User(string(c.Args[2])); user != nil {
		size += 2 * len(user.String())
	}
	for _, rule := range c.Args[2:] {
		size += 2*len(rule) + (1+bytes.Count(rule, []byte(" ")))*ruleBytes
		if len(rule) > 0 && rule[0] == '(' {
			size += selectorBytes
		}
	}
	return size
}

// finishChange follows a change of the named users.
func finishChange(c *engine.Call, names []string) {
	DisconnectUnentitled(c)
	if c.Engine.UsersChanged != nil {
		c.Engine.UsersChanged(c, names)
	}
}

func setUser(c *engine.Call) error {
	if err := c.Keep(userBytes(c)); err != nil {
		return err
	}
	if _, err := c.Engine.ACL.SetUser(string(c.Args[2]), c.Strings(3)...); err != nil {
		return engine.Errorf("ERR %v", err)
	}
	finishChange(c, []string{string(c.Args[2])})
	c.Reply.OK()
	return nil
}

func deleteUsers(c *engine.Call) error {
	n, err := c.Engine.ACL.Remove(c.Strings(2)...)
	if err != nil {
		return engine.Errorf("ERR %v", err)
	}
	finishChange(c, c.Strings(2))
	c.Reply.Int(n)
	return nil
}

// DisconnectUnentitled closes the connections whose user is gone, or may no longer have their subscriptions.
func DisconnectUnentitled(c *engine.Call) {
	for _, s := range c.Engine.Sessions() {
		entitled := !s.User.Removed()
		for channel, isPattern := range pubsub.SubscriptionsOf(s).All {
			entitled = entitled && s.User.MayListen(channel, isPattern)
		}
		if !entitled {
			c.Disconnect(s)
		}
	}
}

func getUser(c *engine.Call) error {
	user, w := c.Engine.ACL.User(string(c.Args[2])), c.Reply
	if user == nil {
		w.Null()
		return nil
	}
	d := user.Describe()
	w.Map(3 + countPermissions(d.Selectors[0]))
	w.Field("flags").Set(len(d.Flags))
	for _, flag := range d.Flags {
		w.String(flag)
	}
	w.Field("passwords").Strings(d.Passwords...)
	writePermissions(w, d.Selectors[0])
	w.Field("selectors").Array(len(d.Selectors) - 1)
	for _, selector := range d.Selectors[1:] {
		w.Map(countPermissions(selector))
		writePermissions(w, selector)
	}
	return nil
}

func writePermissions(w *resp.Writer, p acl.Permissions) {
	w.Field("commands").String(p.Commands)
	w.Field("keys").String(p.Keys)
	w.Field("channels").String(p.Channels)
	if p.Databases != "" {
		w.Field("databases").String(p.Databases)
	}
}

// countPermissions leaves out Valkey's field for databases unless it says something, as Redis's clients do not expect it.
func countPermissions(p acl.Permissions) int {
	if p.Databases != "" {
		return 4
	}
	return 3
}

func eachUser(c *engine.Call, text func(*acl.User) string) (lines []string) {
	for _, user := range c.Engine.ACL.Users() {
		lines = append(lines, text(user))
	}
	return lines
}

func listNames(c *engine.Call) error {
	c.Reply.Strings(eachUser(c, (*acl.User).Name)...)
	return nil
}

func listRules(c *engine.Call) error {
	users := c.Engine.ACL.Users()
	c.Reply.Array(len(users))
	for i := 0; i < len(users) && !c.Reply.Overflowed; i++ {
		const copies = 3 // that are made on the way to a line
		line := users[i].String()
		if !c.Allowance().Take(copies * len(line)) {
			return engine.ErrOutOfMemory
		}
		c.Reply.String(line)
	}
	return nil
}

const errNoFile engine.Error = "ERR This Redis instance is not configured to use an ACL file. You may want to specify users via " +
	"the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file set) in order to " +
	"store users in the Redis configuration."

func loadFile(c *engine.Call) error {
	if c.Settings.ACLFile == "" {
		return errNoFile
	}
	before := eachUser(c, (*acl.User).Name)
	if err := loadUsers(c.Engine); err != nil {
		return engine.Errorf("ERR %v. The users are unchanged.", err)
	}
	finishChange(c, append(before, eachUser(c, (*acl.User).Name)...))
	c.Reply.OK()
	return nil
}

func saveFile(c *engine.Call) error {
	if c.Settings.ACLFile == "" {
		return errNoFile
	}
	err := config.EditTextFile(c.Settings.Path(c.Settings.ACLFile), c.Engine.ACL.ReviseFile)
	if err != nil {
		c.Engine.Log.Warn("cannot save the ACL file", "error", err)
		return engine.Error("ERR There was an error trying to save the ACLs. Please check the server logs for more information")
	}
	c.Reply.OK()
	return nil
}
