package searchcmd

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// Definitions are stored as FT.CREATE and FT.DROPINDEX commands in RESP, wrapped so that Redis passes over them:
//
//	in a snapshot   the auxiliary field storedName
//	in the journal  ECHO, with storedName, CR LF and the commands as its message
//
// A client's ECHO never reaches the journal, so none can forge a definition, as it could with PUBLISH.
const (
	storedName    = "redstart-search"
	messagePrefix = storedName + "\r\n"
)

func appendCreate(dst []byte, d *search.Definition) []byte {
	return resp.AppendCommand(dst, slices.Concat([]string{"FT.CREATE"}, d.Source)...)
}

func appendDrop(dst []byte, name string) []byte { return resp.AppendCommand(dst, "FT.DROPINDEX", name) }

// record gives the journal stored commands in place of the one that is running.
func record(c *engine.Call, commands []byte) {
	c.ChangedServer()
	c.Effect("ECHO").String(messagePrefix + string(commands))
}

// replayThrough has ECHO apply what record wrote, when it is replayed.
func (h *handlers) replayThrough(echo *engine.Command) {
	plain := echo.Run
	echo.FlagsFor = func(c *engine.Call) engine.Flags {
		if isRecord(c) {
			return c.Flags | engine.Write | engine.Exclusive
		}
		return c.Flags
	}
	echo.Run = func(c *engine.Call) error {
		if !isRecord(c) {
			return plain(c)
		}
		if err := h.apply(c, c.Args[1][len(messagePrefix):]); err != nil {
			return engine.Error("ERR " + err.Error())
		}
		c.ChangedServer()
		c.Reply.OK()
		return nil
	}
}

func isRecord(c *engine.Call) bool {
	return c.Session.Replay && bytes.HasPrefix(c.Args[1], []byte(messagePrefix))
}

func (h *handlers) apply(c *engine.Call, commands []byte) error {
	for len(commands) > 0 {
		parser := resp.Parser{MaxBulkBytes: math.MaxInt32}
		args, size, err := parser.Parse(commands, nil)
		if err == nil {
			err = h.applyOne(c, args)
		}
		if err != nil {
			return fmt.Errorf("cannot read the definition of a search index: %w", err)
		}
		commands = commands[size:]
	}
	return nil
}

func (h *handlers) applyOne(c *engine.Call, args [][]byte) error {
	switch {
	case len(args) > 2 && engine.Is(args[0], "ft.create"):
		d, err := parseDefinition(args[1:])
		if err == nil {
			h.catalog.Create(c, d)
		}
		return err
	case len(args) == 2 && engine.Is(args[0], "ft.dropindex"):
		if x := h.catalog.Find(args[1]); x != nil {
			h.catalog.Drop(x)
		}
		return nil
	}
	return engine.ErrSyntax
}

func (h *handlers) save(*engine.Call) []string {
	var commands []byte
	for _, x := range h.catalog.All() {
		commands = appendCreate(commands, x.Definition)
	}
	if commands == nil {
		return nil
	}
	return []string{storedName, string(commands)}
}

func (h *handlers) load(c *engine.Call, fields map[string]string) error {
	for _, x := range h.catalog.All() {
		h.catalog.Drop(x)
	}
	return h.apply(c, []byte(fields[storedName]))
}
