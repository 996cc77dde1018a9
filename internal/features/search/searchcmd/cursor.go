package searchcmd

import (
	"context"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/fault"
)

// closeCursorsAtEnd stops their timers, which would keep all of a closed server in memory.
func (h *handlers) closeCursorsAtEnd(ctx context.Context) {
	<-ctx.Done()
	h.cursors.Close()
}

func (h *handlers) cursorCommand() *engine.Command {
	cmd := &engine.Command{
		Name: "ft.cursor", Arity: -2, Summary: "Reads the rows of FT.AGGREGATE ... WITHCURSOR.",
		Subcommands: []*engine.Command{{
			Name: "read", Arity: -4, Flags: engine.ReadOnly, Run: h.readCursor, Syntax: "index cursor [COUNT count]", Tips: "request_policy:special",
			Summary: "Returns the next rows, and the cursor or 0 after the last.", Complexity: "O(N) for N rows",
		}, {
			Name: "del", Arity: -4, Flags: engine.ReadOnly, Run: h.deleteCursor, Syntax: "index cursor", Tips: "request_policy:special",
			Summary: "Removes a cursor.", Complexity: "O(1)",
		}, {
			Name: "gc", Arity: -3, Flags: engine.ReadOnly, Run: h.collectCursors, Syntax: "index",
			Summary: "Has no meaning here, as cursors go as soon as they have been idle for too long.", Complexity: "O(1)",
		}},
	}
	for _, sub := range cmd.Subcommands {
		sub.NeedsLeader = func([][]byte) bool { return true }
	}
	return cmd
}

// useCursor calls use if the cursor in the arguments exists and is the user's. As on Redis, any index will do for its name.
func (h *handlers) useCursor(c *engine.Call, use func(y *rowReply, id int64) (keep bool)) (found bool, err error) {
	if h.find(c.Args[2]) == nil {
		return false, fault.NoIndex.Errorf("Index not found: %s", c.Args[2])
	}
	id, ok := number.ParseInt(c.Args[3])
	if !ok {
		return false, engine.Error("Bad cursor ID")
	}
	h.cursors.Use(id, func(y *rowReply) (keep bool) {
		if y.user != c.Session.User.Name() {
			return true
		}
		x := h.catalog.Find([]byte(y.definition.Name))
		if x == nil {
			return false
		}
		x.Uses.Add(1)
		found, err = true, checkAccess(c, y.definition, acl.ReadAccess)
		return err != nil || use(y, id)
	})
	return found, err
}

func (h *handlers) readCursor(c *engine.Call) error {
	var count int64
	if len(c.Args) > 5 {
		var ok bool
		if !engine.Is(c.Args[4], "count") {
			return engine.Errorf("Unknown argument `%s`", engine.Quotable(c.Args[4]))
		} else if count, ok = number.ParseInt(c.Args[5]); !ok {
			return engine.Errorf("Bad value for COUNT: `%s`", engine.Quotable(c.Args[5]))
		}
	}
	found, err := h.useCursor(c, func(y *rowReply, id int64) (keep bool) {
		if count > 0 {
			y.count = int(count)
		}
		y.writePage(c.Reply, id)
		return y.rows.Count > 0
	})
	if err == nil && !found {
		return engine.Errorf("Cursor not found, id: %s", c.Args[3])
	}
	return err
}

func (h *handlers) deleteCursor(c *engine.Call) error {
	found, err := h.useCursor(c, func(*rowReply, int64) (keep bool) { return false })
	if err == nil && !found {
		return engine.Error("Cursor does not exist")
	}
	c.Reply.OK()
	return err
}

// collectCursors gives -1 if there are no cursors, as Redis does.
func (h *handlers) collectCursors(c *engine.Call) error {
	_, all := h.cursors.Count("")
	c.Reply.Int(min(all, 1) - 1)
	return nil
}
