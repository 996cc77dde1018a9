package searchcmd

import (
	"bytes"
	"maps"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/words"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/suggest"
)

// dictionaries has the words of FT.DICTADD. The lock is for scripts, which run an Exclusive command beside readers.
type dictionaries struct {
	sync.RWMutex
	heap *mem.Heap
	sets map[string]*suggest.Set // none is empty
}

func (h *handlers) dictionaryCommands(e *engine.Engine) []*engine.Command {
	d := &h.dictionaries
	d.heap, d.sets = e.Keyspace.Pool.NewHeap(), map[string]*suggest.Set{}
	e.AddState(&engine.State{
		Name: "search-dictionaries", Module: suggest.DictionaryModule,
		Save: func(_ *engine.Call, to *engine.SavedState) {
			if data := d.encode(); data != nil {
				to.Modules[suggest.DictionaryModule] = data
			}
		},
		Load: func(_ *engine.Call, from *engine.SavedState) error {
			return d.decode(from.Modules[suggest.DictionaryModule])
		},
		Export: func(*engine.Call) []byte { return d.encode() },
		Adopt:  h.adoptDictionaries,
	})
	e.Observe(&engine.Observer{Flushing: func(_ *engine.Call, db int) {
		if db == index.DB || db == engine.AllDatabases {
			d.clear()
		}
	}})
	e.AddInfo("modules", func(_ *engine.Call, info *engine.Info) {
		d.RLock()
		defer d.RUnlock()
		info.Int("search_number_of_dictionaries", len(d.sets))
	})
	const byWords = "O(M log N) for M of N words"
	return []*engine.Command{{
		Name: "ft.dictadd", Arity: -3, Flags: defines | engine.DenyOOM, Run: h.addWords, Syntax: "dictionary word [word ...]",
		Summary: "Adds words to a dictionary for FT.SPELLCHECK.", Complexity: byWords,
	}, {
		Name: "ft.dictdel", Arity: -3, Flags: defines, Run: h.deleteWords, Syntax: "dictionary word [word ...]",
		Summary: "Removes words from a dictionary.", Complexity: byWords,
	}, {
		Name: "ft.dictdump", Arity: 2, Flags: reads, Run: h.dumpWords, Syntax: "dictionary",
		Summary: "Returns the words of a dictionary.", Complexity: "O(N log N) for N words",
	}}
}

// changeWords calls apply for each word in the arguments, and records the command if that has changed their number.
func (h *handlers) changeWords(c *engine.Call, command string, apply func(set *suggest.Set, word []byte)) error {
	const copies = 2 // as strings, and in a record
	if err := c.Reserve(copies * mem.SizeOf[string]() * len(c.Args)); err != nil {
		return err
	}
	awaitWrites(c)
	d, name := &h.dictionaries, string(c.Args[1])
	d.Lock()
	defer d.Unlock()
	set := d.sets[name]
	if set == nil {
		set = suggest.New(d.heap)
	}
	before := set.Len()
	for _, word := range c.Args[2:] {
		apply(set, word)
	}
	changed := max(set.Len()-before, before-set.Len())
	if d.put(name, set); changed > 0 {
		h.record(c, slices.Concat([]string{command}, words.Strings(c.Args[1:]))...)
	}
	c.Reply.Int(changed)
	return nil
}

func (h *handlers) addWords(c *engine.Call) error {
	return h.changeWords(c, "FT.DICTADD", func(set *suggest.Set, word []byte) { set.Add(h.dictionaries.heap, word, 1, false, nil) })
}

func (h *handlers) deleteWords(c *engine.Call) error {
	return h.changeWords(c, "FT.DICTDEL", func(set *suggest.Set, word []byte) { set.Delete(h.dictionaries.heap, word) })
}

func (h *handlers) dumpWords(c *engine.Call) error {
	awaitWrites(c)
	d := &h.dictionaries
	d.RLock()
	defer d.RUnlock()
	set := d.sets[string(c.Args[1])]
	if err := c.Reserve(set.Len() * mem.SizeOf[[]byte]()); err != nil {
		return err
	}
	all := make([][]byte, 0, set.Len())
	if set != nil {
		for e := range set.All {
			all = append(all, e.Text)
		}
	}
	slices.SortFunc(all, bytes.Compare)
	c.Reply.Set(len(all))
	for _, word := range all {
		c.Reply.Bulk(word)
	}
	return nil
}

// put stores a dictionary, or frees it if it is empty. It needs the lock.
func (d *dictionaries) put(name string, set *suggest.Set) {
	if d.sets[name] = set; set.Len() == 0 {
		set.Free(d.heap)
		delete(d.sets, name)
	}
	d.heap.Settle()
}

func (d *dictionaries) clear() {
	d.Lock()
	defer d.Unlock()
	for _, set := range d.sets {
		set.Free(d.heap)
	}
	clear(d.sets)
	d.heap.Flush()
}

// encode returns nil if there are no dictionaries. Like decode, it needs the gate exclusively.
func (d *dictionaries) encode() []byte {
	if len(d.sets) == 0 {
		return nil
	}
	w := rdb.BeginModuleAux(suggest.DictionaryModule, suggest.DictionaryVersion, rdb.AfterKeys).Unsigned(uint64(len(d.sets)))
	for _, name := range slices.Sorted(maps.Keys(d.sets)) {
		w = d.sets[name].AppendTo(w.Text([]byte(name+"\x00")), suggest.WordsVersion)
	}
	return w.End()
}

func (d *dictionaries) decode(data []byte) error {
	if d.clear(); len(data) == 0 {
		return nil
	}
	return suggest.ReadDictionaries(data, func(name string, word []byte) {
		set := d.sets[name]
		if set == nil {
			set = suggest.New(d.heap)
		}
		set.Add(d.heap, word, 1, false, nil)
		d.put(name, set)
	})
}

func (h *handlers) adoptDictionaries(c *engine.Call, exported []byte) error {
	recordAll := func(command string) {
		for name, set := range h.dictionaries.sets {
			record := []string{command, name}
			for e := range set.All {
				record = append(record, string(e.Text))
			}
			h.record(c, record...)
		}
	}
	recordAll("FT.DICTDEL")
	err := h.dictionaries.decode(exported)
	recordAll("FT.DICTADD")
	return err
}
