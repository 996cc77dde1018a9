package stringcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/str"
)

func appendText(c *engine.Call) error {
	k, err := c.Write(1, value.String)
	if err != nil {
		return err
	}
	return writeAt(c, k, int64(str.Of(&k.Cell).Len()), c.Args[2], "append")
}

func setrange(c *engine.Call) error {
	offset, err := c.Int(2)
	if err != nil {
		return err
	}
	if offset < 0 {
		return engine.Error("ERR offset is out of range")
	}
	k, err := c.Write(1, value.String)
	if err != nil {
		return err
	}
	if len(c.Args[3]) == 0 {
		c.Reply.Int(str.Of(&k.Cell).Len())
		return nil
	}
	return writeAt(c, k, offset, c.Args[3], "setrange")
}

func writeAt(c *engine.Call, k *engine.Key, offset int64, text []byte, event string) error {
	// What was once accepted must replay, whatever the limit is now.
	if offset > c.Settings.ProtoMaxBulkLen-int64(len(text)) && !c.Session.Replaying() {
		return engine.Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	}
	if err := c.ReserveInstead(str.Of(&k.Cell).Growth(int(offset) + len(text))); err != nil {
		return err
	}
	whole := str.Of(&k.Cell).Edit(int(offset), int(offset)+len(text))
	copy(whole[offset:], text)
	k.Changed(config.EventString, event)
	c.Reply.Int(len(whole))
	return nil
}
