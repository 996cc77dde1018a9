package vectorset

// Hold keeps the set as it is, and alive, until Release. Meanwhile it may be read without its key's lock.
// It reports false if a change is waiting, which must go first.
func (s *Set) Hold() bool {
	if !s.turn.TryRLock() {
		return false
	}
	s.readers.RLock()
	return true
}

// Release ends a Hold.
func (s *Set) Release() {
	s.readers.RUnlock()
	s.turn.RUnlock()
}

// AwaitChange waits until the change that has refused a Hold has the key's lock. The caller must not have that.
func (s *Set) AwaitChange() {
	s.turn.RLock()
	defer s.turn.RUnlock()
}

// IsHeld reports whether a change would have to wait. It needs the key's lock alone.
func (s *Set) IsHeld() bool {
	free := s.readers.TryLock()
	if free {
		s.readers.Unlock()
	}
	return !free
}

// TakeTurn waits for all Holds to end, and refuses new ones until EndTurn. The caller must not have the key's lock.
func (s *Set) TakeTurn() { s.turn.Lock() }

// EndTurn comes once the key's lock has been taken again.
func (s *Set) EndTurn() { s.turn.Unlock() }
