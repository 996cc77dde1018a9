// Package tracking tells clients when keys that they may have cached change.
//
// Who is tracking, and how, changes only in commands that are ChangesListeners, and is read after
// Call.ReadListeners. Who has read a key is kept by shard, and needs the shard's lock too.
package tracking

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Tracker holds a server's tracking state.
type Tracker struct {
	engine  *engine.Engine
	clients map[int64]*engine.Session
	known   map[*engine.Session]bool // those that have tracked since their last reset
	// prefixes has the clients in broadcast mode.
	prefixes      map[string][]*engine.Session
	prefixLengths map[int]int // how many prefixes have each
	stopObserving func()

	// readers has, by key name in any database, the ids of the clients to tell once, in order.
	readers [keyspace.Shards]map[string][]int64
	// remembering keeps apart the reads that share a shard.
	remembering        [keyspace.Shards]sync.Mutex
	keys, items, bytes atomic.Int64

	mu      sync.Mutex
	pending map[*engine.Session]broadcast // by the session that is making the changes
}

// A broadcast holds the changed keys under each prefix. They are nil if there was no memory for them, and then stand for all keys.
type broadcast map[string]map[string]struct{}

// New returns a Tracker.
func New(e *engine.Engine) *Tracker {
	t := &Tracker{
		engine: e, clients: map[int64]*engine.Session{}, known: map[*engine.Session]bool{},
		prefixes: map[string][]*engine.Session{}, prefixLengths: map[int]int{}, pending: map[*engine.Session]broadcast{},
	}
	e.Every(100*time.Millisecond, t.trim)
	e.AddInfo("clients", func(c *engine.Call, info *engine.Info) {
		c.ReadListeners()
		info.Int("tracking_clients", len(t.clients))
	})
	e.AddInfo("stats", func(c *engine.Call, info *engine.Info) {
		c.ReadListeners()
		info.Int64("tracking_total_keys", t.keys.Load())
		info.Int64("tracking_total_items", t.items.Load())
		info.Int("tracking_total_prefixes", len(t.prefixes))
	})
	return t
}

// enable turns tracking on, or adds prefixes and changes options.
func (t *Tracker) enable(s *engine.Session, options Options) {
	if len(t.clients) == 0 {
		t.stopObserving = t.engine.Observe(&engine.Observer{Ran: t.ran, Changed: t.changed, Flushing: t.flushing, Swapping: t.swapping})
	}
	prefixes := StateOf(s).Prefixes
	if !t.known[s] {
		t.known[s] = true
		s.OnReset(func(*engine.Call) {
			t.disable(s)
			delete(t.known, s)
		})
	}
	if options.Broadcast && len(options.Prefixes) == 0 {
		options.Prefixes = []string{""}
	}
	for _, prefix := range options.Prefixes {
		if !slices.Contains(t.prefixes[prefix], s) {
			if t.prefixes[prefix] == nil {
				t.prefixLengths[len(prefix)]++
			}
			prefixes, t.prefixes[prefix] = append(prefixes, prefix), append(t.prefixes[prefix], s)
			s.HoldName(prefix)
		}
	}
	slices.Sort(prefixes)
	options.On, options.Prefixes = true, prefixes
	attachment.Set(s, &State{Options: options})
	t.clients[s.ID] = s
}

func (t *Tracker) disable(s *engine.Session) {
	if !StateOf(s).On {
		return
	}
	for _, prefix := range StateOf(s).Prefixes {
		s.DropName(prefix)
		t.prefixes[prefix] = slices.DeleteFunc(t.prefixes[prefix], func(other *engine.Session) bool { return other == s })
		if len(t.prefixes[prefix]) == 0 {
			delete(t.prefixes, prefix)
			if t.prefixLengths[len(prefix)]--; t.prefixLengths[len(prefix)] == 0 {
				delete(t.prefixLengths, len(prefix))
			}
		}
	}
	attachment.Set(s, nil)
	if delete(t.clients, s.ID); len(t.clients) == 0 {
		t.stopObserving()
		t.forgetAll()
	}
}

// ran remembers the keys that a tracking client has read.
func (t *Tracker) ran(c *engine.Call, _ error) {
	options := StateOf(c.Session)
	if !options.On {
		return
	}
	// A script's own commands are seen one by one.
	if options.TracksReads() && c.Command.Flags.Has(engine.ReadOnly) && c.Command.Group != "scripting" {
		for _, i := range c.KeyIndexes() {
			t.remember(c, c.Args[i])
		}
	}
	if queued, _ := c.Session.Queued(); c.Origin == engine.FromClient && queued < 0 && !strings.HasPrefix(c.Command.FullName, "client|") {
		options.Caching = false
	}
}

func (t *Tracker) changed(k *engine.Key, _ engine.Event) {
	k.Call.ReadListeners()
	if id := keyspace.ShardOf(k.Hash()); t.readers[id][string(k.Name())] != nil {
		t.invalidate(k.Call, id, string(k.Name()), k.Call.Session)
	}
	for n := range t.prefixLengths {
		if name := k.Name(); len(name) >= n && t.prefixes[string(name[:n])] != nil {
			t.addToBroadcast(k.Call, string(name[:n]), name)
		}
	}
}

// addToBroadcast gathers a command's changes, so that a prefix gets one message for all of them.
func (t *Tracker) addToBroadcast(c *engine.Call, prefix string, key []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	author := c.Session
	b := t.pending[author]
	if b == nil {
		b = broadcast{}
		t.pending[author] = b
		c.BeforePushing(func() { t.sendBroadcast(c, author) })
	}
	keys, begun := b[prefix]
	if _, known := keys[string(key)]; known || begun && keys == nil {
		return
	}
	switch {
	case c.Keep(keyBytes+len(key)) != nil:
		b[prefix] = nil
	case begun:
		keys[string(key)] = struct{}{}
	default:
		b[prefix] = map[string]struct{}{string(key): {}}
	}
}

func (t *Tracker) sendBroadcast(c *engine.Call, author *engine.Session) {
	t.mu.Lock()
	b := t.pending[author]
	delete(t.pending, author)
	t.mu.Unlock()
	for _, prefix := range slices.Sorted(maps.Keys(b)) {
		keys := slices.Sorted(maps.Keys(b[prefix]))
		for _, s := range t.prefixes[prefix] {
			if !StateOf(s).NoLoop || s != author {
				tell(c, s, keys)
			}
		}
	}
}

func (t *Tracker) flushing(c *engine.Call, _ int) {
	c.ReadListeners()
	for _, s := range t.clients {
		tell(c, s, nil)
	}
	t.forgetAll()
}

// swapping drops every cache, as any cached key may now have another value.
func (t *Tracker) swapping(c *engine.Call, a, _ int) { t.flushing(c, a) }

// tell sends an invalidation of some keys, or of all if there are none.
func tell(c *engine.Call, s *engine.Session, keys []string) {
	to := s
	if id := StateOf(s).Redirect; id != 0 {
		if to = c.Engine.SessionByID(id); to == nil {
			reportBrokenRedirect(c, s)
			return
		}
	}
	if !to.RESP3() && (to == s || !to.Subscribed) {
		return
	}
	c.PushReply(to, func(w *resp.Writer) {
		if w.RESP3 {
			w.Push(2)
			w.String("invalidate")
		} else {
			w.Push(3)
			w.String("message")
			w.String("__redis__:invalidate")
		}
		if keys == nil {
			w.Null()
		} else {
			w.Strings(keys...)
		}
	})
}

func reportBrokenRedirect(c *engine.Call, s *engine.Session) {
	if StateOf(s).RedirectBroken.Store(true); s.RESP3() {
		c.PushReply(s, func(w *resp.Writer) {
			w.Push(2)
			w.String("tracking-redir-broken")
			w.Int64(StateOf(s).Redirect)
		})
	}
}
