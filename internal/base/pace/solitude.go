package pace

// Solitude counts the turns since a goroutine that gives way to others last found any.
// Giving way to nobody only costs time, so one that stays alone seldom tries again.
type Solitude int

// Try counts a turn, and reports whether to give way on it: always at first, and then once in retryEvery.
func (s *Solitude) Try(retryEvery Solitude) bool {
	const patience = 8
	*s++
	return *s <= patience || *s%retryEvery == 0
}

// End says that there were others.
func (s *Solitude) End() { *s = 0 }
