package searchcmd

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/words"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// stored keeps definitions as Redis does: in snapshots as its module's data, and in the journal as the commands that it replicates.
// Without search-export-definitions those commands are inside records of the State. So are the first release's, which are FT.CREATE and FT.DROPINDEX.
type stored struct {
	state engine.State
	// recordable has the handlers of the commands that a record may hold.
	recordable map[string]engine.Handler
	// released names the indexes that the first release stored. A flush that it recorded only emptied them.
	released map[string]bool
}

func (h *handlers) store(e *engine.Engine, commands []*engine.Command) {
	h.recordable, h.released = map[string]engine.Handler{}, map[string]bool{}
	for _, cmd := range commands {
		if cmd.Flags&defines == defines && cmd.Keys == nil {
			h.recordable[cmd.Name] = cmd.Run
		}
	}
	h.state = engine.State{Name: rdb.IndexField, Module: schema.Module, Save: h.save, Load: h.load, Replay: h.replay, Export: h.export, Adopt: h.adopt}
	e.AddState(&h.state)
	h.catalog.Flushing = h.flushing
}

// internalMark begins the names under which Redis replicates search's commands.
const internalMark = "_"

var replicatedNames = []string{
	"ft._createifnx", "ft._alterifnx", "ft._dropindexifx", "ft._dropifx", "ft._aliasaddifnx", "ft._aliasdelifx", "ft.aliasupdate", "ft.synupdate",
	"ft.dictadd", "ft.dictdel",
}

// internalCommands returns the twins of those commands that are replicated. Clients cannot use them.
func internalCommands(commands []*engine.Command) (twins []*engine.Command) {
	for _, cmd := range commands {
		if !slices.Contains(replicatedNames, cmd.Name) {
			continue
		}
		twin, run := *cmd, cmd.Run
		twin.Name, twin.Summary = internalMark+cmd.Name, strings.ToUpper(cmd.Name)+" in a replication stream."
		twin.Run = func(c *engine.Call) error {
			if !c.Session.Replaying() {
				return engine.Error("ERR only a master may send this command")
			}
			return run(c)
		}
		twins = append(twins, &twin)
	}
	return twins
}

// record gives the journal a command in place of the one that is running.
func (h *handlers) record(c *engine.Call, command ...string) {
	c.ChangedServer()
	if !c.Engine.Config.Load().SearchExportDefinitions {
		h.state.Record(c, string(resp.AppendCommand(nil, command...)))
		return
	}
	effect := c.Effect(internalMark + command[0])
	for _, word := range command[1:] {
		effect.String(word)
	}
}

// recordAs records the running command under a name, and replies OK.
func (h *handlers) recordAs(c *engine.Call, name string) error {
	h.record(c, slices.Concat([]string{name}, words.Strings(c.Args[1:]))...)
	c.Reply.OK()
	return nil
}

func (h *handlers) recordDrop(c *engine.Call, x *index.Index) {
	delete(h.released, x.Name)
	h.record(c, "FT._DROPINDEXIFX", x.Name, "_FORCEKEEPDOCS")
}

func (h *handlers) replay(c *engine.Call, record [][]byte) error {
	parser := resp.Parser{MaxBulkBytes: math.MaxInt32}
	args, _, err := parser.Parse(record[0], nil)
	if err == nil {
		err = h.replayCommand(c, args)
	}
	if err != nil {
		return fmt.Errorf("cannot read the definition of a search index: %w", err)
	}
	return nil
}

func (h *handlers) replayCommand(c *engine.Call, args [][]byte) error {
	if len(args) < 2 {
		return engine.ErrSyntax
	}
	name := strings.ToLower(string(args[0]))
	switch name {
	case "ft.create":
		d, err := schema.ParseReleased(args[1:])
		if err != nil {
			return err
		}
		h.released[d.Name] = true
		return h.build(c, d)
	case "ft.dropindex":
		name = "ft._dropindexifx"
	}
	run := h.recordable[name]
	if cmd := c.Engine.Table.Named([]byte(name)); run == nil || cmd != nil && cmd.CheckArity(len(args)) != nil {
		return engine.ErrSyntax
	}
	carrier := c.Args
	defer func() { c.Args = carrier }()
	c.Args = args
	return run(c)
}

// flushing drops every index, as Redis does. The journal is told where a replay of the flush alone would not.
func (h *handlers) flushing(c *engine.Call) {
	told := false
	for _, x := range h.catalog.All() {
		if h.released[x.Name] {
			if c.Session.Replaying() || c.Origin == engine.FromSystem {
				continue
			}
			h.recordDrop(c, x)
			told = true
		}
		h.discard(x)
	}
	if told {
		flush := c.Effect(c.Command.Name)
		for _, arg := range c.Args[1:] {
			flush.Bytes(arg)
		}
	}
}

func (h *handlers) save(_ *engine.Call, to *engine.SavedState) {
	var definitions []*schema.Definition
	for _, x := range h.catalog.All() {
		definitions = append(definitions, x.Definition)
	}
	if definitions != nil {
		to.Modules[schema.Module] = schema.Encode(definitions)
	}
}

func (h *handlers) load(c *engine.Call, from *engine.SavedState) error {
	for _, x := range h.catalog.All() {
		h.discard(x)
	}
	clear(h.released)
	definitions, err := schema.DecodeReleased([]byte(from.Fields[rdb.IndexField]))
	for _, d := range definitions {
		h.released[d.Name] = true
	}
	if data := from.Modules[schema.Module]; data != nil {
		definitions, err = schema.Decode(data)
	}
	for i := 0; err == nil && i < len(definitions); i++ {
		definitions[i].SkipInitialScan = false
		err = h.build(c, definitions[i])
	}
	if err != nil {
		return fmt.Errorf("cannot read the definition of a search index: %w", err)
	}
	return nil
}
