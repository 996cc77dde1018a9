package config

import "strconv"

// An ErrorRate is a Bloom filter's share of false positives.
type ErrorRate float64

// MaxErrorRate stands in for any higher rate.
const MaxErrorRate = 0.25

func (r *ErrorRate) parse(text string) error {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return redisError("Invalid value for `bf-error-rate`")
	}
	if !(f > 0 && f < 1) {
		return redisError("Value for `bf-error-rate` must be in the range (0.000000, 1.000000)")
	}
	*r = ErrorRate(min(f, MaxErrorRate))
	return nil
}

func (r ErrorRate) String() string { return strconv.FormatFloat(float64(r), 'g', -1, 64) }
