package seriescmd

import (
	"bytes"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/series"
)

// maxListedTimes is how many of the times after FILTER_BY_TS Redis reads.
const maxListedTimes = 128

const errUnknownAggregator engine.Error = "ERR TSDB: Unknown aggregation type"

// A request is the arguments of a range, from its bounds on.
type request struct {
	series.Query
	latest bool
}

func parseBounds(fromText, toText []byte) (from, to int64, _ error) {
	var ok bool
	if from, ok = parseTime(fromText); string(fromText) == "-" {
		from = 0
	} else if !ok {
		return 0, 0, engine.Error("ERR TSDB: wrong fromTimestamp")
	}
	if to, ok = parseTime(toText); string(toText) == "+" {
		to = series.MaxTime
	} else if !ok {
		return 0, 0, engine.Error("ERR TSDB: wrong toTimestamp")
	}
	return from, to, nil
}

// parse takes the bounds and the options.
func (r *request) parse(c *engine.Call, args words) (err error) {
	if r.From, r.To, err = parseBounds(args[0], args[1]); err != nil {
		return err
	}
	w := args[2:]
	r.latest, r.Limit = w.has("latest"), math.MaxInt
	if err := r.parseCount(w); err != nil {
		return err
	}
	if err := r.parseBuckets(c, w); err != nil {
		return err
	}
	if err := r.parseAlignment(c, args); err != nil {
		return err
	}
	if rest, found := w.after("filter_by_value"); found {
		var minOK, maxOK bool
		r.Min, minOK = number.ParseFloat(rest.at(0))
		r.Max, maxOK = number.ParseFloat(rest.at(1))
		switch r.ByValue = true; {
		case len(rest) < 2:
			return engine.Error("ERR TSDB: FILTER_BY_VALUE one or more arguments are missing")
		case !minOK:
			return engine.Error("ERR TSDB: Couldn't parse MIN")
		case !maxOK:
			return engine.Error("ERR TSDB: Couldn't parse MAX")
		}
	}
	return r.parseTimes(w)
}

func (r *request) parseCount(w words) error {
	i := w.index("count")
	rest, found := w[i+1:], i >= 0
	if i > 0 && engine.Is(w[i-1], "aggregation") { // That was the aggregator.
		rest, found = rest.after("count")
	}
	n, ok := number.ParseInt(rest.at(0))
	switch {
	case !found:
	case len(rest) == 0:
		return engine.Error("ERR TSDB: COUNT argument is missing")
	case !ok:
		return engine.Error("ERR TSDB: Couldn't parse COUNT")
	case n < 1:
		return engine.Error("ERR TSDB: Invalid COUNT value")
	default:
		r.Limit = int(n)
	}
	return nil
}

func aggregatorNamed(name []byte) series.Aggregator {
	return series.Aggregator(max(slices.IndexFunc(config.Aggregators, func(known string) bool { return engine.Is(name, known) }), 0))
}

func parseAggregators(list []byte) (all []series.Aggregator, _ error) {
	for name := range bytes.SplitSeq(list, []byte{','}) {
		a := aggregatorNamed(name)
		switch {
		case len(name) == 0 && len(list) > 0:
			return nil, engine.Error("ERR TSDB: Empty aggregation type in list")
		case len(all) == series.MaxAggregators:
			return nil, engine.Error("ERR TSDB: Too many aggregation types")
		case a == 0:
			return nil, errUnknownAggregator
		}
		all = append(all, a)
	}
	return all, nil
}

func parseAggregation(q *series.Query, list, bucket []byte) (err error) {
	var ok bool
	if q.Bucket, ok = number.ParseInt(bucket); !ok {
		return engine.Error("ERR TSDB: Couldn't parse AGGREGATION")
	}
	if q.Aggregators, err = parseAggregators(list); err == nil && q.Bucket <= 0 {
		return engine.Error("ERR TSDB: bucketDuration must be greater than zero")
	}
	return err
}

func (r *request) parseBuckets(c *engine.Call, w words) error {
	at := w.index("aggregation")
	if at < 0 {
		return nil
	}
	if err := parseAggregation(&r.Query, w.at(at+1), w.at(at+2)); err != nil {
		return err
	}
	empty, stamp := w.index("empty"), w.index("buckettimestamp")
	if r.Empty = empty >= 0; r.Empty && empty != at+3 && empty != at+5 {
		return engine.Error("ERR TSDB: EMPTY flag should be the 3rd or 5th flag after AGGREGATION flag")
	}
	switch which := w.at(stamp + 1); {
	case stamp < 0:
	case stamp != at+3 && stamp != at+4:
		return engine.Error("ERR TSDB: BUCKETTIMESTAMP flag should be the 3rd or 4th flag after AGGREGATION flag")
	case stamp+1 == len(w):
		return c.Command.ArityError()
	case namesEnd(which):
		r.Stamp = r.Bucket
	case engine.Is(which, "mid") || engine.Is(which, "~"):
		r.Stamp = r.Bucket / 2
	case !namesStart(which):
		return engine.Error("ERR TSDB: unknown BUCKETTIMESTAMP parameter")
	}
	return nil
}

func namesStart(word []byte) bool { return engine.Is(word, "start") || engine.Is(word, "-") }

func namesEnd(word []byte) bool { return engine.Is(word, "end") || engine.Is(word, "+") }

func (r *request) parseAlignment(c *engine.Call, args words) error {
	rest, found := args[2:].after("align")
	if !found {
		return nil
	} else if len(rest) == 0 {
		return c.Command.ArityError()
	}
	t, isTime := parseTime(rest[0])
	switch start, end := namesStart(rest[0]), namesEnd(rest[0]); {
	case !start && !end && !isTime:
		return engine.Error("ERR TSDB: unknown ALIGN parameter")
	case len(r.Aggregators) == 0:
		return engine.Error("ERR TSDB: ALIGN parameter can only be used with AGGREGATION")
	case start && namesStart(args[0]):
		return engine.Error("ERR TSDB: start alignment can only be used with explicit start timestamp")
	case end && namesEnd(args[1]):
		return engine.Error("ERR TSDB: end alignment can only be used with explicit end timestamp")
	case start:
		t = r.From
	case end:
		t = r.To
	}
	r.Alignment = t
	return nil
}

func (r *request) parseTimes(w words) error {
	rest, found := w.after("filter_by_ts")
	if !found {
		return nil
	}
	for _, word := range rest[:min(len(rest), maxListedTimes)] {
		t, ok := parseTime(word)
		if !ok {
			break
		}
		r.Times = append(r.Times, t)
	}
	if r.Times == nil {
		return engine.Error("ERR TSDB: FILTER_BY_TS one or more arguments are missing")
	}
	slices.Sort(r.Times)
	r.Times = slices.Compact(r.Times)
	return nil
}
