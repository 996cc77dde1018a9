package engine

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// ErrOutOfMemory refuses what would take more memory than there is. Clients know Redis's text, whichever limit it is.
const ErrOutOfMemory Error = "OOM command not allowed when used memory > 'maxmemory'."

// errNeedsRoom makes a client's command start again, once the memory guard has tried to make room for its data.
// That cannot be done from a handler, which holds its shards.
const errNeedsRoom Error = "OOM there is no room for the data yet"

// charges are what a Call has asked of the budget.
type charges struct {
	reservation sysmem.Reservation
	unreserved  int // bytes of work that are too few to have asked for yet
	effects     int // bytes of the worker's record that are paid for
	allowance   sysmem.Allowance
	// The memory guard has claimed room for the command, of which that much is not asked for yet.
	claimed, unasked int
	refused          int // bytes, the last time that the budget said no
	any              bool
}

// Reserve asks for memory that the command works in, until it ends. Small amounts
// cost an addition, so a handler that cannot tell the total may ask as it goes.
func (c *Call) Reserve(bytes int) error {
	c.charges.any = true
	c.charges.unreserved += bytes
	if uint(c.charges.unreserved) < sysmem.SmallBytes {
		return nil
	}
	return c.reserveWork()
}

func (c *Call) reserveWork() error {
	bytes := c.charges.unreserved
	c.charges.unreserved = 0
	return c.reserve(sysmem.Brief, bytes)
}

// Allowance is for work that asks as it goes, in code that knows no Call. Check it with Allowed afterwards.
func (c *Call) Allowance() *sysmem.Allowance {
	c.charges.any, c.charges.allowance.Budget = true, c.Engine.Memory
	return &c.charges.allowance
}

// Allowed fails if the Allowance has refused anything, or the reply so far has not fitted.
// A handler that writes its reply first can ask this before it changes anything.
func (c *Call) Allowed() error {
	if c.charges.allowance.Refused() || c.Reply.Overflowed {
		return ErrOutOfMemory
	}
	return nil
}

// ReserveData asks for memory that the command will store, beyond the size of its arguments. It obeys maxmemory too.
// Return its error as it is: the engine may then make room, and run the command again.
func (c *Call) ReserveData(bytes int) error {
	if uint(bytes) < sysmem.SmallBytes {
		return nil // The check before each command bounds these.
	}
	return c.reserveData(bytes)
}

func (c *Call) reserveData(bytes int) error {
	if c.Session.Replaying() {
		// It fitted where it first ran, so only the last line stops it.
		return c.reserve(sysmem.Brief, bytes)
	}
	if err := c.reserve(sysmem.Data, bytes); err != nil {
		return c.askForRoom(c.charges.reservation.Data() + c.charges.refused)
	}
	return nil
}

// askForRoom has a client's command start again with that much claimed for it, unless the guard has failed at that already.
func (c *Call) askForRoom(bytes int) error {
	if c.Origin != FromClient || c.lastTry || bytes <= 0 || c.Engine.guards.Load().bySlot[GuardMemory] == nil {
		return ErrOutOfMemory
	}
	claimed := c.charges.claimed
	c.Session.wantedBytes = max(bytes, claimed+claimed/4) // One that asks bit by bit must not start again for each.
	return errNeedsRoom
}

// ReserveInstead is ReserveData for an allocation that replaces a smaller one, which is freed only afterwards.
func (c *Call) ReserveInstead(fresh, old int) error {
	if fresh < sysmem.SmallBytes {
		return nil
	}
	if err := c.ReserveData(fresh - old); err != nil {
		return err
	}
	return c.Reserve(old)
}

// ReserveGrowth is ReserveData for a command that is not DenyOOM, and so may run over
// maxmemory. However little it adds, it is refused once the data is far past that.
func (c *Call) ReserveGrowth(bytes int) error {
	if !c.Session.Replaying() && c.Engine.IsOverfull() {
		return ErrOutOfMemory
	}
	return c.ReserveData(bytes)
}

// IsOverfull reports whether the data is so far past its limits that not even work that has begun may add to it.
func (e *Engine) IsOverfull() bool { return !e.Memory.DataFits(0) || !e.Memory.HasRoom(sysmem.Lasting) }

// Wanted is the data that there was no room for when the command last ran, or zero. It is for the memory guard.
func (c *Call) Wanted() int { return c.Session.wantedBytes }

// ClaimWanted reserves that room for the command, if it is there, so that no other can take it first.
func (c *Call) ClaimWanted() bool {
	if c.reserve(sysmem.Data, c.Wanted()) != nil {
		return false
	}
	c.charges.claimed, c.charges.unasked, c.Session.wantedBytes = c.Wanted(), c.Wanted(), 0
	return true
}

// GiveUpWanted says that the memory guard can do no more. The command runs once again, as it may need less by now.
func (c *Call) GiveUpWanted() { c.Session.wantedBytes, c.lastTry = 0, c.Wanted() > 0 }

// ReserveEffects asks for memory and disk for that many bytes of effects, beyond the size of the command's arguments.
func (c *Call) ReserveEffects(bytes int) error {
	if r := &c.worker.record; bytes >= sysmem.SmallBytes || r.effects > 0 && len(r.buf) >= sysmem.SmallBytes {
		if err := c.AdmitEffects(bytes); err != nil {
			return err
		}
	}
	return c.reserveRecord(bytes)
}

func (c *Call) reserveRecord(bytes int) error {
	w := c.worker
	if w.engine.journal.Load() == nil || c.Session.Replaying() {
		return nil
	}
	if w.record.effects > 0 {
		bytes += len(w.record.buf)
	}
	// A transaction or script has one record, which lasts as long as it does.
	outermost := w.frames[0]
	if bytes < max(outermost.charges.effects, sysmem.SmallBytes) {
		return nil
	}
	const copies = 4 // The record's buffer doubles as it grows, and the journal copies it twice.
	bytes += bytes / 16
	if err := outermost.reserve(sysmem.Brief, copies*(bytes-outermost.charges.effects)); err != nil {
		return err
	}
	outermost.charges.effects = bytes
	return nil
}

// ReserveReply makes room for that much of a reply at once. A command that changes
// anything needs it for a long reply, as its client is closed if that does not fit.
func (c *Call) ReserveReply(bytes int) error {
	if bytes >= sysmem.SmallBytes && !c.Reply.Grow(bytes) {
		return ErrOutOfMemory
	}
	return nil
}

// ReservePart is ReserveReply for one of many parts, after each of which the command could end.
// It also keeps room for that ending, and a refusal leaves the reply so far intact.
func (c *Call) ReservePart(bytes int) error {
	const endingBytes = 1 << 10
	if c.Reply.Overflowed {
		return ErrOutOfMemory
	}
	if !c.Reply.Grow(bytes + endingBytes) {
		c.Reply.Overflowed = false
		return ErrOutOfMemory
	}
	return nil
}

func (c *Call) reserve(use sysmem.Use, bytes int) error {
	h := &c.charges
	h.any = true
	drawn := min(max(bytes, 0), h.unasked)
	if rest := bytes - drawn; rest != 0 && !h.reservation.Grow(c.Engine.Memory, use, int64(rest)) {
		h.refused = rest
		return ErrOutOfMemory
	}
	if h.unasked -= drawn; drawn > 0 && use != sysmem.Data {
		h.reservation.TurnToWork(int64(drawn))
	}
	return nil
}

// releaseData is for a command whose data nested ones will store. It would count twice, against the checks on each of them.
func (h *charges) releaseData() {
	h.reservation.ReleaseData()
	h.unasked = 0
}

// Keep asks for memory that outlives the command and is not data, such as a subscription or a user.
// Allocate it at once. There is nothing to give back.
func (c *Call) Keep(bytes int) error {
	if !c.worker.kept.Admit(c.Engine.Memory, sysmem.Lasting, int64(bytes)) {
		return ErrOutOfMemory
	}
	return nil
}

// end ends the reservation.
func (h *charges) end() {
	if h.any {
		h.reservation.Release()
		h.allowance.End()
		*h = charges{}
	}
}

// What an argument may take beside its text: in the window, in a handler's own lists, and once stored.
// These allow for slices that grow by appending.
const (
	parsedArgBytes  = 72
	checkedArgBytes = 128 // more, for a user whose access is checked
	workedArgBytes  = 48
	storedArgBytes  = 40
)

// mayParse is asked before the arguments of a request with very many are listed.
func (s *Session) mayParse(args int) bool {
	each := parsedArgBytes
	if !s.User.Unrestricted() {
		each += checkedArgBytes
	}
	return s.Replaying() || s.Engine.Memory.Admit(sysmem.Brief, int64(args*each))
}

// CanDropRequest reports whether all that Feed has left of the input is the start of a client's request.
func (s *Session) CanDropRequest() bool {
	return s.parser.Incomplete() && !s.stopped() && !s.Replaying()
}

// DropRequest has Feed take that request without keeping it, and answer it with ErrOutOfMemory.
func (s *Session) DropRequest() { s.parser.Drop() }

func (r *request) size() int { return r.End - r.Start }

// bytesToQueue is what queueing a request allocates.
func (t *transaction) bytesToQueue(r *request) int {
	bytes := r.size() + len(r.Args)*parsedArgBytes
	if n := len(t.requests); n == cap(t.requests) {
		bytes += (n + n/2) * mem.SizeOf[request]()
	}
	return bytes
}

// reserveForRequest charges what any handler may take for a large request.
func (c *Call) reserveForRequest() error {
	r := c.request
	if c.Session.Replaying() {
		return nil
	}
	work := len(r.Args)*workedArgBytes + len(r.keys)*mem.SizeOf[Key]()
	if len(r.keys) == 0 && !c.Command.Flags.Has(Scripting) {
		work += 2*r.size() + len(r.Args)*checkedArgBytes // Commands that are not about data make strings and lists of their arguments.
	}
	if err := c.Reserve(work); err != nil || c.Origin == FromTransaction {
		return c.retryForWork(err) // EXEC has asked for the rest.
	}
	return c.reserveForWrite(r.size(), len(r.Args))
}

// reserveForObservers charges what they would store for the request's arguments.
func (c *Call) reserveForObservers(storing []*Observer) error {
	if !c.Flags.Has(DenyOOM) || c.Session.Replaying() {
		return nil
	}
	bytes := 0
	for _, o := range storing {
		bytes += o.Storing(c, c.request.size())
	}
	return c.ReserveData(bytes)
}

// ReserveFor comes before a whole value is moved or copied to the key. It charges what observers would store for it there.
func (k *Key) ReserveFor(arriving *value.Cell) error {
	bytes := 0
	for _, o := range k.Call.Engine.observers.Load().arriving {
		bytes += o.Arriving(k, arriving)
	}
	if k.Call.Session.Replaying() {
		return nil
	}
	return k.Call.ReserveData(bytes)
}

// reserveForWrite charges for storing and journaling the text of requests.
func (c *Call) reserveForWrite(textBytes, args int) error {
	data := textBytes + textBytes/16 + args*storedArgBytes
	if c.Command.Flags.Has(Scripting) {
		return c.makeRoomForScript(data)
	}
	if c.Flags.Has(DenyOOM) {
		if err := c.ReserveData(data); err != nil {
			return err
		}
	}
	if c.Flags.Has(Write) {
		return c.retryForWork(c.reserveRecord(textBytes))
	}
	return nil
}

// makeRoomForScript expects a script to store its arguments, as it cannot start again once it finds no room for them.
func (c *Call) makeRoomForScript(data int) error {
	if c.Flags.Has(ReadOnly) {
		return nil
	}
	const copies = 5 // The stored one; and Lua's and the nested command's, in buffers that may be twice as large.
	if err := c.ReserveData(copies * data); err == errNeedsRoom {
		return err
	}
	c.charges.releaseData()
	return nil
}

// retryForWork lets a cache evict for the work of a write too. It is for before the handler has begun.
func (c *Call) retryForWork(err error) error {
	if err == nil || !c.Flags.Has(DenyOOM) {
		return err
	}
	return c.askForRoom(c.charges.reservation.Total() + c.charges.refused)
}

// checkNested holds a write inside a transaction or script to the limits. Their lines
// lie beyond those at which the outer command is admitted, so it is seldom cut short.
func (c *Call) checkNested() error {
	if c.Session.Replaying() {
		return nil
	}
	if c.Command.Flags.Has(DenyOOM) && c.Engine.IsOverfull() {
		return ErrOutOfMemory
	}
	return c.reserveRecord(c.request.size())
}

// dropReply deals with a reply that did not fit. A client whose command has
// had an effect is closed, as an error would tell it that nothing had happened.
func (c *Call) dropReply(err error) error {
	if c.Origin == FromScript {
		return err // The script fails.
	}
	if s := c.Session; s.Out != nil && (c.changed || c.replyKept || c.Flags.Has(runsTransaction)) {
		s.closeForMemory()
	}
	c.Reply.Overflowed = false
	if err != nil {
		return err
	}
	return ErrOutOfMemory
}

func (s *Session) closeForMemory() {
	if s.Engine.SessionByID(s.ID) != nil {
		s.Engine.Counters.EvictedClients.Add(1)
		s.Engine.Log.Warn("closing a client, as there is no memory for what it is to be sent", "id", s.ID)
		s.Kill()
	}
}

// mayGrow is the resp.Writer.MayGrow of replies that no connection is building. Their buffers double.
func (e *Engine) mayGrow(bytes int) bool { return e.Memory.Admit(sysmem.Brief, 2*int64(bytes)) }
