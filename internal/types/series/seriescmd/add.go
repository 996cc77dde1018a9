package seriescmd

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/series"
)

const (
	errTimestamp engine.Error = "ERR TSDB: invalid timestamp"
	errNotSeries engine.Error = "ERR TSDB: the key is not a TSDB key"
	errTooOld    engine.Error = "ERR TSDB: Timestamp is older than retention"
	errConflicts engine.Error = "ERR TSDB: Error at upsert, update is not supported when DUPLICATE_POLICY is set to BLOCK mode, " +
		"or either current or new value is NaN and DUPLICATE_POLICY is MAX/MIN/SUM"
)

func isNow(timestamp []byte) bool { return len(timestamp) == 1 && timestamp[0] == '*' }

// parseSample reads the timestamp and the value after the key at argument i.
func parseSample(c *engine.Call, i int) (s series.Sample, _ error) {
	var ok bool
	if s.Value, ok = parseValue(c.Args[i+2]); !ok {
		return s, engine.Error("ERR TSDB: invalid value")
	}
	if isNow(c.Args[i+1]) {
		s.Time = c.Now
	} else if s.Time, ok = number.ParseInt(c.Args[i+1]); !ok {
		return s, errTimestamp
	} else if s.Time < 0 {
		return s, errTimestamp + ", must be a nonnegative integer"
	}
	return s, nil
}

// openToAdd opens the first key, with the others claimed that a sample at some time would change or create.
func openToAdd(c *engine.Call, t int64) (k *engine.Key, s *series.Series, err error) {
	for kept := false; !kept && err == nil; {
		k = c.Open(1, engine.ForWrite)
		switch s = series.Of(&k.Cell); {
		case s != nil && s.Spills(t):
			kept, err = c.Claim(s.Links())
		case !k.Exists() && len(c.Settings.TSCompactionPolicy) > 0:
			kept, err = c.Claim(slices.Values(policyDestinations(k)))
		default:
			kept = true
		}
	}
	return k, s, err
}

// createToAdd creates the series of a command that adds a sample, with the rules of ts-compaction-policy.
func createToAdd(k *engine.Key, options words) (*series.Series, error) {
	d := defaultDesign(k.Call.Settings)
	if err := d.parse(k.Call, options); err != nil {
		return nil, err
	}
	s := d.create(k)
	applyPolicy(k, d)
	return s, nil
}

// store adds a sample to a series and its compactions. It returns the time to reply with, and whether that has changed anything.
func store(k *engine.Key, s *series.Series, sample series.Sample, policy series.Policy) (time int64, stored bool, _ error) {
	if policy == series.NoPolicy {
		policy = series.PolicyNamed(k.Call.Settings.TSDuplicatePolicy)
	}
	outcome := s.Add(k.Heap(), sample, policy)
	switch outcome {
	case series.Ignored:
		return s.Last().Time, false, nil
	case series.TooOld:
		return 0, false, errTooOld
	case series.Conflicts:
		return 0, false, errConflicts
	}
	if len(s.Rules()) > 0 {
		compact(k, s, sample, outcome)
	}
	return sample.Time, true, nil
}

// recordSample gives the journal the sample of the key at argument i, without what depends on the clock or on the settings.
func recordSample(c *engine.Call, i int, time int64, policy series.Policy, own series.Policy) {
	r := c.Effect("TS.ADD").Bytes(c.Args[i]).Int(time).Bytes(c.Args[i+2])
	if policy == series.NoPolicy {
		r.String("ON_DUPLICATE").String(c.Settings.TSDuplicatePolicy)
	} else if policy != own {
		r.String("ON_DUPLICATE").String(policy.String())
	}
}

func add(c *engine.Call) error {
	sample, err := parseSample(c, 1)
	if err != nil {
		return err
	}
	k, s, err := openToAdd(c, sample.Time)
	policy, creates := series.Block, s == nil // Nothing conflicts in a new series.
	switch {
	case err != nil:
	case !creates:
		policy, err = words(c.Args[4:]).policy("on_duplicate", s.Duplicates)
	case k.Exists():
		err = errNotSeries
	default:
		s, err = createToAdd(k, c.Args[4:])
	}
	if err != nil {
		return err
	}
	time, stored, err := store(k, s, sample, policy)
	if stored {
		if creates || policy == series.NoPolicy || isNow(c.Args[2]) {
			recordSample(c, 1, time, policy, s.Duplicates)
		}
		k.Changed(config.EventModule, "ts.add")
	}
	c.Reply.Int64(time)
	return err
}

// An addition is a sample that TS.MADD has stored.
type addition struct {
	key    int
	time   int64
	policy series.Policy
}

func addMany(c *engine.Call) error {
	n := len(c.Args) / 3
	if len(c.Args) != 1+3*n {
		return c.Command.ArityError()
	}
	if err := c.ReserveReply(n * len(":1234567890123\r\n")); err != nil {
		return err
	}
	if err := claimLinks(c); err != nil {
		return err
	}
	c.Reply.Array(n)
	added, asSent := make([]addition, 0, 16), true
	for i := 1; i < len(c.Args); i += 3 {
		a, stored, err := addOneOfMany(c, i)
		if err == nil {
			c.Reply.Int64(a.time)
		} else if c.Reply.Grow(len(errConflicts) + len("-\r\n")) {
			c.Reply.Error(err.Error())
		}
		if stored {
			added = append(added, a)
		}
		asSent = asSent && stored && a.policy != series.NoPolicy && !isNow(c.Args[i+1])
	}
	for i := 0; i < len(added) && !asSent; i++ {
		recordSample(c, added[i].key, added[i].time, added[i].policy, added[i].policy)
	}
	return nil
}

func addOneOfMany(c *engine.Call, i int) (a addition, stored bool, _ error) {
	sample, err := parseSample(c, i)
	if err != nil {
		return a, false, err
	}
	k := c.Open(i, engine.ForWrite)
	defer k.Close()
	s := series.Of(&k.Cell)
	if s == nil {
		return a, false, errNotSeries
	}
	a.key, a.policy = i, s.Duplicates
	if a.time, stored, err = store(k, s, sample, a.policy); stored {
		k.Changed(config.EventModule, "ts.add")
	}
	return a, stored, err
}

// parseIncrease returns the amount, and the time at which to apply it.
func parseIncrease(c *engine.Call) (s series.Sample, timed bool, _ error) {
	var ok bool
	if s.Value, ok = number.ParseFloat(c.Args[2]); !ok {
		return s, false, engine.Error("ERR TSDB: invalid increase/decrease value")
	}
	rest, timed := words(c.Args[3:]).after("timestamp")
	if timed && !isNow(rest.at(0)) {
		if s.Time, ok = parseTime(rest.at(0)); !ok {
			return s, false, errTimestamp
		}
		return s, true, nil
	}
	if s.Time = c.Now; c.Session.Replaying() { // Redis 8.8 sends no time, and its clock may be ahead.
		if existing := series.Of(&c.Open(1, 0).Cell); existing != nil {
			s.Time = max(s.Time, existing.Last().Time)
		}
	}
	return s, false, nil
}

func increase(c *engine.Call, sign float64) error {
	sample, timed, invalid := parseIncrease(c)
	k, s, err := openToAdd(c, max(sample.Time, 0))
	creates := s == nil
	switch {
	case err != nil:
	case creates && k.Exists():
		err = errWrongType
	case invalid != nil:
		err = invalid
	case creates:
		s, err = createToAdd(k, c.Args[3:])
	case sample.Time < s.Last().Time:
		err = engine.Error("TSDB: timestamp must be equal to or higher than the maximum existing timestamp")
	case math.IsNaN(s.Last().Value):
		err = engine.Error("ERR TSDB: cannot increment/decrement NaN value")
	}
	if err != nil {
		return err
	}
	sample.Value = s.Last().Value + sign*sample.Value
	time, stored, err := store(k, s, sample, series.KeepLast)
	if stored {
		if creates || !timed {
			c.Effect(c.Command.Name).Bytes(c.Args[1:3]...).String("TIMESTAMP").Int(time)
		}
		k.Changed(config.EventGeneric, c.Command.Name)
	}
	c.Reply.Int64(time)
	return err
}

func deleteRange(c *engine.Call) error {
	from, to, err := parseBounds(c.Args[2], c.Args[3])
	if err == nil {
		err = claimLinks(c)
	}
	if err != nil {
		return err
	}
	k, s, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	destinations := destinationsOf(k, s, engine.Change)
	for i, d := range destinations {
		if d != nil && s.Rules()[i].Start(from) < s.Horizon() {
			return engine.Error("ERR TSDB: When a series has compactions, deleting samples or compaction buckets beyond the series retention period is not possible")
		}
	}
	c.Reply.Int(deleteAndRetract(k, s, from, to, destinations))
	k.Changed(config.EventModule, "ts.del")
	return nil
}
