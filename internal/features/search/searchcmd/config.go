package searchcmd

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/words"
)

// An option is a setting under the name that FT.CONFIG has for it.
type option struct{ name, setting string }

var options = []option{
	{"MINPREFIX", "search-min-prefix"},
	{"MINSTEMLEN", "search-min-stem-len"},
	{"MAXDOCTABLESIZE", "search-max-doctablesize"},
	{"MAXSEARCHRESULTS", "search-max-search-results"},
	{"MAXAGGREGATERESULTS", "search-max-aggregate-results"},
	{"MAXEXPANSIONS", "search-max-prefix-expansions"},
	{"MAXPREFIXEXPANSIONS", "search-max-prefix-expansions"},
	{"TIMEOUT", "search-timeout"},
	{"WORKERS", "search-workers"},
	{"MIN_OPERATION_WORKERS", "search-min-operation-workers"},
	{"ON_TIMEOUT", "search-on-timeout"},
	{"GCSCANSIZE", "search-gc-scan-size"},
	{"MIN_PHONETIC_TERM_LEN", "search-min-phonetic-term-len"},
	{"FORK_GC_RUN_INTERVAL", "search-fork-gc-run-interval"},
	{"FORK_GC_CLEAN_THRESHOLD", "search-fork-gc-clean-threshold"},
	{"FORK_GC_RETRY_INTERVAL", "search-fork-gc-retry-interval"},
	{"CURSOR_MAX_IDLE", "search-cursor-max-idle"},
	{"INDEX_CURSOR_LIMIT", "search-index-cursor-limit"},
	{"DEFAULT_DIALECT", "search-default-dialect"},
	{"DEFAULT_SCORER", "search-default-scorer"},
	{"MULTI_TEXT_SLOP", "search-multi-text-slop"},
	{"BG_INDEX_SLEEP_GAP", "search-bg-index-sleep-gap"},
	{"BM25STD_TANH_FACTOR", "search-bm25std-tanh-factor"},
	{"ON_OOM", "search-on-oom"},
	{"TIERED_HNSW_BUFFER_LIMIT", "search-tiered-hnsw-buffer-limit"},
	{"UNION_ITERATOR_HEAP", "search-union-iterator-heap"},
	{"VSS_MAX_RESIZE", "search-vss-max-resize"},
	{"SEARCH_THREADS", "search-threads"},
}

func configCommands() []*engine.Command {
	return []*engine.Command{{
		Name: "ft.config", Arity: -2, Summary: "The older way to the settings that begin with search-.", Categories: "admin",
		Subcommands: []*engine.Command{{
			Name: "get", Arity: 3, Categories: "admin", Run: func(c *engine.Call) error { return showOptions(c, false) }, Syntax: "option",
			Summary: "Returns an option of search, or all for *.", Complexity: "O(1)",
		}, {
			Name: "help", Arity: 3, Categories: "admin", Run: func(c *engine.Call) error { return showOptions(c, true) }, Syntax: "option",
			Summary: "Returns an option of search with the name of its setting.", Complexity: "O(1)",
		}, {
			Name: "set", Arity: -3, Flags: engine.Exclusive | engine.Admin | engine.NoScript, Run: setOption, Syntax: "option value",
			Summary: "Changes an option of search.", Complexity: "O(1)",
		}},
	}}
}

func (o option) is(name []byte) bool { return strings.EqualFold(o.name, mem.String(name)) }

func showOptions(c *engine.Call, help bool) error {
	w, all := c.Reply, string(c.Args[2]) == "*"
	shown := slices.DeleteFunc(slices.Clone(options), func(o option) bool { return !all && !o.is(c.Args[2]) })
	if w.RESP3 {
		w.Map(len(shown))
	} else {
		w.Array(len(shown))
	}
	for _, o := range shown {
		text, _ := c.Engine.Config.Load().Get(o.setting)
		if strings.HasSuffix(o.name, "RESULTS") && (text == "-1" || text == strconv.Itoa(math.MaxInt32+1)) {
			text = "unlimited"
		}
		switch {
		case !w.RESP3 && help:
			w.Array(5)
		case !w.RESP3:
			w.Array(2)
		}
		if w.Status(o.name); help {
			if w.RESP3 {
				w.Map(2)
			}
			label(w, "Description").Status("The setting " + o.setting)
			w.Status("Value")
		}
		w.String(text)
	}
	return nil
}

func setOption(c *engine.Call) error {
	i := slices.IndexFunc(options, func(o option) bool { return o.is(c.Args[2]) })
	switch {
	case i < 0:
		return fault.NoOption.Errorf("Invalid option")
	case len(c.Args) < 4:
		return fault.Arguments.Errorf("%s", words.Missing)
	}
	if err := c.Engine.Config.SetByClient(c.Session.Local(), options[i].setting, string(c.Args[3])); err != nil {
		return fault.BadValue.Errorf("%s", err.Error())
	}
	if len(c.Args) > 4 {
		c.Reply.Status("EXCESSARGS")
	} else {
		c.Reply.OK()
	}
	return nil
}
