package engine

import "math"

// An ExpiryUnit says how an argument gives a time of expiry.
type ExpiryUnit struct {
	Millis   int64 // in one unit
	Absolute bool
}

// The units, by the options that name them.
var (
	EX   = ExpiryUnit{1000, false}
	PX   = ExpiryUnit{1, false}
	EXAT = ExpiryUnit{1000, true}
	PXAT = ExpiryUnit{1, true}
)

// ExpiryOption returns the unit that argument i names, if it is EX, PX, EXAT or PXAT.
func (c *Call) ExpiryOption(i int) (_ ExpiryUnit, ok bool) {
	switch {
	case c.Is(i, "ex"):
		return EX, true
	case c.Is(i, "px"):
		return PX, true
	case c.Is(i, "exat"):
		return EXAT, true
	}
	return PXAT, c.Is(i, "pxat")
}

// ExpireAt parses argument i, which must be at least least, into Unix milliseconds.
func (c *Call) ExpireAt(i int, unit ExpiryUnit, least int64) (int64, error) {
	n, err := c.Int(i)
	if err != nil {
		return 0, err
	}
	var base int64
	if !unit.Absolute {
		base = c.Now
	}
	overflows := unit.Millis != 1 && (n > math.MaxInt64/1000 || n < math.MinInt64/1000)
	if n < least || overflows || n*unit.Millis > math.MaxInt64-base {
		return 0, Errorf("ERR invalid expire time in '%s' command", c.Command.FullName)
	}
	return base + n*unit.Millis, nil
}
