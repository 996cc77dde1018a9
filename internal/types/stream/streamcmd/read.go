package streamcmd

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/stream"
)

// A reading is a parsed XREAD or XREADGROUP.
type reading struct {
	grouped         bool
	group, consumer []byte
	limit           int // for each stream
	total           totals
	block           bool
	timeoutMillis   int64
	noAck           bool
	claim           bool
	minIdle         int64
	firstKey, keys  int // the IDs follow the keys

	refusal error // why the reply ends early
}

// A source is one of the streams of a reading. Stream and Group may be nil.
type source struct {
	group
	after stream.ID // MaxID asks for what the group has not read
}

func findReadKeys(args [][]byte, dst []int) ([]int, bool) {
	for i := 1; i < len(args); i++ {
		switch word := args[i]; {
		case engine.Is(word, "streams"):
			rest := len(args) - i - 1
			if rest == 0 || rest%2 != 0 {
				return dst, false
			}
			dst = slices.Grow(dst, rest/2)
			for key := range rest / 2 {
				dst = append(dst, i+1+key)
			}
			return dst, true
		case engine.Is(word, "group"):
			i += 2
		case engine.Is(word, "count"), engine.Is(word, "block"), engine.Is(word, "claim"), engine.Is(word, "maxcount"), engine.Is(word, "maxsize"):
			i++
		case !engine.Is(word, "noack"):
			return dst, false
		}
	}
	return dst, false
}

func (r *reading) parse(c *engine.Call) error {
	r.limit = math.MaxInt
	for i := 1; i < len(c.Args); {
		if rest := len(c.Args) - i - 1; rest > 0 && c.Is(i, "streams") {
			r.firstKey, r.keys = i+1, rest/2
			return r.check(rest%2 == 0)
		}
		taken, err := r.parseOption(c, i)
		if i += taken; err != nil {
			return err
		}
	}
	return engine.ErrSyntax
}

func (r *reading) parseOption(c *engine.Call, i int) (taken int, err error) {
	var groupOption string
	switch more := len(c.Args) - i - 1; {
	case more >= 1 && c.Is(i, "count"):
		count, err := c.Int(i + 1)
		r.limit = unlimitedIfZero(count)
		return 2, err
	case more >= 1 && c.Is(i, "maxcount"):
		r.total.maxCount, err = c.IntBetween(i+1, 1, math.MaxInt64, engine.Error("ERR MAXCOUNT must be a positive integer"))
		return 2, err
	case more >= 1 && c.Is(i, "maxsize"):
		r.total.maxBytes, err = c.IntBetween(i+1, 1, math.MaxInt64, engine.Error("ERR MAXSIZE must be a positive integer"))
		return 2, err
	case more >= 1 && c.Is(i, "block"):
		r.block = true
		r.timeoutMillis, err = c.TimeoutMillis(i + 1)
		return 2, err
	case more >= 2 && c.Is(i, "group"):
		groupOption, taken, r.group, r.consumer = "GROUP", 3, c.Args[i+1], c.Args[i+2]
	case c.Is(i, "noack"):
		groupOption, taken, r.noAck = "NOACK", 1, true
	case more >= 1 && c.Is(i, "claim"):
		groupOption, taken, r.claim = "CLAIM", 2, true
		if r.minIdle, err = anyInt(c, i+1, engine.Error("ERR min-idle-time is not an integer or out of range")); r.minIdle < 0 {
			err = engine.Error("ERR min-idle-time must be a positive integer")
		}
	default:
		return 0, engine.ErrSyntax
	}
	if !r.grouped {
		return 0, engine.Errorf("ERR The %s option is only supported by XREADGROUP. You called XREAD instead.", groupOption)
	}
	return taken, err
}

func (r *reading) check(balanced bool) error {
	switch {
	case !balanced && r.grouped:
		return engine.Error("ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified.")
	case !balanced:
		return engine.Error("ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified.")
	case r.grouped && r.group == nil:
		return engine.Error("ERR Missing GROUP option for XREADGROUP")
	case r.total.maxCount > 0 && r.limit != math.MaxInt && r.total.maxCount < int64(r.limit):
		return engine.Error("ERR MAXCOUNT must be greater than or equal to COUNT")
	}
	return nil
}

// openStream opens the n-th stream of an XREAD.
func (r *reading) openStream(c *engine.Call, n int) (src source, err error) {
	if src.key, src.stream, err = open(c, r.firstKey+n, engine.ForRead); err != nil {
		return src, err
	}
	switch text := c.Args[r.firstKey+r.keys+n]; string(text) {
	case "$":
		if src.stream != nil {
			src.after = src.stream.LastID
		}
	case "+":
		if src.stream != nil && src.stream.Len() > 0 {
			src.after, _ = src.stream.TopID().Prev()
		}
	case ">":
		err = engine.Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	default:
		src.after, err = parseID(text)
	}
	return src, err
}

// openGroup opens the n-th stream of an XREADGROUP.
func (r *reading) openGroup(c *engine.Call, n int) (src source, err error) {
	if src.key, src.stream, err = open(c, r.firstKey+n, readAndChange); err != nil {
		return src, err
	}
	if src.Group = src.stream.Group(r.group); src.Group == nil {
		return src, engine.Errorf("NOGROUP No such key '%s' or consumer group '%s' in XREADGROUP with GROUP option",
			quote(src.key.Name()), quote(r.group))
	}
	switch text := c.Args[r.firstKey+r.keys+n]; string(text) {
	case ">":
		src.after = stream.MaxID
	case "$", "+":
		err = engine.Errorf("ERR The %s ID is meaningless in the context of XREADGROUP: you want to read the history of this "+
			"consumer by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", text)
	default:
		src.after, err = parseID(text)
	}
	return src, err
}

func xread(c *engine.Call) error      { return (&reading{}).run(c) }
func xreadgroup(c *engine.Call) error { return (&reading{grouped: true}).run(c) }

func (r *reading) run(c *engine.Call) error {
	err := r.parse(c)
	sources := slices.Grow(make([]source, 0, 4), r.keys)
	for n := 0; n < r.keys && err == nil; n++ {
		if sources = append(sources, source{}); r.grouped {
			sources[n], err = r.openGroup(c, n)
		} else {
			sources[n], err = r.openStream(c, n)
		}
	}
	if err != nil {
		return err
	}
	start, served := c.Reply.Mark(), 0
	r.total.start = c.Reply.Len()
	for i := 0; i < len(sources) && r.refusal == nil; i++ {
		if r.serve(c, &sources[i]) {
			served++
		}
	}
	switch {
	case served == 0 && r.refusal != nil:
		return r.refusal
	case served == 0:
		return r.wait(c, sources)
	case c.Reply.RESP3:
		c.Reply.MapAt(start, served)
	default:
		c.Reply.ArrayAt(start, served)
	}
	return nil
}

// serve writes a stream's name and entries, if it has anything to say.
func (r *reading) serve(c *engine.Call, src *source) (served bool) {
	start := c.Reply.Mark()
	if !c.Reply.RESP3 {
		c.Reply.Array(2)
	}
	c.Reply.Bulk(src.key.Name())
	if r.grouped {
		served = r.serveGroup(c, src)
	} else if served = src.stream != nil && src.after.Less(src.stream.TopID()); served {
		served = r.writeAfter(c.Reply, src)
	}
	if !served {
		c.Reply.Truncate(start)
	}
	return served
}

// writeAfter writes the array of entries for one stream of an XREAD, and reports whether there was room for any.
func (r *reading) writeAfter(w *resp.Writer, src *source) bool {
	low, _ := src.after.Next()
	start, guess, n := w.Mark(), min(r.limit, src.stream.Len()), 0
	w.Array(guess)
	src.stream.Ascend(low, stream.MaxID, func(e stream.Entry) bool {
		from := w.Mark()
		writeEntry(w, e)
		if r.refusal = r.total.admit(w, from); r.refusal == nil {
			n++
		}
		return n < r.limit && r.refusal == nil
	})
	w.Recount(start, guess, n)
	return n > 0 || r.refusal == nil
}

// totals holds a reply to MAXCOUNT and MAXSIZE, which are zero if they are not given.
type totals struct {
	maxCount, maxBytes int64
	entries            int64
	start              int
}

// errReplyFull never reaches a client, as the first entry is always admitted.
const errReplyFull engine.Error = "ERR the reply is full"

// admit counts the entry that was written from a mark on, or takes it back.
func (t *totals) admit(w *resp.Writer, from resp.Mark) error {
	const headerBytes = 16 // for the lengths of the reply and of this stream's entries, which are put in later
	if t.entries > 0 && (t.entries == t.maxCount || t.maxBytes > 0 && int64(w.Len()-t.start+headerBytes) > t.maxBytes) {
		w.Truncate(from)
		return errReplyFull
	}
	t.entries++
	return nil
}

func (r *reading) wait(c *engine.Call, sources []source) error {
	if !r.block || !c.CanBlock() {
		c.Reply.NullArray()
		return nil
	}
	for n, src := range sources {
		// When the command runs again, "$" must still mean what it does now.
		if id := &c.Args[r.firstKey+r.keys+n]; string(*id) == "$" {
			*id = src.after.Append(nil)
		}
	}
	block := engine.Block{FirstKey: r.firstKey, LastKey: r.firstKey + r.keys - 1, Type: value.Stream,
		WakeIfGone: r.grouped, TimeoutMillis: r.timeoutMillis}
	if r.claim {
		block.RetryAt = r.awaitIdle(c, sources)
	}
	return c.Block(block)
}

// awaitIdle returns when the next pending entry will have been idle for long enough, or zero if there is none.
func (r *reading) awaitIdle(c *engine.Call, sources []source) (at int64) {
	const never = math.MaxInt64
	first := int64(never)
	for _, src := range sources {
		deliveredAt := int64(never)
		src.Oldest(src.key.Heap(), func(p stream.Pending) bool {
			if c.Now-p.DeliveredAt < r.minIdle { // Any before it are no longer in the stream.
				deliveredAt = p.DeliveredAt
			}
			return deliveredAt == never
		})
		src.AwaitedDelivery = max(src.AwaitedDelivery, deliveredAt)
		first = min(first, deliveredAt)
	}
	if first >= never-r.minIdle {
		return 0
	}
	return first + r.minIdle
}
