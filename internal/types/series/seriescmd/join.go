package seriescmd

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/series"
)

// rows are the outcome of a query on one series: for each row, its time and its values in eight bytes each.
type rows []byte

func (r rows) time() int64 { return int64(binary.LittleEndian.Uint64(r)) }

func (r rows) value(i int) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(r[8+8*i:]))
}

func rowBytes(width int) int { return 8 + 8*width }

// A buffer is bytes whose growth is charged to a command.
type buffer struct {
	c     *engine.Call
	bytes []byte
	err   error
}

// grow reports whether there is room for n more bytes.
func (b *buffer) grow(n int) bool {
	if cap(b.bytes)-len(b.bytes) < n && b.err == nil {
		size := max(2*cap(b.bytes), len(b.bytes)+n, 1<<10)
		if b.err = b.c.Reserve(size); b.err == nil {
			b.bytes = append(make([]byte, 0, size), b.bytes...)
		}
	}
	return b.err == nil
}

func (b *buffer) addRow(time int64, values []float64) (more bool) {
	if !b.grow(rowBytes(len(values))) {
		return false
	}
	b.bytes = binary.LittleEndian.AppendUint64(b.bytes, uint64(time))
	for _, v := range values {
		b.bytes = binary.LittleEndian.AppendUint64(b.bytes, math.Float64bits(v))
	}
	return true
}

func (b *buffer) addQuery(s *series.Series, q *series.Query, bucket series.Sample) {
	if !s.Query(q, bucket, b.addRow) {
		b.err = engine.ErrReplyTooLarge
	}
}

// A joined series is one key of TS.NRANGE.
type joined struct {
	aggregators []series.Aggregator
	start, end  int // of its rows that are left, in the buffer
}

// parseJoin takes the list of aggregators for each key out of the options, which then read as those of one range.
func parseJoin(c *engine.Call, r *request) ([]joined, error) {
	n, err := c.IntBetween(1, 1, math.MaxInt64, engine.Error("ERR TSDB: numkeys must be a positive integer"))
	if err != nil {
		return nil, err
	} else if n > int64(len(c.Args)-4) {
		return nil, c.Command.ArityError()
	}
	if err := c.Reserve(int(n) * mem.SizeOf[joined]()); err != nil {
		return nil, err
	}
	all, args := make([]joined, n), words(c.Args[2+n:])
	if rest, found := args[2:].after("aggregation"); found {
		isNumber := func(word []byte) bool { _, ok := number.ParseInt(word); return ok }
		if slices.IndexFunc(rest, isNumber) != len(all) {
			return nil, engine.Error("ERR TSDB: the number of AGGREGATION arguments must be equal to numkeys")
		}
		for i := range all {
			if all[i].aggregators, err = parseAggregators(rest[i]); err != nil {
				return nil, err
			}
		}
		args = slices.Concat(args[:len(args)-len(rest)+1], rest[n:])
	}
	return all, r.parse(c, args)
}

func joinRanges(c *engine.Call, reverse bool) error {
	r := request{Query: series.Query{Reverse: reverse}}
	all, err := parseJoin(c, &r)
	if err == nil && r.latest {
		err = claimLinks(c)
	}
	if err != nil {
		return err
	}
	b, width := buffer{c: c}, 0
	for i := range all {
		k, s, err := open(c, 2+i, engine.ForRead)
		if err != nil {
			return err
		}
		r.Aggregators, all[i].start = all[i].aggregators, len(b.bytes)
		if b.addQuery(s, &r.Query, openBucket(k, s, r.latest)); b.err != nil {
			return b.err
		}
		all[i].end, width = len(b.bytes), width+r.Width()
		k.Close()
	}
	start, n := c.Reply.Mark(), 0
	for ; n < r.Limit && !c.Reply.Overflowed; n++ {
		time, found := nextTime(all, b.bytes, reverse)
		if !found {
			break
		}
		c.Reply.Array(2)
		c.Reply.Int64(time)
		c.Reply.Array(width)
		for i := range all {
			all[i].replyAt(c, b.bytes, time)
		}
	}
	c.Reply.ArrayAt(start, n)
	return nil
}

func nextTime(all []joined, in rows, reverse bool) (next int64, found bool) {
	for _, j := range all {
		if j.start < j.end {
			if t := in[j.start:].time(); !found || t < next != reverse {
				next, found = t, true
			}
		}
	}
	return next, found
}

// replyAt writes the series' values at a time, which are NaN unless that is the time of its next row.
func (j *joined) replyAt(c *engine.Call, in rows, time int64) {
	row, width := in[j.start:j.end], max(len(j.aggregators), 1)
	has := len(row) > 0 && row.time() == time
	for i := range width {
		if has {
			replyValue(c.Reply, row.value(i))
		} else {
			replyValue(c.Reply, math.NaN())
		}
	}
	if has {
		j.start += rowBytes(width)
	}
}
