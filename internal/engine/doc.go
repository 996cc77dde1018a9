// Package engine runs commands. It owns everything between the bytes of a
// request and a handler, and the one path by which a handler's changes become known.
//
// # The way of a command
//
// Session.Feed parses a window of requests and prefetches their keys (feed.go,
// prefetch.go). For each it passes the gate, asks the guards, locks the shards
// of its keys and calls the handler (dispatch.go; routine.go for a run of plain
// commands). Before unlocking it appends the effects to the journal, delivers pushes
// and serves blocked clients (effects.go, wake.go). All of it runs on the connection's goroutine.
// The rules of locking are in locks.go, sharing.go and listeners.go.
//
// # Writing a handler
//
// A handler gets a Call. It parses c.Args (package arguments), opens keys, uses the package of their
// type, and writes to c.Reply:
//
//	func hdel(c *engine.Call) error {
//		k, err := c.Write(1, value.Hash)
//		if err != nil {
//			return err
//		}
//		removed := hash.Of(&k.Cell).Delete(c.Args[2:])
//		if removed > 0 {
//			k.Changed(config.EventHash, "hdel")
//		}
//		c.Reply.Int(removed)
//		return nil
//	}
//
// The rules:
//
//   - A returned error replaces whatever was written as the reply. Fail before changing anything.
//   - Open only keys that Command.Keys declares, unless the command is Reaching or Exclusive.
//   - Open a key with Write before changing it, and call Key.Changed after. That
//     serves WATCH, blocked clients, events, expiry and the journal, and deletes an emptied collection.
//   - The journal gets the command as it was sent. If it depends on the clock or
//     on chance, give it the outcome with Call.Effect instead.
//   - A Key goes stale when the same name is changed through another Key. Read
//     sources before opening a destination, or notice that the names are equal.
//   - Args and Keys are valid only until the handler returns. The time is c.Now.
//
// # Memory
//
// Whatever a client can make large is charged to one budget, Engine.Memory, before
// it is allocated, and refused with ErrOutOfMemory before anything has changed.
// The engine charges for the request, for storing and journaling as much as the
// request holds, and for the reply. A handler asks for anything more (budget.go):
//
//   - Call.Reserve for memory that it works in, such as a slice with an item for each element.
//   - Call.ReserveData for data that its arguments do not bound, such as a copy.
//   - Call.Keep for other things that outlive the command, such as a subscription.
//
// # Adding a feature
//
// Features hang off three points, and cost a predictable branch while unused: a
// Guard may refuse or postpone a command, an Observer sees commands and changes,
// and Engine.System runs background work through the same write path.
package engine
