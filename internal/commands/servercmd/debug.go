package servercmd

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/str"
)

func debugSubcommands() []*engine.Command {
	return []*engine.Command{
		{Name: "sleep", Syntax: "seconds", Arity: 3, Run: sleep, Summary: "Holds up every client for a time."},
		{Name: "set-active-expire", Syntax: "<0 | 1>", Arity: 3, Run: setActiveExpiry, Summary: "Says whether keys expire without being asked for."},
		{Name: "object", Syntax: "key", Arity: 3, Run: describeKey, Summary: "Describes how a key is stored."},
		{Name: "populate", Syntax: "count [prefix [size]]", Arity: -3, Run: populate, Summary: "Creates the strings key:0, key:1 and so on."},
		{Name: "protocol", Syntax: "type", Arity: 3, Run: sampleReply, Summary: "Answers with a sample of a type of reply."},
		{Name: "error", Syntax: "text", Arity: 3, Run: fail, Summary: "Answers with the text as an error."},
		{Name: "log", Syntax: "text", Arity: 3, Run: logText, Summary: "Writes the text to the log."},
		{Name: "help", Arity: 2, Run: debugHelp, Summary: "Lists the subcommands."},
	}
}

func debug(c *engine.Call) error {
	if !c.Settings.EnableDebugCommand.Allows(c.Session.Local()) {
		return engine.Error("ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", you can run it " +
			"from a local connection, otherwise you need to set this option in the configuration file, and then restart the server.")
	}
	for _, sub := range c.Engine.DebugCommands() {
		if c.Is(1, sub.Name) && sub.CheckArity(len(c.Args)) == nil {
			return sub.Run(c)
		}
	}
	return c.SubcommandSyntaxError()
}

func debugHelp(c *engine.Call) error {
	c.ReplyHelp("debug", c.Engine.DebugCommands())
	return nil
}

func sleep(c *engine.Call) error {
	seconds, err := c.Float(2)
	if err != nil {
		return err
	}
	const year = 365 * 24 * 3600
	time.Sleep(time.Duration(min(max(seconds, 0), year) * float64(time.Second)))
	c.Reply.OK()
	return nil
}

func setActiveExpiry(c *engine.Call) error {
	c.Engine.SetActiveExpiry(!c.Is(2, "0"))
	c.Reply.OK()
	return nil
}

func describeKey(c *engine.Call) error {
	k := c.Open(2, 0)
	if !k.Exists() {
		return engine.ErrNoSuchKey
	}
	const dumpFraming = 11
	c.Reply.Status(fmt.Sprintf("Value at:0x0 refcount:1 encoding:%s serializedlength:%d lru:%d lru_seconds_idle:%d",
		k.Encoding(), len(rdb.AppendDump(nil, &k.Cell))-dumpFraming, k.Access(), c.Access().IdleOf(k.Access())))
	return nil
}

func populate(c *engine.Call) error {
	if len(c.Args) > 5 {
		return c.SubcommandSyntaxError()
	} else if c.Engine.Follower.Load() {
		return engine.Error("READONLY You can't write against a read only replica.") // Its data would differ from its group's.
	}
	count, err := c.Count(2)
	prefix, size := "key", int64(0)
	if len(c.Args) > 3 {
		prefix = string(c.Args[3])
	}
	if err == nil && len(c.Args) > 4 {
		size, err = c.IntBetween(4, 0, c.Settings.ProtoMaxBulkLen, nil)
	}
	if err != nil {
		return err
	}
	const keyBytes = 48 // beside its prefix and its value
	each := keyBytes + len(prefix) + int(size)
	if count > math.MaxInt/each {
		return engine.ErrOutOfMemory
	}
	if err := c.ReserveData(count * each); err != nil {
		return err
	}
	if err := c.ReserveEffects(count * each); err != nil {
		return err
	}
	if err := c.Reserve(3 * each); err != nil {
		return err
	}
	for i := range count {
		name, text := []byte(prefix+":"+strconv.Itoa(i)), []byte("value:"+strconv.Itoa(i))
		if size > 0 {
			text = append(text, make([]byte, size)...)[:size]
		}
		k := c.OpenNamed(c.DB, name, engine.Change)
		if !k.Exists() {
			str.Of(&k.Cell).Set(text, 0)
			c.Effect("SET").Bytes(name, text)
			k.Changed(config.EventString, "set")
		}
		k.Close()
	}
	c.Reply.OK()
	return nil
}

func fail(c *engine.Call) error { return engine.Error(c.Args[2]) }

func logText(c *engine.Call) error {
	c.Engine.Log.Warn("DEBUG LOG", "text", string(c.Args[2]))
	c.Reply.OK()
	return nil
}

var sampleTypes = strings.Fields("string integer double bignum null array set map attrib push verbatim true false")

// sampleReply gives the samples that client libraries' tests expect.
func sampleReply(c *engine.Call) error {
	name := strings.ToLower(string(c.Args[2]))
	switch {
	case !slices.Contains(sampleTypes, name):
		return engine.Error("ERR Wrong protocol type name. Please use one of the following: " + strings.Join(sampleTypes, "|"))
	case name != "push":
		writeSample(c.Reply, name)
	case !c.Reply.RESP3:
		return engine.Error("ERR RESP2 is not supported by this command")
	default:
		c.Reply.String("Some real reply following the push reply")
		c.PushReply(c.Session, func(w *resp.Writer) {
			w.Push(2)
			w.Field("server-cpu-usage").Int(42)
		})
	}
	return nil
}

func writeSample(w *resp.Writer, name string) {
	switch name {
	case "string":
		w.String("Hello World")
	case "integer":
		w.Int(12345)
	case "double":
		w.Float(3.141)
	case "bignum":
		w.BigNumber("1234567999999999999999999999999999999")
	case "null":
		w.Null()
	case "array", "set", "map":
		map[string]func(int){"array": w.Array, "set": w.Set, "map": w.Map}[name](3)
		for i := range 3 {
			if w.Int(i); name == "map" {
				w.Bool(i == 1)
			}
		}
	case "attrib":
		if w.RESP3 {
			w.Attribute(1)
			w.Field("key-popularity").Array(2)
			w.Field("key:123").Int(90)
		}
		w.String("Some real reply following the attribute")
	case "verbatim":
		w.Verbatim("txt", "This is a verbatim\nstring")
	default:
		w.Bool(name == "true")
	}
}
