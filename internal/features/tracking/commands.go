package tracking

import (
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
)

// Subcommands declares the subcommands of CLIENT that concern tracking.
func (t *Tracker) Subcommands() []*engine.Command {
	const flags = engine.NoScript | engine.Loading | engine.Stale
	return []*engine.Command{{
		Name: "tracking", Syntax: "<ON | OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
		Arity: -3, Run: t.track, Flags: flags | engine.ChangesListeners,
		Summary: "Asks to be told when keys that the client may have cached change.", Complexity: "O(N*N) for N prefixes",
	}, {
		Name: "caching", Syntax: "<YES | NO>", Arity: 3, Run: caching, Flags: flags,
		Summary: "Says whether to track the keys of the next command.", Complexity: "O(1)",
	}, {
		Name: "getredir", Arity: 2, Run: getRedirect, Flags: flags,
		Summary: "Returns the id of the client that gets this one's invalidations.", Complexity: "O(1)",
	}, {
		Name: "trackinginfo", Arity: 2, Run: describe, Flags: flags,
		Summary: "Describes how the client is tracking.", Complexity: "O(N) for N prefixes",
	}}
}

func (t *Tracker) track(c *engine.Call) error {
	options, err := parseOptions(c)
	switch {
	case err != nil:
		return err
	case c.Is(2, "on"):
		if err := checkOptions(&options, &StateOf(c.Session).Options); err != nil {
			return err
		}
		if err := c.KeepNames(c.Args[3:]); err != nil {
			return err
		}
		t.enable(c.Session, options)
	case c.Is(2, "off"):
		t.disable(c.Session)
	default:
		return engine.ErrSyntax
	}
	c.Reply.OK()
	return nil
}

func parseOptions(c *engine.Call) (o Options, err error) {
	for i := 3; i < len(c.Args); i++ {
		switch hasValue := i+1 < len(c.Args); {
		case hasValue && c.Is(i, "redirect"):
			if i++; o.Redirect != 0 {
				return o, engine.Error("ERR A client can only redirect to a single other client")
			}
			if o.Redirect, err = c.Int(i); err != nil {
				return o, err
			}
			if c.Engine.SessionByID(o.Redirect) == nil {
				return o, engine.Error("ERR The client ID you want redirect to does not exist")
			}
		case hasValue && c.Is(i, "prefix"):
			i++
			o.Prefixes = append(o.Prefixes, string(c.Args[i]))
		case c.Is(i, "bcast"):
			o.Broadcast = true
		case c.Is(i, "optin"):
			o.OptIn = true
		case c.Is(i, "optout"):
			o.OptOut = true
		case c.Is(i, "noloop"):
			o.NoLoop = true
		default:
			return o, engine.ErrSyntax
		}
	}
	return o, nil
}

func checkOptions(o, current *Options) error {
	const mustDisable = " before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case !o.Broadcast && len(o.Prefixes) > 0:
		return engine.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case current.On && current.Broadcast != o.Broadcast:
		return engine.Error("ERR You can't switch BCAST mode on/off" + mustDisable)
	case o.Broadcast && (o.OptIn || o.OptOut):
		return engine.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case o.OptIn && o.OptOut:
		return engine.Error("ERR You can't use both OPTIN and OPTOUT")
	case o.OptIn && current.OptOut || o.OptOut && current.OptIn:
		return engine.Error("ERR You can't switch OPTIN/OPTOUT mode" + mustDisable)
	}
	suspects := overlapping(slices.Concat(current.Prefixes, o.Prefixes))
	for i, prefix := range o.Prefixes {
		if !suspects[prefix] {
			continue
		}
		if err := checkOverlap(prefix, current.Prefixes, "an existing"); err != nil {
			return err
		}
		if err := checkOverlap(prefix, o.Prefixes[i+1:], "another provided"); err != nil {
			return err
		}
	}
	return nil
}

// overlapping returns the prefixes that overlap another. It sorts them, so that each is followed by those that it begins.
func overlapping(prefixes []string) map[string]bool {
	slices.Sort(prefixes)
	found := map[string]bool{}
	for shortest, i := 0, 1; i < len(prefixes); i++ {
		if strings.HasPrefix(prefixes[i], prefixes[shortest]) {
			found[prefixes[shortest]], found[prefixes[i]] = true, true
		} else {
			shortest = i
		}
	}
	return found
}

func checkOverlap(prefix string, others []string, which string) error {
	for _, other := range others {
		if strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) {
			return engine.Errorf("ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap.", prefix, which, other)
		}
	}
	return nil
}

func caching(c *engine.Call) error {
	o := StateOf(c.Session)
	switch {
	case !o.On:
		return engine.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case c.Is(2, "yes") && !o.OptIn:
		return engine.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case c.Is(2, "no") && !o.OptOut:
		return engine.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	case !c.Is(2, "yes") && !c.Is(2, "no"):
		return engine.ErrSyntax
	}
	o.Caching = true
	c.Reply.OK()
	return nil
}

func getRedirect(c *engine.Call) error {
	if o := StateOf(c.Session); o.On {
		c.Reply.Int64(o.Redirect)
	} else {
		c.Reply.Int(-1)
	}
	return nil
}

func describe(c *engine.Call) error {
	flags, prefixes := []string{"off"}, []string(nil)
	if o := StateOf(c.Session); o.On {
		flags, prefixes = flagsOf(o), o.Prefixes
	}
	c.Reply.Map(3)
	c.Reply.String("flags")
	c.Reply.Set(len(flags))
	for _, flag := range flags {
		c.Reply.String(flag)
	}
	c.Reply.String("redirect")
	err := getRedirect(c)
	c.Reply.String("prefixes")
	c.Reply.Strings(prefixes...)
	return err
}

func flagsOf(o *State) (flags []string) {
	for _, f := range []struct {
		set  bool
		name string
	}{
		{true, "on"}, {o.Broadcast, "bcast"},
		{o.OptIn, "optin"}, {o.OptIn && o.Caching, "caching-yes"},
		{o.OptOut, "optout"}, {o.OptOut && o.Caching, "caching-no"},
		{o.NoLoop, "noloop"}, {o.RedirectBroken.Load(), "broken_redirect"},
	} {
		if f.set {
			flags = append(flags, f.name)
		}
	}
	return flags
}
