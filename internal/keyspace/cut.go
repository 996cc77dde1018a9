package keyspace

// A Cut is the keys as they were at one moment, for a snapshot to read while writes go on.
//
// Outside a Cut every key is marked. A Cut begins by unmarking them all at once,
// and new keys are born marked, so the unmarked keys are exactly those that the
// snapshot still lacks. Whoever reaches one first, its walk or a writer, saves and marks it.
type Cut struct {
	space *Keyspace
	// Databases lists those that were in use, under the numbers that they had.
	Databases []Numbered
	numbers   map[*Database]int
	flushed   []*Database
}

// Numbered is a database with its number.
type Numbered struct {
	*Database
	Number int
}

// BeginCut needs the Gate exclusively. There is one Cut at a time.
func (k *Keyspace) BeginCut() *Cut {
	if k.cut != nil {
		panic("keyspace: a cut is under way")
	}
	k.cut = &Cut{space: k, numbers: map[*Database]int{}}
	for db := range k.databases {
		if d := k.Existing(db); d != nil {
			k.cut.Databases, k.cut.numbers[d] = append(k.cut.Databases, Numbered{d, db}), db
			for id := range d {
				d[id].UnmarkAll()
			}
		}
	}
	return k.cut
}

// NumberOf returns the number at the Cut of what is database db now, which must hold an unmarked key.
func (c *Cut) NumberOf(db int) int { return c.numbers[c.space.Existing(db)] }

// keep takes over a flushed database if the Cut, which may be nil, still needs it.
func (c *Cut) keep(d *Database) bool {
	if c == nil {
		return false
	}
	_, needed := c.numbers[d]
	for id := range d {
		needed = needed || d[id].HasLoans()
	}
	if needed {
		c.flushed = append(c.flushed, d)
	}
	return needed
}

// End needs the Gate exclusively, every key marked and every value.Loan returned.
func (c *Cut) End() {
	for _, d := range c.flushed {
		c.space.discard(d, true)
	}
	c.space.cut = nil
}
