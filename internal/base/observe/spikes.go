package observe

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const samplesPerEvent = 160

// Sample is the longest that an event took within one second.
type Sample struct {
	Unix int64
	Took time.Duration
}

// History is what is remembered of one kind of event.
type History struct {
	Samples []Sample // oldest first, and never none
	Worst   time.Duration
}

// Spikes remembers when events, such as "command", took too long.
type Spikes struct {
	mu     sync.Mutex
	events map[string]History
}

// Add records a spike.
func (s *Spikes) Add(event string, at time.Time, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.events[event]
	h.Worst = max(h.Worst, took)
	if last := len(h.Samples) - 1; last >= 0 && h.Samples[last].Unix == at.Unix() {
		h.Samples[last].Took = max(h.Samples[last].Took, took)
	} else {
		h.Samples = append(h.Samples[max(last+2-samplesPerEvent, 0):], Sample{at.Unix(), took})
	}
	if s.events == nil {
		s.events = map[string]History{}
	}
	s.events[event] = h
}

// Events returns a copy of every event's history.
func (s *Spikes) Events() map[string]History {
	s.mu.Lock()
	defer s.mu.Unlock()
	events := maps.Clone(s.events)
	for name, h := range events {
		events[name] = History{slices.Clone(h.Samples), h.Worst}
	}
	return events
}

// Forget drops the named events, or all if none is named, and counts them.
func (s *Spikes) Forget(events ...string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.events)
	maps.DeleteFunc(s.events, func(name string, _ History) bool { return len(events) == 0 || slices.Contains(events, name) })
	return before - len(s.events)
}
