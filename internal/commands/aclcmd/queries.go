package aclcmd

import (
	"crypto/rand"
	"encoding/hex"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine"
)

func whoAmI(c *engine.Call) error {
	c.Reply.String(c.Session.User.Name())
	return nil
}

func listCategories(c *engine.Call) error {
	switch len(c.Args) {
	case 2:
		c.Reply.Strings(acl.AllCategories.Names()...)
	case 3:
		category, ok := acl.CategoryNamed(string(c.Args[2]))
		if !ok {
			return engine.Errorf("ERR Unknown category '%s'", engine.Quotable(c.Args[2]))
		}
		c.Reply.Strings(c.Engine.Table.Names(func(cmd *engine.Command) bool { return cmd.ACLCategories()&category != 0 })...)
	default:
		return c.SubcommandSyntaxError()
	}
	return nil
}

// optionalInt parses a subcommand's only argument, if it has one.
func optionalInt(c *engine.Call, absent int64) (int64, error) {
	switch len(c.Args) {
	case 2:
		return absent, nil
	case 3:
		return c.Int(2)
	}
	return 0, c.SubcommandSyntaxError()
}

func generatePassword(c *engine.Call) error {
	bits, err := optionalInt(c, 256)
	if err != nil {
		return err
	}
	if bits < 1 || bits > 4096 {
		return engine.Error("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to 4096")
	}
	random := make([]byte, (bits+7)/8)
	if _, err := rand.Read(random); err != nil {
		return engine.Errorf("ERR %v", err)
	}
	c.Reply.String(hex.EncodeToString(random)[:(bits+3)/4])
	return nil
}

func dryRun(c *engine.Call) error {
	user, args := c.Engine.ACL.User(string(c.Args[2])), c.Args[3:]
	if user == nil {
		return engine.Errorf("ERR User '%s' not found", engine.Quotable(c.Args[2]))
	}
	cmd, err := c.Engine.Visible.Resolve(args)
	if cmd == nil {
		return engine.Errorf("ERR Command '%s' not found", engine.Quotable(args[0]))
	}
	if err != nil {
		return err
	}
	if verdict := c.Permits(user, cmd, args); verdict.Reason != acl.Allowed {
		c.Reply.String(verdict.Explain(user.Name(), cmd.FullName, true))
	} else {
		c.Reply.OK()
	}
	return nil
}

func showLog(c *engine.Call) error {
	log, w := &c.Engine.ACL.Log, c.Reply
	if len(c.Args) == 3 && c.Is(2, "reset") {
		log.Clear()
		w.OK()
		return nil
	}
	count, err := optionalInt(c, 10)
	if err != nil {
		return err
	}
	entries := log.Latest(int(max(count, 0)))
	w.Array(len(entries))
	for _, e := range entries {
		w.Map(10)
		w.Field("count").Int64(e.Count)
		w.Field("reason").String(e.Reason.String())
		w.Field("context").String(e.Context)
		w.Field("object").String(e.Object)
		w.Field("username").String(e.User)
		w.Field("age-seconds").Float(float64(c.Now-e.Updated.UnixMilli()) / 1000)
		w.Field("client-info").String(e.Client)
		w.Field("entry-id").Int64(e.ID)
		w.Field("timestamp-created").Int64(e.Created.UnixMilli())
		w.Field("timestamp-last-updated").Int64(e.Updated.UnixMilli())
	}
	return nil
}
