package stats

import (
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Command holds the figures of one command.
type Command struct {
	Calls, Rejected, Failed int64
	Elapsed                 time.Duration
	Latencies               Histogram
}

func (s *Command) add(other *Command) {
	s.Calls += other.Calls
	s.Rejected += other.Rejected
	s.Failed += other.Failed
	s.Elapsed += other.Elapsed
	for i, n := range other.Latencies {
		s.Latencies[i] += n
	}
}

// addRun adds the samples at the start that are of one command, and returns how many there are.
func (s *Command) addRun(run []sample) (n int) {
	var failed int64
	var elapsed time.Duration
	for command := run[0].command(); n < len(run) && run[n].command() == command; n++ {
		elapsed += run[n].elapsed()
		failed += run[n].failed()
		s.Latencies[histogramBucket(run[n].elapsed())]++
	}
	s.Calls, s.Failed, s.Elapsed = s.Calls+int64(n), s.Failed+failed, s.Elapsed+elapsed
	return n
}

// Lookups counts the reads of keys that existed, and of those that did not.
type Lookups struct{ Hits, Misses int64 }

func (l *Lookups) add(other Lookups) { l.Hits, l.Misses = l.Hits+other.Hits, l.Misses+other.Misses }

// A sample is a finished command: its ID in the low bits, then whether it failed, then its nanoseconds.
type sample uint64

const idBits = 12

// MaxCommands is how many IDs a sample has room for.
const MaxCommands = 1 << idBits

func (s sample) command() int           { return int(s % MaxCommands) }
func (s sample) failed() int64          { return int64(s >> idBits & 1) }
func (s sample) elapsed() time.Duration { return time.Duration(s >> (idBits + 1)) }

// Samples are what one goroutine has gathered, without a lock, for Commands.Flush.
type Samples struct {
	Lookups Lookups
	len     uint
	items   [maxSamples]sample
}

const maxSamples = 256

// Full reports whether the Samples must be flushed before the next Add.
func (s *Samples) Full() bool { return s.len == maxSamples }

// Add notes a finished command, by its ID.
func (s *Samples) Add(command int, failed bool, elapsed time.Duration) {
	item, n := sample(elapsed)<<(idBits+1)|sample(command), s.len
	if failed {
		item |= 1 << idBits
	}
	s.items[n%maxSamples], s.len = item, n+1
}

// Commands are the figures of all commands, in a lane for each core.
type Commands struct{ lanes []lane }

// NewCommands returns Commands with so many lanes.
func NewCommands(lanes int) Commands { return Commands{make([]lane, lanes)} }

// A lane holds the figures that one core tends to write.
type lane struct {
	mu       sync.Mutex
	commands []*Command // by ID
	lookups  Lookups
	_        [2*mem.LineBytes - 48]byte
}

func (l *lane) statsOf(id int) *Command {
	for len(l.commands) <= id {
		l.commands = append(l.commands, nil)
	}
	if l.commands[id] == nil {
		l.commands[id] = new(Command)
	}
	return l.commands[id]
}

// Flush moves samples to a lane.
func (c Commands) Flush(lane int, s *Samples) {
	if s.len == 0 && s.Lookups == (Lookups{}) {
		return
	}
	l := &c.lanes[lane]
	l.mu.Lock()
	for rest := s.items[:s.len]; len(rest) > 0; {
		added := l.statsOf(rest[0].command()).addRun(rest)
		rest = rest[added:]
	}
	l.lookups.add(s.Lookups)
	l.mu.Unlock()
	s.len, s.Lookups = 0, Lookups{}
}

// CountRejection counts a command that was refused before it ran.
func (c Commands) CountRejection(lane, command int) {
	l := &c.lanes[lane]
	l.mu.Lock()
	l.statsOf(command).Rejected++
	l.mu.Unlock()
}

func (c Commands) eachLane(visit func(*lane)) {
	for i := range c.lanes {
		l := &c.lanes[i]
		l.mu.Lock()
		visit(l)
		l.mu.Unlock()
	}
}

func (c Commands) eachCommand(visit func(id int, figures *Command)) {
	c.eachLane(func(l *lane) {
		for id, figures := range l.commands {
			if figures != nil {
				visit(id, figures)
			}
		}
	})
}

// Lookups adds up those of all lanes.
func (c Commands) Lookups() (sum Lookups) {
	c.eachLane(func(l *lane) { sum.add(l.lookups) })
	return sum
}

// Calls counts the calls of all commands.
func (c Commands) Calls() (calls int64) {
	c.eachCommand(func(_ int, figures *Command) { calls += figures.Calls })
	return calls
}

// Work is the time that all commands have run, with so much more for each as it takes to receive and answer one.
func (c Commands) Work(each time.Duration) (work time.Duration) {
	c.eachCommand(func(_ int, figures *Command) { work += figures.Elapsed + time.Duration(figures.Calls)*each })
	return work
}

// ByID returns the figures of the commands that have any.
func (c Commands) ByID() map[int]*Command {
	sums := map[int]*Command{}
	c.eachCommand(func(id int, figures *Command) {
		if sums[id] == nil {
			sums[id] = new(Command)
		}
		sums[id].add(figures)
	})
	return sums
}

// Reset zeroes all figures.
func (c Commands) Reset() {
	c.eachLane(func(l *lane) { l.commands, l.lookups = nil, Lookups{} })
}
