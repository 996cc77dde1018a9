package keycmd

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const errSameObject engine.Error = "ERR source and destination objects are the same"

func deleteEach(remove func(*value.Cell)) func(*engine.Call) error {
	return func(c *engine.Call) error {
		removed := 0
		for i := 1; i < len(c.Args); i++ {
			k := c.Open(i, engine.Change)
			if k.Exists() {
				remove(&k.Cell)
				k.Changed(config.EventGeneric, "del")
				removed++
			}
			k.Close()
		}
		c.Reply.Int(removed)
		return nil
	}
}

func countExisting(intent engine.Intent) func(*engine.Call) error {
	return func(c *engine.Call) error {
		existing := 0
		for i := 1; i < len(c.Args); i++ {
			k := c.Open(i, intent)
			if k.Exists() {
				existing++
				if intent&engine.Touch != 0 && c.Session.NoTouch {
					k.SetAccess(c.Access().Touched(k.Access()))
				}
			}
			k.Close()
		}
		c.Reply.Int(existing)
		return nil
	}
}

func typeOf(c *engine.Call) error {
	c.Reply.Status(c.Open(1, engine.CountHit).Type().String())
	return nil
}

func rename(c *engine.Call) error {
	_, err := renameKey(c, true)
	c.Reply.OK()
	return err
}

func renamenx(c *engine.Call) error {
	renamed, err := renameKey(c, false)
	c.Reply.Flag(renamed)
	return err
}

func renameKey(c *engine.Call, replace bool) (renamed bool, err error) {
	source, err := c.WriteLinked(1)
	if err != nil {
		return false, err
	} else if !source.Exists() {
		return false, engine.ErrNoSuchKey
	}
	if bytes.Equal(c.Args[1], c.Args[2]) {
		return false, nil
	}
	target := c.Open(2, engine.ForWrite)
	if target.Exists() && !replace {
		return false, nil
	}
	if longer := len(c.Args[2]) - len(c.Args[1]); longer > 0 && !target.Exists() {
		if err := c.ReserveGrowth(longer); err != nil {
			return false, err
		}
	}
	if err := target.ReserveFor(&source.Cell); err != nil {
		return false, err
	}
	source.Relink(target.Name())
	target.MoveFrom(&source.Cell)
	source.Changed(config.EventGeneric, "rename_from")
	target.Replaced(config.EventGeneric, "rename_to")
	return true, nil
}

func move(c *engine.Call) error {
	if hasOneDatabase(c) {
		return notInCluster(c)
	}
	db, err := databaseArg(c, 2, nil)
	if err != nil {
		return err
	}
	if db == c.DB {
		return errSameObject
	}
	if c.Engine.Keyspace.Existing(db) == nil {
		if err := c.ReserveGrowth(0); err != nil {
			return err
		}
	}
	source, target := c.Open(1, engine.ForWrite), c.OpenNamed(db, c.Args[1], engine.ForWrite)
	movable := source.Exists() && !target.Exists()
	if movable {
		if err := target.ReserveFor(&source.Cell); err != nil {
			return err
		}
		target.MoveFrom(&source.Cell)
		source.Changed(config.EventGeneric, "move_from")
		target.Changed(config.EventGeneric, "move_to")
	}
	c.Reply.Flag(movable)
	return nil
}

func copyKey(c *engine.Call) (err error) {
	db, replace := c.DB, false
	for i := 3; i < len(c.Args); i++ {
		switch {
		case c.Is(i, "replace"):
			replace = true
		case c.Is(i, "db") && i+1 < len(c.Args):
			i++
			if namesOtherDatabase(c, i) {
				return engine.ErrDBIndex
			}
			if db, err = databaseArg(c, i, nil); err != nil {
				return err
			}
		default:
			return engine.ErrSyntax
		}
	}
	if db == c.DB && bytes.Equal(c.Args[1], c.Args[2]) {
		return errSameObject
	}
	source, target := c.Open(1, engine.ForRead), c.OpenNamed(db, c.Args[2], engine.ForWrite)
	copyable := source.Exists() && (replace || !target.Exists())
	if copyable {
		if err := c.ReserveData(source.Size()); err != nil {
			return err
		}
		if err := target.ReserveFor(&source.Cell); err != nil {
			return err
		}
		target.CopyFrom(&source.Cell)
		target.Replaced(config.EventGeneric, "copy_to")
	}
	c.Reply.Flag(copyable)
	return nil
}
