package searchcmd

import (
	"fmt"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// storedName names the State and its field in a snapshot. Both that and its records are FT.CREATE and FT.DROPINDEX commands, in RESP.
const storedName = rdb.IndexField

func appendCreate(dst []byte, d *search.Definition) []byte {
	return resp.AppendCommand(dst, slices.Concat([]string{"FT.CREATE"}, d.Source)...)
}

func appendDrop(dst []byte, name string) []byte { return resp.AppendCommand(dst, "FT.DROPINDEX", name) }

// record gives the journal stored commands in place of the one that is running.
func (h *handlers) record(c *engine.Call, commands []byte) {
	c.ChangedServer()
	h.state.Record(c, string(commands))
}

func (h *handlers) replay(c *engine.Call, args [][]byte) error { return h.apply(c, args[0]) }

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

func (h *handlers) save(_ *engine.Call, to *engine.SavedState) {
	var commands []byte
	for _, x := range h.catalog.All() {
		commands = appendCreate(commands, x.Definition)
	}
	if commands != nil {
		to.Fields[storedName] = string(commands)
	}
}

func (h *handlers) load(c *engine.Call, from *engine.SavedState) error {
	for _, x := range h.catalog.All() {
		h.catalog.Drop(x)
	}
	return h.apply(c, []byte(from.Fields[storedName]))
}
