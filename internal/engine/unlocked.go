package engine

// MayUnlock reports whether the command may use Unlocked: it is a client's own, has one key, and has changed nothing so far.
// A read may not while it is observed, as client tracking would miss a write that came between it and its end.
func (c *Call) MayUnlock() bool {
	w := c.worker
	return c.Origin == FromClient && w.holdsOneShard() && !c.Session.Replaying() && (c.Flags.Has(Write) || len(c.Engine.observers.Load().ran) == 0) &&
		!c.changed && w.record.effects == 0 && !w.pushes.waiting() && len(w.ready) == 0 && w.listeners != inside
}

// Unlocked lets others have the command's shard during some work that uses no key. The keys
// that were opened are stale afterwards. A write takes effect as if it had only begun then.
func (c *Call) Unlocked(work func()) {
	w := c.worker
	w.unlock()
	work()
	flags := c.Flags
	c.Flags |= AllowBusy
	_ = w.lockFor(c) // It fails only for the impatient.
	c.Flags = flags
}

// holdsOneShard is true also of a shard that had to be waited for, which is not sole.
func (w *worker) holdsOneShard() bool { return w.sole != nil || len(w.locked) == 1 && !w.reaching }
