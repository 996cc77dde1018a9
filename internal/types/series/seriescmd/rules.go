package seriescmd

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/series"
)

// A rule changes its destination in the command that changes its source, and the journal gets only that command, as
// on Redis. So a write opens with engine.Change every linked key that it looks at: a move of slots copies those before the command's effect.
// Whoever creates a rule needs the rights to both keys, and the rule then runs for anyone who may add to its source.

// unannounced is the class of the changes to a destination for which Redis raises no event.
const unannounced config.KeyspaceEvents = 0

// claimLinks comes before a command opens its keys. It gets the shards of those that they are linked to.
func claimLinks(c *engine.Call) error {
	keys := c.KeyIndexes()
	for n := 0; n < len(keys) && c.Engine.Keyspace.HasLinks.Load(); n++ {
		k := c.Open(keys[n], 0)
		links := k.Links()
		if k.Close(); links == nil {
			continue
		}
		if kept, err := c.Claim(links); err != nil {
			return err
		} else if !kept {
			n = -1
		}
	}
	return nil
}

// destinationOf opens the key of a rule. It is nil if the rule has lapsed.
func destinationOf(k *engine.Key, r *series.Rule, intent engine.Intent) *engine.Key {
	d := k.OpenLinked(r.Destination, intent)
	if d != nil && !series.Of(&d.Cell).HasSource(k.Name()) {
		d.Close()
		return nil
	}
	return d
}

func destinationsOf(k *engine.Key, s *series.Series, intent engine.Intent) (keys []*engine.Key) {
	for i := range s.Rules() {
		keys = append(keys, destinationOf(k, &s.Rules()[i], intent))
	}
	return keys
}

// ruleInto returns the rule whose destination a series is, or nil.
func ruleInto(k *engine.Key, s *series.Series, intent engine.Intent) *series.Rule {
	if s.Source() == nil {
		return nil
	}
	source := k.OpenLinked(s.Source(), intent)
	if source == nil {
		return nil
	}
	defer source.Close()
	return series.Of(&source.Cell).RuleTo(k.Name())
}

// openBucket returns what LATEST adds to a series.
func openBucket(k *engine.Key, s *series.Series, latest bool) series.Sample {
	if latest {
		if r := ruleInto(k, s, 0); r != nil {
			return r.Open()
		}
	}
	return series.NoSample
}

// compact shows the rules a sample that has been stored. Only if that Spills does it open their destinations.
func compact(k *engine.Key, s *series.Series, sample series.Sample, outcome series.Outcome) {
	spills := s.Spills(sample.Time)
	for i := 0; i < len(s.Rules()); i++ {
		r := &s.Rules()[i]
		var aggregate series.Sample
		if outcome == series.Appended {
			aggregate = r.Append(sample)
		} else {
			aggregate = s.Revise(r, sample.Time)
		}
		if !spills || aggregate == series.NoSample {
			continue
		}
		d := destinationOf(k, r, engine.Change)
		switch {
		case d == nil:
			s.Relink(k.Heap(), r.Destination, nil)
			i--
			continue
		case outcome == series.Appended:
			series.Of(&d.Cell).Add(d.Heap(), aggregate, series.KeepLast) // The destination's retention and IGNORE may turn it down.
			d.Changed(config.EventModule, "ts.add:dest")
		default:
			series.Of(&d.Cell).Overwrite(d.Heap(), aggregate)
			d.Changed(unannounced, "ts.add:dest")
		}
		d.Close()
	}
}

func deleteAndRetract(k *engine.Key, s *series.Series, from, to int64, destinations []*engine.Key) (deleted int) {
	if from > to {
		return 0
	}
	wasLast := s.Last().Time
	deleted = s.Delete(k.Heap(), from, to)
	for i, d := range destinations {
		if d != nil {
			s.Retract(&s.Rules()[i], from, to, wasLast, &d.Cell)
			d.Changed(unannounced, "ts.del")
		}
	}
	return deleted
}

func createRule(c *engine.Call) error {
	if len(c.Args) != 6 && len(c.Args) != 7 || !c.Is(3, "aggregation") {
		return c.Command.ArityError()
	}
	var q series.Query
	if err := parseAggregation(&q, c.Args[4], c.Args[5]); err != nil {
		return err
	}
	if len(c.Args) == 7 {
		var ok bool
		if q.Alignment, ok = parseTime(c.Args[6]); !ok {
			return engine.Error("ERR TSDB: Couldn't parse alignTimestamp")
		}
	}
	if len(q.Aggregators) != 1 {
		return engine.Error("ERR TSDB: CREATERULE requires exactly one aggregation type")
	} else if bytes.Equal(c.Args[1], c.Args[2]) {
		return engine.Error("ERR TSDB: the source key and destination key should be different")
	}
	source, destination, err := openToLink(c)
	if err == nil {
		err = c.ReserveGrowth(len(c.Args[1]) + len(c.Args[2]) + 2*mem.SizeOf[series.Rule]())
	}
	if err != nil {
		return err
	}
	series.Link(&source.Cell, &destination.Cell, q.Aggregators[0], q.Grid)
	source.Changed(config.EventModule, "ts.createrule:src")
	destination.Changed(config.EventModule, "ts.createrule:dest")
	c.Reply.OK()
	return nil
}

// openToLink opens the keys of a new rule, if that would make no chain, nor give a series two sources.
func openToLink(c *engine.Call) (source, destination *engine.Key, err error) {
	if err := claimLinks(c); err != nil {
		return nil, nil, err
	}
	source, from, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return nil, nil, err
	} else if ruleInto(source, from, engine.Change) != nil {
		return nil, nil, engine.Error("ERR TSDB: the source key already has a source rule")
	}
	destination, to, err := open(c, 2, engine.ForWrite)
	switch {
	case err != nil:
	case slices.ContainsFunc(destinationsOf(destination, to, engine.Change), func(k *engine.Key) bool { return k != nil }):
		err = engine.Error("ERR TSDB: the destination key already has a dst rule")
	case ruleInto(destination, to, engine.Change) != nil:
		err = engine.Error("ERR TSDB: the destination key already has a src rule")
	}
	return source, destination, err
}

func deleteRule(c *engine.Call) error {
	source, from, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	var destination *engine.Key
	if r := from.RuleTo(c.Args[2]); r != nil {
		destination = destinationOf(source, r, engine.ForWrite)
	}
	if destination == nil {
		return engine.Error("ERR TSDB: compaction rule does not exist")
	}
	from.Relink(source.Heap(), c.Args[2], nil)
	series.Of(&destination.Cell).Relink(destination.Heap(), c.Args[1], nil)
	source.Changed(config.EventModule, "ts.deleterule:src")
	destination.Changed(config.EventModule, "ts.deleterule:dest")
	c.Reply.OK()
	return nil
}

func upperName(a series.Aggregator) string { return strings.ToUpper(a.String()) }

// policyDestinations names the key of each rule of ts-compaction-policy.
func policyDestinations(source *engine.Key) (names [][]byte) {
	for _, rule := range source.Call.Settings.TSCompactionPolicy {
		name := fmt.Appendf(nil, "%s_%s_%d", source.Name(), upperName(series.Aggregator(rule.Aggregator)), rule.Bucket)
		if rule.Alignment != 0 {
			name = fmt.Appendf(name, "_%d", rule.Alignment)
		}
		names = append(names, name)
	}
	return names
}

// applyPolicy gives a new series the rules of ts-compaction-policy, but for those whose key is taken or in another slot.
func applyPolicy(source *engine.Key, of design) {
	c := source.Call
	for i, name := range policyDestinations(source) {
		if !source.MayLink(name) {
			continue
		}
		k := c.OpenNamed(c.DB, name, engine.ForWrite)
		if k.Exists() {
			continue
		}
		rule := c.Settings.TSCompactionPolicy[i]
		aggregator, d := series.Aggregator(rule.Aggregator), defaultDesign(c.Settings)
		d.Retention, d.IgnoreTime, d.IgnoreValue, d.Uncompressed = rule.Retention, 0, 0, c.Settings.TSEncoding == encodingName(true)
		d.labels = of.labels.With("aggregation", upperName(aggregator)).With("time_bucket", fmt.Sprint(rule.Bucket))
		d.create(k)
		series.Link(&source.Cell, &k.Cell, aggregator, series.Grid{Bucket: rule.Bucket, Alignment: rule.Alignment})
		c.Effect("TS.CREATERULE").Bytes(source.Name(), name).String("AGGREGATION").String(aggregator.String()).Int(rule.Bucket).Int(rule.Alignment)
		k.Changed(unannounced, "ts.create")
	}
}
