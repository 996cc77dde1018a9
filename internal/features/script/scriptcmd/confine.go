package scriptcmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/script"
)

// isConfined reports whether a program is sure to use only the keys that it is called with.
// It then locks their shards like any command. Other programs are engine.Reaching.
func (s *scripting) isConfined(program *script.Program) bool { return program.Confined(s.mayBeKey) }

// mayBeKey answers script.Program.TouchesOnlyDeclaredKeys from the command table.
func (s *scripting) mayBeKey(site *script.CallSite, index int) bool {
	cmd := s.engine.Visible.Lookup(site.Args[0])
	if cmd != nil && cmd.Subcommands != nil {
		if len(site.Args) < 2 || site.Args[1] == nil {
			return true
		}
		cmd = cmd.Subcommand(site.Args[1])
	}
	switch {
	case cmd == nil || cmd.Flags.Has(engine.NoScript) || !site.Open && cmd.CheckArity(len(site.Args)) != nil:
		return false // It is refused.
	case cmd.Flags.Has(engine.Exclusive|engine.Roaming|engine.Reaching) || cmd.FindKeys != nil || cmd.FlagsFor != nil:
		return true
	}
	return slices.ContainsFunc(cmd.Keys, func(spec engine.KeySpec) bool { return mayCover(&spec, site, index) })
}

// mayCover reports whether a run of keys could take in an argument. If there is no telling where the run is, it covers them all.
func mayCover(spec *engine.KeySpec, site *script.CallSite, index int) bool {
	switch {
	case spec.Keyword != "" || spec.Counted && site.Open:
		return true
	case !site.Open:
		keys, ok := spec.Find(site.Args, nil) // A count that is no literal makes no sense to it.
		return !ok || slices.Contains(keys, index)
	case index == len(site.Args):
		return spec.Last < 0 || spec.First+spec.Last >= index
	}
	return index >= spec.First && (index-spec.First)%spec.Step == 0 && (spec.Last < 0 || index <= spec.First+spec.Last)
}

// evalReaches compiles the script, which eval then finds in the cache.
func (s *scripting) evalReaches(_ *engine.Call, args [][]byte) bool {
	program, err := s.scripts.Load(args[1], false)
	return err != nil || !s.isConfined(program) // A second try may find the memory that this one lacked.
}

func (s *scripting) evalSHAReaches(c *engine.Call, args [][]byte) bool {
	if program := s.scripts.Find(args[1]); program != nil {
		return !s.isConfined(program)
	}
	queued, _ := c.Session.Queued()
	return queued >= 0 // The transaction may load it first.
}

func (s *scripting) fcallReaches(_ *engine.Call, args [][]byte) bool {
	program := s.functions.Find(args[1])
	return program != nil && !s.isConfined(program)
}
