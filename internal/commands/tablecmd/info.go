package tablecmd

import (
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// The names of the flags that clients see, from the lowest bit.
var (
	flagNames = strings.Fields(`write readonly denyoom admin pubsub noscript blocking loading stale skip_monitor skip_slowlog
		asking fast no_auth no_mandatory_keys no_multi allow_busy no_async_loading`)
	keyFlagNames = strings.Fields("RO RW OW RM access update insert delete not_key incomplete variable_flags")
)

func bitNames[T ~uint16 | ~uint32](bits T, names []string) (set []string) {
	for i, name := range names {
		if bits&(1<<i) != 0 {
			set = append(set, name)
		}
	}
	return set
}

func writeWords(w *resp.Writer, words []string) {
	w.Set(len(words))
	for _, word := range words {
		w.Status(word)
	}
}

func categoryNames(cmd *engine.Command) []string {
	names := cmd.ACLCategories().Names()
	for i := range names {
		names[i] = "@" + names[i]
	}
	return names
}

func info(c *engine.Call) error {
	commands := chosen(c)
	c.Reply.Array(len(commands))
	for _, cmd := range commands {
		if cmd == nil || c.Reply.Overflowed {
			c.Reply.Null()
		} else {
			writeInfo(c.Reply, cmd)
		}
	}
	return nil
}

func writeInfo(w *resp.Writer, cmd *engine.Command) {
	first, last, step, movable := keyRange(cmd.Keys)
	flags, tips := bitNames(cmd.Flags, flagNames), strings.Fields(cmd.Tips)
	if cmd.Module.Name != "" {
		flags = slices.Insert(flags, len(bitNames(cmd.Flags&(engine.Admin-1), flagNames)), "module")
	}
	if movable {
		flags = append(flags, "movablekeys")
	}
	w.Array(10)
	w.String(cmd.Spelling())
	w.Int(cmd.Arity)
	writeWords(w, flags)
	w.Int(first)
	w.Int(last)
	w.Int(step)
	writeWords(w, categoryNames(cmd))
	w.Set(len(tips))
	for _, tip := range tips {
		w.String(tip)
	}
	w.Set(len(cmd.Keys))
	for _, spec := range cmd.Keys {
		writeKeySpec(w, spec)
	}
	if cmd.Subcommands == nil {
		w.Set(0)
		return
	}
	w.Array(len(cmd.Subcommands))
	for _, sub := range cmd.Subcommands {
		writeInfo(w, sub)
	}
}

// keyRange sums up the keys as one range, for older clients. If some lie elsewhere, they are movable.
func keyRange(specs []engine.KeySpec) (first, last, step int, movable bool) {
	for _, s := range specs {
		fixed := s.First > 0 && s.Keyword == "" && !s.Counted
		if !fixed || first != 0 && (s.First != last+1 || s.Step != 1) {
			movable = true
			continue
		}
		if first == 0 {
			first, step = s.First, s.Step
		}
		if last = s.Last; last >= 0 {
			last += s.First
		}
		movable = movable || s.Flags&engine.Incomplete != 0
	}
	return first, last, step, movable
}

func writeKeySpec(w *resp.Writer, s engine.KeySpec) {
	method := func(field, kind string, parameters int) {
		w.Field(field).Map(2)
		w.Field("type").String(kind)
		w.Field("spec").Map(parameters)
	}
	w.Map(3)
	writeWords(w.Field("flags"), bitNames(s.Flags, keyFlagNames))
	switch {
	case s.First == 0:
		method("begin_search", "unknown", 0)
		method("find_keys", "unknown", 0)
		return
	case s.Keyword != "":
		method("begin_search", "keyword", 2)
		w.Field("keyword").String(strings.ToUpper(s.Keyword))
		w.Field("startfrom").Int(s.First)
	default:
		method("begin_search", "index", 1)
		w.Field("index").Int(s.First)
	}
	if s.Counted {
		method("find_keys", "keynum", 3)
		w.Field("keynumidx").Int(0)
		w.Field("firstkey").Int(1)
		w.Field("keystep").Int(s.Step)
		return
	}
	method("find_keys", "range", 3)
	w.Field("lastkey").Int(s.Last)
	w.Field("keystep").Int(s.Step)
	w.Field("limit").Int(s.Limit)
}
