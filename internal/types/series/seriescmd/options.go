package seriescmd

import (
	"bytes"
	"slices"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/series"
	"github.com/redstartdb/redstart/internal/types/series/labels"
)

// words are the optional arguments of a command. Redis looks for each keyword among all of them and passes over
// what it does not know. Clients rely on that: some put IGNORE after the LABELS, which run to the end.
type words [][]byte

func (w words) index(keyword string) int {
	return slices.IndexFunc(w, func(word []byte) bool { return engine.Is(word, keyword) })
}

func (w words) has(keyword string) bool { return w.index(keyword) >= 0 }

// after returns the words that follow the first use of a keyword.
func (w words) after(keyword string) (_ words, found bool) {
	i := w.index(keyword)
	return w[i+1:], i >= 0
}

// at returns a word, or nothing if there are too few.
func (w words) at(i int) []byte {
	if i < len(w) {
		return w[i]
	}
	return nil
}

func (w words) policy(keyword string, otherwise series.Policy) (series.Policy, error) {
	rest, found := w.after(keyword)
	if !found {
		return otherwise, nil
	} else if len(rest) == 0 {
		return 0, engine.Error("ERR TSDB: Couldn't parse DUPLICATE_POLICY")
	}
	for p := series.Block; p <= series.KeepSum; p++ {
		if engine.Is(rest[0], p.String()) {
			return p, nil
		}
	}
	return 0, engine.Error("ERR TSDB: Unknown DUPLICATE_POLICY")
}

// A design is what a series is created with.
type design struct {
	series.Options
	labels labels.Set
}

func defaultDesign(s *config.Settings) design {
	return design{Options: series.Options{
		Retention: s.TSRetention, IgnoreTime: s.TSIgnoreTime, IgnoreValue: float64(s.TSIgnoreValue),
		Duplicates: series.PolicyNamed(s.TSDuplicatePolicy), ChunkSize: int32(s.TSChunkSize),
	}}
}

// parse changes what the words name.
func (d *design) parse(c *engine.Call, w words) (err error) {
	if err := d.parseLabels(c, w); err != nil {
		return err
	}
	if rest, found := w.after("retention"); found {
		var ok bool
		if d.Retention, ok = number.ParseInt(rest.at(0)); !ok {
			return engine.Error("ERR TSDB: Couldn't parse RETENTION")
		} else if d.Retention < 0 {
			return engine.Error("TSDB: Couldn't parse RETENTION")
		}
	}
	if err := d.parseChunks(c, w); err != nil {
		return err
	}
	if d.Duplicates, err = w.policy("duplicate_policy", d.Duplicates); err != nil {
		return err
	}
	if rest, found := w.after("ignore"); found {
		var timeOK, valueOK bool
		d.IgnoreTime, timeOK = number.ParseInt(rest.at(0))
		if d.IgnoreValue, valueOK = number.ParseFloat(rest.at(1)); !timeOK || !valueOK {
			return engine.Error("ERR TSDB: Couldn't parse IGNORE")
		} else if d.IgnoreTime < 0 || d.IgnoreValue < 0 {
			return engine.Error("ERR TSDB: IGNORE arguments cannot be negative")
		}
	}
	return nil
}

func (d *design) parseLabels(c *engine.Call, w words) error {
	rest, found := w.after("labels")
	if !found {
		return nil
	}
	if err := c.ReserveData(len(rest) * labels.BytesPerLabel); err != nil {
		return err
	}
	var set labels.Builder
	for ; len(rest) >= 2; rest = rest[2:] {
		if len(rest[0]) == 0 || len(rest[1]) == 0 || bytes.ContainsAny(rest[1], "(),") {
			return engine.Error("ERR TSDB: Couldn't parse LABELS")
		}
		set.Add(rest[0])
		set.Add(rest[1])
	}
	const copies = 3 // while they are built, and in the index
	if err := c.Reserve(copies * set.Size()); err != nil {
		return err
	}
	d.labels = set.Set()
	return nil
}

func (d *design) parseChunks(c *engine.Call, w words) error {
	if rest, found := w.after("chunk_size"); found {
		size, ok := number.ParseInt(rest.at(0))
		if !ok {
			return engine.Error("ERR TSDB: Couldn't parse CHUNK_SIZE")
		} else if !config.ChunkSize(size).Valid() {
			return engine.Error("ERR " + config.ChunkSizeRule)
		}
		d.ChunkSize = int32(size)
	}
	rest, found := w.after("encoding")
	switch {
	case !found:
		d.Uncompressed = w.has("uncompressed")
	case len(rest) == 0:
		return c.Command.ArityError()
	default:
		if d.Uncompressed = engine.Is(rest[0], "uncompressed"); !d.Uncompressed && !engine.Is(rest[0], "compressed") {
			return engine.Error("ERR TSDB: unknown ENCODING parameter")
		}
	}
	return nil
}

func encodingName(uncompressed bool) string {
	if uncompressed {
		return "uncompressed"
	}
	return "compressed"
}

// create gives a missing key a series. The journal gets every option, as the settings may differ where it is replayed.
func (d *design) create(k *engine.Key) *series.Series {
	if r := k.Call.Effect("TS.CREATE"); r != nil {
		r.Bytes(k.Name()).String("RETENTION").Int(d.Retention).String("CHUNK_SIZE").Int(int64(d.ChunkSize))
		r.String("ENCODING").String(encodingName(d.Uncompressed)).String("DUPLICATE_POLICY").String(d.Duplicates.String())
		r.String("IGNORE").Int(d.IgnoreTime).Bytes(number.AppendFloat(nil, d.IgnoreValue))
		if d.labels != "" {
			r.String("LABELS")
		}
		for name, value := range d.labels.All {
			r.String(name).String(value)
		}
	}
	return series.Create(&k.Cell, d.Options, d.labels)
}

func create(c *engine.Call) error {
	d := defaultDesign(c.Settings)
	if err := d.parse(c, c.Args[2:]); err != nil {
		return err
	}
	k := c.Open(1, engine.ForWrite)
	if k.Exists() {
		return engine.Error("ERR TSDB: key already exists")
	}
	d.create(k)
	k.Changed(config.EventModule, "ts.create")
	c.Reply.OK()
	return nil
}

func alter(c *engine.Call) error {
	k, s, unusable := open(c, 1, engine.ForWrite)
	var d design
	if s != nil {
		d = design{s.Options, s.Labels()}
	}
	if err := d.parse(c, c.Args[2:]); err != nil {
		return err
	} else if unusable != nil {
		return unusable
	}
	d.Uncompressed = s.Uncompressed // It cannot be altered.
	if s.Options = d.Options; d.labels != s.Labels() {
		s.SetLabels(&k.Cell, d.labels)
	}
	k.Changed(config.EventModule, "ts.alter")
	c.Reply.OK()
	return nil
}
