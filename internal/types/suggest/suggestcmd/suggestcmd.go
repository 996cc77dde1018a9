// Package suggestcmd holds the commands on suggestions.
package suggestcmd

import (
	"math"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/suggest"
)

func init() {
	types.Register(types.Description{
		Type:     suggest.Type,
		Traits:   value.Traits{Name: suggest.Name},
		RDB:      suggest.Codec,
		Families: []types.Family{{Group: "suggestion", Category: "search", Commands: commands}},
		Length:   types.Length{Command: "FT.SUGLEN", Unit: "suggestions"},
		Module:   engine.Module{Name: "search", Version: engine.BundledVersion},
	})
}

func commands() []*engine.Command {
	updates, reads := engine.OneKey(1, engine.RW|engine.Access|engine.Update), engine.OneKey(1, engine.RO|engine.Access)
	return []*engine.Command{{
		Name: "ft.sugadd", Arity: -4, Capitals: true, Flags: engine.Write | engine.DenyOOM, Keys: updates, Run: add,
		Syntax:  "key text score [INCR] [PAYLOAD payload]",
		Summary: "Adds a suggestion, or changes its score.", Complexity: "O(log N)",
	}, {
		Name: "ft.sugget", Arity: -3, Capitals: true, Flags: engine.ReadOnly, Keys: reads, Run: get,
		Syntax:  "key prefix [FUZZY] [WITHSCORES] [WITHPAYLOADS] [MAX count]",
		Summary: "Returns the best suggestions that start with a prefix.", Complexity: "O(log N), and O(M) for M matches, most of them many at a time",
	}, {
		Name: "ft.sugdel", Arity: 3, Capitals: true, Flags: engine.Write, Keys: updates, Run: remove, Syntax: "key text",
		Summary: "Removes a suggestion.", Complexity: "O(log N)",
	}, {
		Name: "ft.suglen", Arity: 2, Capitals: true, Flags: engine.ReadOnly, Keys: reads, Run: length, Syntax: "key",
		Summary: "Returns the number of suggestions.", Complexity: "O(1)",
	}}
}

// unannounced is the class of events that no subscriber gets, as Redis has none for suggestions.
const unannounced config.KeyspaceEvents = 0

const errMissingArgument = "Expected an argument, but none provided"

func add(c *engine.Call) error {
	if len(c.Args) > 7 {
		return c.Command.ArityError()
	}
	var (
		increase bool
		payload  []byte
	)
	for i := 4; i < len(c.Args); i++ {
		switch {
		case engine.Is(c.Args[i], "incr"):
			increase = true
		case !engine.Is(c.Args[i], "payload"):
			return engine.Errorf("Unknown argument `%s`", engine.Quotable(c.Args[i]))
		case i+1 == len(c.Args):
			return engine.Error("Invalid payload: " + errMissingArgument)
		default:
			i++
			payload = c.Args[i]
		}
	}
	k, err := c.Write(1, suggest.Type)
	if err != nil {
		return err
	}
	score, ok := number.ParseFloat(c.Args[3])
	if !ok {
		return engine.Error("ERR invalid score")
	}
	set := suggest.Of(&k.Cell)
	if !suggest.Takes(c.Args[2], float32(score)) {
		c.Reply.Int(set.Len())
		return nil
	}
	if set == nil {
		set = suggest.New(k.Heap())
		k.PutObject(suggest.Type, set)
	}
	set.Add(k.Heap(), c.Args[2], float32(score), increase, payload)
	c.Reply.Int(set.Len())
	k.Changed(unannounced, "ft.sugadd")
	return nil
}

func remove(c *engine.Call) error {
	k, err := c.Write(1, suggest.Type)
	if err != nil {
		return err
	}
	removed := 0
	if k.Exists() && suggest.Of(&k.Cell).Delete(k.Heap(), c.Args[2]) {
		removed = 1
		k.Changed(unannounced, "ft.sugdel")
	}
	c.Reply.Int(removed)
	return nil
}

func length(c *engine.Call) error {
	k, err := c.Read(1, suggest.Type)
	if err == nil {
		c.Reply.Int(suggest.Of(&k.Cell).Len())
	}
	return err
}

const (
	// A prefix is shorter than these.
	prefixBytes      = 200
	prefixCharacters = 100
	// trimFactor is how far below the best score TRIM cuts.
	trimFactor = 10
)

type getOptions struct {
	edits, most               int
	scores, payloads, trimmed bool
}

func parseGetOptions(args [][]byte) (o getOptions, err error) {
	o.most = 5
	for i := 0; i < len(args) && err == nil; i++ {
		switch arg := args[i]; {
		case engine.Is(arg, "fuzzy"):
			o.edits = 1
		case engine.Is(arg, "withscores"):
			o.scores = true
		case engine.Is(arg, "withpayloads"):
			o.payloads = true
		case engine.Is(arg, "trim"):
			o.trimmed = true
		case engine.Is(arg, "max"):
			i++
			o.most, err = parseMost(args[i:])
		case !engine.Is(arg, "optimize"):
			err = engine.Errorf("SEARCH_PARSE_ARGS Unrecognized argument: %s", engine.Quotable(arg))
		}
	}
	return o, err
}

func parseMost(args [][]byte) (int, error) {
	const start = "SEARCH_PARSE_ARGS MAX: "
	if len(args) == 0 {
		return 0, engine.Error(start + errMissingArgument)
	}
	most, ok := number.ParseFloat(args[0])
	if !ok {
		return 0, engine.Error(start + "Could not convert argument to expected type")
	}
	if most < 1 || most > math.MaxUint32 {
		return 0, engine.Error(start + "Value is outside acceptable bounds")
	}
	return int(most), nil
}

func get(c *engine.Call) error {
	if len(c.Args) > 10 {
		return c.Command.ArityError()
	}
	prefix := c.Args[2]
	if len(prefix) >= prefixBytes {
		return engine.Error("Invalid query length")
	}
	o, err := parseGetOptions(c.Args[3:])
	if err != nil {
		return err
	}
	k, err := c.Read(1, suggest.Type)
	if err != nil {
		return err
	}
	var best []suggest.Entry
	if set := suggest.Of(&k.Cell); set != nil {
		if utf8.RuneCount(prefix) >= prefixCharacters {
			return engine.Error("Invalid query")
		}
		const copies = 4 // while the best are selected
		if err := c.Reserve(copies * min(o.most, set.Len()) * mem.SizeOf[suggest.Entry]()); err != nil {
			return err
		}
		best = set.Complete(prefix, o.edits, o.most)
	}
	start, written := c.Reply.Mark(), 0
	for _, e := range best {
		if o.trimmed && best[0].Score > 0 && e.Score < best[0].Score/trimFactor {
			break
		}
		written += o.reply(c, e)
	}
	c.Reply.ArrayAt(start, written)
	return nil
}

func (o *getOptions) reply(c *engine.Call, e suggest.Entry) (written int) {
	c.Reply.Bulk(e.Text)
	if written++; o.scores {
		c.Reply.Float(float64(e.Score))
		written++
	}
	switch {
	case !o.payloads:
		return written
	case e.Payload == nil:
		c.Reply.Null()
	default:
		c.Reply.Bulk(e.Payload)
	}
	return written + 1
}
