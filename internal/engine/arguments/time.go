package arguments

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// TimeoutSeconds parses argument i as a blocking command's timeout in seconds, and returns milliseconds.
func (l *List) TimeoutSeconds(i int) (int64, error) {
	seconds, ok := number.ParseFloat(l.Args[i])
	if !ok {
		return 0, resp.Error("ERR timeout is not a float or out of range")
	}
	if seconds*1000 >= math.MaxInt64 {
		return 0, errTimeoutRange
	}
	return l.checkTimeout(int64(max(math.Ceil(seconds*1000), -1)))
}

// TimeoutMillis parses argument i as a blocking command's timeout in milliseconds.
func (l *List) TimeoutMillis(i int) (int64, error) {
	millis, ok := number.ParseInt(l.Args[i])
	if !ok {
		return 0, resp.Error("ERR timeout is not an integer or out of range")
	}
	return l.checkTimeout(millis)
}

const errTimeoutRange resp.Error = "ERR timeout is out of range"

func (l *List) checkTimeout(millis int64) (int64, error) {
	switch {
	case millis < 0:
		return 0, resp.Error("ERR timeout is negative")
	case millis > math.MaxInt64-l.Now:
		return 0, errTimeoutRange
	}
	return millis, nil
}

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
func (l *List) ExpiryOption(i int) (_ ExpiryUnit, ok bool) {
	switch {
	case l.Is(i, "ex"):
		return EX, true
	case l.Is(i, "px"):
		return PX, true
	case l.Is(i, "exat"):
		return EXAT, true
	}
	return PXAT, l.Is(i, "pxat")
}

// Expiry parses argument i, which must be at least least, into Unix milliseconds. Its error names the command.
func (l *List) Expiry(i int, unit ExpiryUnit, least int64, command string) (int64, error) {
	n, err := l.Int(i)
	if err != nil {
		return 0, err
	}
	var base int64
	if !unit.Absolute {
		base = l.Now
	}
	overflows := unit.Millis != 1 && (n > math.MaxInt64/1000 || n < math.MinInt64/1000)
	if n < least || overflows || n*unit.Millis > math.MaxInt64-base {
		return 0, resp.Errorf("ERR invalid expire time in '%s' command", command)
	}
	return base + n*unit.Millis, nil
}
