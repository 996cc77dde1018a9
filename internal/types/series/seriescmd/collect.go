package seriescmd

import (
	"bytes"
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/types/series"
	"github.com/redstartdb/redstart/internal/types/series/labels"
)

// A survey begins by holding the shards of all of its series, and so sees one moment. If it has
// not finished within about a millisecond's work, it lets go and reads the rest one series at a time.
const (
	// Work is counted in samples, and opening a series counts as so many.
	workPerSeries = 32
	maxHeldWork   = 1 << 18
	// maxFindings is how often a survey looks again when labels have changed while it took its locks.
	maxFindings = 8
)

const errUnreadable engine.Error = "NOPERM TSDB: current user doesn't have read permission to one or more keys that match the specified filter"

// A finding is what a survey has of one series. A group's part is findings in order of key, each as three texts after their lengths.
type finding struct {
	key    string
	labels labels.Set
	rows   rows
}

const lengthBytes = 8

// A collector makes one group's part.
type collector struct {
	*survey
	buffer
	query series.Query
	found labels.Finding
	// matched is the labels that the key at hand was found by.
	matched labels.Set
	holding bool
	work    int
}

func (s *survey) collect(c *engine.Call) ([]byte, error) {
	p := &s.collector
	p.survey, p.c, p.query = s, c, s.queryOfEach()
	listings, err := p.find()
	if err != nil {
		return nil, err
	}
	for _, l := range listings {
		key := mem.StringBytes(l.Key)
		p.matched = l.Labels
		switch {
		case c.Engine.IsForeign != nil && c.Engine.IsForeign(key):
		case s.subject == ofKeys || c.MayRead(key): // Like KEYS, TS.QUERYINDEX shows the names of all.
			p.add(key, l.Shard)
		case s.subject != ofLabels:
			p.visit(key, l.Shard, 0, func(*engine.Key, *series.Series) { p.err = errUnreadable })
		}
		if p.err != nil {
			return nil, p.err
		}
	}
	c.LetGo()
	return p.bytes, nil
}

// find returns the keys that match, with their shards held.
func (p *collector) find() ([]*labels.Listing, error) {
	c := p.c
	part := c.Part(c.DB, 0)
	if part == nil {
		c.VisitAll(func(keyspace.ShardID) {}) // The reply reveals that the database has been emptied.
		return nil, nil
	}
	index := series.IndexOf(part.Common)
	for tries := 1; ; tries++ {
		var err error
		found := &p.found
		*found, err = index.Find(p.filter, c.Reserve)
		for id := 0; id < keyspace.Shards && p.latest && c.Engine.Keyspace.HasLinks.Load(); id++ {
			found.Shards.Add(keyspace.ShardID(id)) // The sources may be anywhere.
		}
		if err == nil {
			err = c.Hold(&found.Shards)
		}
		if err != nil {
			return nil, err
		}
		c.Session.Reveal(found.Position)
		if p.holding = true; !c.MayReach() {
			index.Settle(found, c.Session.Position())
		}
		if index.Settled(found) || tries == maxFindings || len(found.Listings)*workPerSeries > maxHeldWork {
			return found.Listings, nil
		}
		c.LetGo()
	}
}

// visit shows work a key, if it still holds a series that matches.
func (p *collector) visit(key []byte, shard keyspace.ShardID, intent engine.Intent, work func(*engine.Key, *series.Series)) {
	p.visitAny(key, shard, intent, func(k *engine.Key, s *series.Series) {
		if set := s.Labels(); set != "" && (set == p.matched || p.filter.Matches(set)) {
			work(k, s)
		}
	})
}

func (p *collector) visitAny(key []byte, shard keyspace.ShardID, intent engine.Intent, work func(*engine.Key, *series.Series)) {
	if p.holding && (p.work > maxHeldWork || !p.found.Shards.Has(shard)) {
		p.c.LetGo()
		p.holding = false
	}
	p.work += workPerSeries
	p.c.Visit(shard, func() {
		k := p.c.OpenNamed(p.c.DB, key, intent)
		if s := series.Of(&k.Cell); s != nil {
			work(k, s)
		}
	})
}

// openBucket looks at the source before add does at the destination, so a bucket that closes meanwhile is not missed.
func (p *collector) openBucket(key []byte, shard keyspace.ShardID) series.Sample {
	var source []byte
	bucket := series.NoSample
	p.visit(key, shard, 0, func(k *engine.Key, s *series.Series) {
		if s.Source() != nil && k.MayLink(s.Source()) {
			source = bytes.Clone(s.Source())
		}
	})
	if source != nil {
		p.visitAny(source, keyspace.ShardOf(table.Hash(source)), 0, func(_ *engine.Key, s *series.Series) {
			if r := s.RuleTo(key); r != nil {
				bucket = r.Open()
			}
		})
	}
	return bucket
}

func (p *collector) add(key []byte, shard keyspace.ShardID) {
	bucket, intent := series.NoSample, engine.Intent(0)
	if p.latest {
		bucket = p.openBucket(key, shard)
	}
	if p.subject >= ofNewest {
		intent = engine.ForRead
	}
	if p.subject == ofRange && p.holding {
		p.visit(key, shard, 0, func(_ *engine.Key, s *series.Series) { p.work += p.samplesToRead(s) })
	}
	p.visit(key, shard, intent, func(_ *engine.Key, s *series.Series) {
		set := s.Labels()
		if p.subject != ofLabels && !p.allLabels && p.selected == nil && p.reducer == 0 {
			set = ""
		}
		if !p.grow(3*lengthBytes + len(key) + len(set)) {
			return
		}
		p.bytes = append(binary.LittleEndian.AppendUint64(p.bytes, uint64(len(key))), key...)
		p.bytes = append(binary.LittleEndian.AppendUint64(p.bytes, uint64(len(set))), set...)
		p.bytes = binary.LittleEndian.AppendUint64(p.bytes, 0)
		start := len(p.bytes)
		switch p.subject {
		case ofNewest:
			if sample := newest(s, bucket); sample != series.NoSample {
				p.addRow(sample.Time, []float64{sample.Value})
			}
		case ofRange:
			p.addQuery(s, &p.query, bucket)
		}
		binary.LittleEndian.PutUint64(p.bytes[start-lengthBytes:], uint64(len(p.bytes)-start))
	})
}

func (p *collector) samplesToRead(s *series.Series) int {
	q, limit := &p.query, maxHeldWork+1
	if len(q.Aggregators) == 0 && !q.ByValue {
		limit = min(limit, q.Limit)
	}
	return min(s.Count(q.From, q.To, limit), limit)
}

// appendFindings reads a part, which the findings then point into.
func appendFindings(all []finding, part []byte) []finding {
	next := func() (text []byte) {
		end := lengthBytes + binary.LittleEndian.Uint64(part)
		text, part = part[lengthBytes:end], part[end:]
		return text
	}
	for len(part) > 0 {
		all = append(all, finding{mem.String(next()), labels.Set(mem.String(next())), next()})
	}
	return all
}
