package config

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Aggregators are those of time series, each at the number that Redis's dumps give it.
var Aggregators = []string{"", "min", "max", "sum", "avg", "count", "first", "last", "range", "std.p", "std.s", "var.p", "var.s", "twa", "countnan", "countall"}

// ChunkSize is the size of a chunk of a time series on Redis.
type ChunkSize int64

// ChunkSizeRule words what Valid asks.
const ChunkSizeRule = "TSDB: CHUNK_SIZE value must be a multiple of 8 in the range [48 .. 1048576]"

// Valid reports whether Redis takes the size.
func (n ChunkSize) Valid() bool { return n >= 48 && n <= 1<<20 && n%8 == 0 }

func (n *ChunkSize) parse(text string) error {
	bytes, ok := ParseBytes(text)
	if *n = ChunkSize(bytes); !ok || !n.Valid() {
		return redisError(ChunkSizeRule)
	}
	return nil
}

func (n ChunkSize) String() string { return strconv.FormatInt(int64(n), 10) }

// A Tolerance is a difference between two values.
type Tolerance float64

func (t *Tolerance) parse(text string) error {
	f, err := strconv.ParseFloat(text, 64)
	if *t = Tolerance(f); err != nil || !(f >= 0 && f <= math.MaxFloat64) {
		return redisError("Invalid value for `ts-ignore-max-val-diff`")
	}
	return nil
}

// String has Redis's six decimals, unless they would change the number.
func (t Tolerance) String() string {
	text := strconv.FormatFloat(float64(t), 'f', 6, 64)
	if f, _ := strconv.ParseFloat(text, 64); f != float64(t) {
		return strconv.FormatFloat(float64(t), 'g', -1, 64)
	}
	return text
}

// A Compaction is a rule that every new time series gets. Its times are in milliseconds.
type Compaction struct {
	Aggregator                   int // an index into Aggregators
	Bucket, Retention, Alignment int64
}

// CompactionPolicy is the value of ts-compaction-policy.
type CompactionPolicy []Compaction

var periodUnits = []struct {
	letter string
	millis int64
}{{"d", 24 * 60 * 60 * 1000}, {"h", 60 * 60 * 1000}, {"M", 60 * 1000}, {"s", 1000}, {"m", 1}}

func (p *CompactionPolicy) parse(text string) error {
	const invalid = redisError("Invalid compaction policy")
	*p = nil
	for rule := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' }) {
		parts := strings.Split(rule, ":")
		if len(parts) == 3 {
			parts = append(parts, "0")
		} else if len(parts) != 4 {
			return invalid
		}
		c := Compaction{slices.Index(Aggregators, strings.ToLower(parts[0])), parsePeriod(parts[1]), parsePeriod(parts[2]), parsePeriod(parts[3])}
		if c.Aggregator <= 0 || c.Bucket <= 0 || c.Retention < 0 || c.Alignment < 0 {
			return invalid
		}
		*p = append(*p, c)
	}
	return nil
}

// parsePeriod returns a negative number for text that is not a period.
func parsePeriod(text string) int64 {
	for _, unit := range periodUnits {
		digits, has := strings.CutSuffix(text, unit.letter)
		if n, err := strconv.ParseUint(digits, 10, 63); err == nil && (has || n == 0) && int64(n) <= math.MaxInt64/unit.millis {
			return int64(n) * unit.millis
		}
	}
	return -1
}

func formatPeriod(millis int64) string {
	i := 0
	for millis%periodUnits[i].millis != 0 {
		i++
	}
	return strconv.FormatInt(millis/periodUnits[i].millis, 10) + periodUnits[i].letter
}

func (p CompactionPolicy) String() string {
	rules := make([]string, len(p))
	for i, c := range p {
		rules[i] = Aggregators[c.Aggregator] + ":" + formatPeriod(c.Bucket) + ":" + formatPeriod(c.Retention)
		if c.Alignment > 0 {
			rules[i] += ":" + formatPeriod(c.Alignment)
		}
	}
	return strings.Join(rules, ";")
}
