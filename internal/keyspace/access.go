package keyspace

import "math/rand/v2"

// An AccessClock reads and updates the 24 bits that each key keeps on its use.
//
// They hold the second of the last use, which wraps after 194 days. When
// counting frequency they hold the minute of the last use in 16 bits, and in 8 a
// counter that grows logarithmically and decays with time.
type AccessClock struct {
	Seconds int64
	// OnlyChanges means that reading a key is no use of it.
	OnlyChanges bool

	Frequency    bool
	LogFactor    int
	DecayMinutes int
}

const (
	accessMask = 1<<24 - 1
	// newKeyFrequency keeps new keys from being the first to be evicted.
	newKeyFrequency = 5
)

// Initial returns the bits of a new key.
func (a *AccessClock) Initial() uint32 {
	if a.Frequency {
		return a.WithFrequency(newKeyFrequency)
	}
	return a.WithIdle(0)
}

// Restored returns the bits of a key that comes with an idle time or a count, each of which is negative if unknown.
func (a *AccessClock) Restored(idleSeconds int64, frequency int) uint32 {
	switch {
	case a.Frequency && frequency >= 0:
		return a.WithFrequency(uint8(frequency))
	case !a.Frequency && idleSeconds >= 0:
		return a.WithIdle(idleSeconds)
	}
	return a.Initial()
}

// Touched returns the bits of a key that has just been used.
func (a *AccessClock) Touched(access uint32) uint32 {
	if !a.Frequency {
		return uint32(a.Seconds) & accessMask
	}
	return a.counted(access)
}

// Current reports whether Touched is sure to leave the bits as they are.
func (a *AccessClock) Current(access uint32) bool {
	if a.Frequency {
		return access == a.WithFrequency(255)
	}
	return access == uint32(a.Seconds)&accessMask
}

func (a *AccessClock) counted(access uint32) uint32 {
	count := a.FrequencyOf(access)
	if count < 255 && rand.IntN(max(int(count)-newKeyFrequency, 0)*a.LogFactor+1) == 0 {
		count++
	}
	return a.WithFrequency(count)
}

// WithIdle returns the bits of a key that was last used that many seconds ago.
func (a *AccessClock) WithIdle(seconds int64) uint32 {
	return uint32(a.Seconds-min(seconds, accessMask)) & accessMask
}

// IdleOf returns the seconds since a key was used.
func (a *AccessClock) IdleOf(access uint32) int64 {
	// Another core's clock may be a moment ahead of this one.
	return max(int64((uint32(a.Seconds)+1-access)&accessMask)-1, 0)
}

// LeastIdleOf is IdleOf under any policy. Where only the minute is known, it takes that minute's end.
func (a *AccessClock) LeastIdleOf(access uint32) int64 {
	if !a.Frequency {
		return a.IdleOf(access)
	}
	return max(int64(a.idleMinutes(access)-1)*60+a.Seconds%60, 0)
}

func (a *AccessClock) idleMinutes(access uint32) int {
	return max(int(a.minutes()+1-uint16(access>>8))-1, 0)
}

// WithFrequency returns the bits of a key that has that count now.
func (a *AccessClock) WithFrequency(count uint8) uint32 {
	return uint32(a.minutes())<<8 | uint32(count)
}

// FrequencyOf returns a key's count, after decay.
func (a *AccessClock) FrequencyOf(access uint32) uint8 {
	if a.DecayMinutes == 0 {
		return uint8(access)
	}
	return uint8(max(int(uint8(access))-a.idleMinutes(access)/a.DecayMinutes, 0))
}

func (a *AccessClock) minutes() uint16 { return uint16(a.Seconds / 60) }
