package streamcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/stream"
)

// A trimming is the options that XADD and XTRIM share, and then their outcome.
type trimming struct {
	stream.Trim
	hasThreshold, hasLimit, hasReferences bool

	removed     int
	lastRemoved stream.ID
}

// parseOption returns how many arguments the option at i takes, or zero if there is none.
func (t *trimming) parseOption(c *engine.Call, i int) (taken int, err error) {
	switch hasValue := i+1 < len(c.Args); {
	case hasValue && c.Is(i, "maxlen"):
		t.ByLength = true
		return t.parseThreshold(c, i)
	case hasValue && c.Is(i, "minid"):
		return t.parseThreshold(c, i)
	case hasValue && c.Is(i, "limit"):
		t.hasLimit = true
		t.Limit, err = parseSize(c, i+1, engine.Error("ERR The LIMIT argument must be >= 0."))
		return 2, err
	case !t.hasReferences:
		if t.References, t.hasReferences = parseReferences(c.Args[i]); t.hasReferences {
			return 1, nil
		}
	}
	return 0, nil
}

func parseSize(c *engine.Call, i int, negative error) (int, error) {
	n, err := c.Int(i)
	if err == nil && n < 0 {
		return 0, negative
	}
	return int(n), err
}

func (t *trimming) parseThreshold(c *engine.Call, i int) (taken int, err error) {
	if taken = 2; t.hasThreshold {
		return taken, engine.Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	t.hasThreshold = true
	if operator := string(c.Args[i+1]); i+2 < len(c.Args) && (operator == "~" || operator == "=") {
		t.Approximate, taken = operator == "~", 3
	}
	if t.ByLength {
		t.MaxLen, err = parseSize(c, i+taken-1, engine.Error("ERR The MAXLEN argument must be >= 0."))
	} else {
		t.MinID, err = parseID(c.Args[i+taken-1])
	}
	return taken, err
}

// finish checks the options against each other, and gives an approximate trim its default limit.
func (t *trimming) finish(c *engine.Call) error {
	const chunksPerTrim, ifUnlimited, most = 100, 10000, 1000000
	switch {
	case t.Limit > 0 && !t.hasThreshold:
		return engine.Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case !t.hasThreshold && c.Command.Name == "xtrim":
		return engine.Error("ERR syntax error, XTRIM must be called with a trimming strategy")
	case c.Session.Replaying():
		t.Limit = 0 // Redis leaves it in when it makes a trim exact.
	case t.hasLimit && !t.Approximate:
		return engine.Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case t.Approximate && !t.hasLimit:
		if t.Limit = chunksPerTrim * min(c.Settings.StreamNodeMaxEntries, most/chunksPerTrim); t.Limit == 0 {
			t.Limit = ifUnlimited
		}
	}
	return nil
}

func (t *trimming) run(k *engine.Key, s *stream.Stream) {
	if !t.hasThreshold {
		return
	}
	if t.removed, t.lastRemoved = s.Trim(k.Heap(), &t.Trim); t.removed > 0 {
		k.Changed(config.EventStream, "xtrim")
	}
}

// record adds the options of an exact trim that removes the same entries, wherever chunks end.
func (t *trimming) record(r *engine.Record, s *stream.Stream) {
	if t.removed == 0 {
		return
	}
	if next, ok := t.lastRemoved.Next(); ok && t.References == stream.OnlyAcknowledged {
		recordID(r.String("MINID").String("="), next)
	} else {
		r.String("MAXLEN").String("=").Int(int64(s.Len()))
	}
	if t.References != stream.KeepReferences {
		r.String(referenceNames[t.References])
	}
}

func xtrim(c *engine.Call) error {
	var t trimming
	for i := 2; i < len(c.Args); {
		taken, err := t.parseOption(c, i)
		if i += taken; err != nil {
			return err
		} else if taken == 0 {
			return engine.ErrSyntax
		}
	}
	if err := t.finish(c); err != nil {
		return err
	}
	k, s, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	if s != nil {
		t.run(k, s)
	}
	if t.removed > 0 {
		t.record(c.Effect("XTRIM").Bytes(c.Args[1]), s)
	}
	c.Reply.Int(t.removed)
	return nil
}
