package seriescmd

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/series"
	"github.com/redstartdb/redstart/internal/types/series/labels"
)

// openToRead opens the first key, with its source claimed if the open bucket is wanted.
func openToRead(c *engine.Call, latest bool) (_ *series.Series, bucket series.Sample, _ error) {
	if latest {
		if err := claimLinks(c); err != nil {
			return nil, bucket, err
		}
	}
	k, s, err := open(c, 1, engine.ForRead)
	if err != nil {
		return nil, bucket, err
	}
	return s, openBucket(k, s, latest), nil
}

// newest returns the open bucket, or else the last sample, or else NoSample.
func newest(s *series.Series, bucket series.Sample) series.Sample {
	if bucket == series.NoSample && s.Len() > 0 {
		return s.Last()
	}
	return bucket
}

func get(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.Command.ArityError()
	}
	latest := c.Is(2, "latest")
	s, bucket, err := openToRead(c, latest)
	if err != nil {
		return err
	} else if len(c.Args) == 3 && !latest {
		return engine.Error("ERR TSDB: wrong 3rd argument")
	}
	if sample := newest(s, bucket); sample == series.NoSample {
		c.Reply.Array(0)
	} else {
		replyRow(c.Reply, sample.Time, sample.Value)
	}
	return nil
}

func readRange(c *engine.Call, reverse bool) error {
	r := request{Query: series.Query{Reverse: reverse}}
	invalid := r.parse(c, c.Args[2:])
	s, bucket, err := openToRead(c, r.latest)
	if err != nil {
		return err
	} else if invalid != nil {
		return invalid
	}
	return replyQuery(c.Reply, s, &r.Query, bucket)
}

func replyQuery(w *resp.Writer, s *series.Series, q *series.Query, bucket series.Sample) error {
	start, rows := w.Mark(), 0
	ok := s.Query(q, bucket, func(time int64, values []float64) bool {
		replyRow(w, time, values...)
		rows++
		return !w.Overflowed
	})
	if !ok {
		return engine.ErrReplyTooLarge
	}
	w.ArrayAt(start, rows)
	return nil
}

// beginPair starts an entry of a map that RESP2 gives as an array of arrays, each of n values with the key.
func beginPair(w *resp.Writer, n int) {
	if !w.RESP3 {
		w.Array(n)
	}
}

// beginPairs starts such a map.
func beginPairs(w *resp.Writer, n int) {
	if w.RESP3 {
		w.Map(n)
	} else {
		w.Array(n)
	}
}

// beginEntry starts an entry whose key has n values, which in RESP3 form an array of their own.
func beginEntry(w *resp.Writer, key string, n int) {
	beginPair(w, 1+n)
	if w.String(key); w.RESP3 {
		w.Array(n)
	}
}

func replyLabels(w *resp.Writer, set labels.Set) {
	beginPairs(w, set.Len())
	for name, value := range set.All {
		beginPair(w, 2)
		w.String(name)
		w.String(value)
	}
}

func field(w *resp.Writer, name string) *resp.Writer {
	w.Status(name)
	return w
}

func info(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.Command.ArityError()
	}
	if err := claimLinks(c); err != nil {
		return err
	}
	k, s, err := open(c, 1, engine.ForRead)
	if err != nil {
		return err
	}
	w, fields, debug := c.Reply, 14, c.Is(2, "debug")
	if debug {
		fields += 2
	}
	count, first := s.Retained()
	w.Map(fields)
	field(w, "totalSamples").Int(count)
	field(w, "memoryUsage").Int(s.Size())
	field(w, "firstTimestamp").Int64(first)
	field(w, "lastTimestamp").Int64(s.Last().Time)
	field(w, "retentionTime").Int64(s.Retention)
	field(w, "chunkCount").Int(s.ChunkCount())
	field(w, "chunkSize").Int(int(s.ChunkSize))
	field(w, "chunkType").Status(encodingName(s.Uncompressed))
	if field(w, "duplicatePolicy"); s.Duplicates == series.NoPolicy {
		w.Null()
	} else {
		w.Status(s.Duplicates.String())
	}
	replyLabels(field(w, "labels"), s.Labels())
	replyLinks(w, k, s)
	field(w, "ignoreMaxTimeDiff").Int64(s.IgnoreTime)
	field(w, "ignoreMaxValDiff").Float(s.IgnoreValue)
	if debug {
		field(w, "keySelfName").Bulk(k.Name())
		replyChunks(field(w, "Chunks"), s)
	}
	return nil
}

func replyLinks(w *resp.Writer, k *engine.Key, s *series.Series) {
	if field(w, "sourceKey"); ruleInto(k, s, 0) == nil {
		w.Null()
	} else {
		w.Bulk(s.Source())
	}
	var live []*series.Rule
	for i, d := range destinationsOf(k, s, 0) {
		if d != nil {
			live = append(live, &s.Rules()[i])
		}
	}
	beginPairs(field(w, "rules"), len(live))
	for _, r := range live {
		beginEntry(w, mem.String(r.Destination), 3)
		w.Int64(r.Bucket)
		w.Status(upperName(r.Aggregator))
		w.Int64(r.Alignment)
	}
}

func replyChunks(w *resp.Writer, s *series.Series) {
	w.Array(s.ChunkCount())
	for chunk := range s.Chunks {
		w.Map(5)
		field(w, "startTimestamp").Int64(chunk.First)
		field(w, "endTimestamp").Int64(chunk.Last)
		field(w, "samples").Int(chunk.Samples)
		field(w, "size").Int(chunk.Bytes)
		field(w, "bytesPerSample").Float(float64(chunk.Bytes) / float64(max(chunk.Samples, 1)))
	}
}
