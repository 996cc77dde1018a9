package workload

import (
	"slices"
	"strconv"
	"strings"
)

// A Check says how much of a reply is fixed by the commands so far. Errors always compare exactly.
type Check int

// The checks.
const (
	Exact       Check = iota
	Ignored           // nothing
	Shape             // types and lengths, as of a random pick
	Unordered         // the items, in any order
	HashItems         // the items, in order while hashes are small
	HashPairs         // the pairs, likewise
	Scan              // the set of items that a whole iteration finds
	ScanPairs         // the set of pairs, likewise
	Seconds           // times, give or take the clock
	Millis            // the same in milliseconds
	StreamState       // all but times of delivery and the size of the index
	Rounded           // fractions to 11 digits, as the last bits of trigonometry depend on Redis's C library
)

var checkNames = map[string]Check{
	"ignored:": Ignored, "shape:": Shape, "unordered:": Unordered, "hashitems:": HashItems, "hashpairs:": HashPairs,
	"scan:": Scan, "scanpairs:": ScanPairs, "seconds:": Seconds, "millis:": Millis, "streamstate:": StreamState,
	"rounded:": Rounded,
}

func (c Check) scans() bool { return c == Scan || c == ScanPairs }

// clockSlackMillis is how far apart in time two servers may run the same command.
const clockSlackMillis = 120_000

// FirstDifference returns the index of the first command that two servers answered differently, or -1.
// The servers must have started empty. Both lists of replies are rewritten to a normal form.
func FirstDifference(commands []Command, want, got []Reply) int {
	var hashes hashOrder
	var queued []Command
	for i, c := range commands {
		if i >= len(got) {
			return i
		}
		switch w, g := &want[i], &got[i]; {
		case w.Kind == '+' && w.Text == "QUEUED":
			queued = append(queued, c)
		case c.Name() == "EXEC" && len(w.Items) == len(queued) && len(g.Items) == len(queued):
			for j, q := range queued {
				hashes.normalize(q, &w.Items[j], &g.Items[j])
			}
			queued = nil
		case c.Name() == "EXEC" || c.Name() == "DISCARD" && !w.IsError():
			queued = nil
		default:
			hashes.normalize(c, w, g)
		}
		if !equal(want[i], got[i]) {
			return i
		}
	}
	return -1
}

func equal(a, b Reply) bool {
	if a.Kind != b.Kind || a.Null != b.Null {
		return false
	}
	if a.slack > 0 && a.Text != b.Text {
		x, _ := strconv.ParseInt(a.Text, 10, 64)
		y, err := strconv.ParseInt(b.Text, 10, 64)
		return err == nil && x >= 0 && y >= 0 && max(x-y, y-x) <= a.slack
	}
	return a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, equal)
}

// hashOrder follows whether every hash must still be in insertion order.
// Redis gives it up for many fields, long strings, or fields that expire.
type hashOrder struct {
	lost  bool
	words map[string]bool
}

func (h *hashOrder) observe(c Command, reply Reply) {
	const mostWords, longest = 120, 64
	name := c.called()
	if h.lost || !strings.HasPrefix(name, "H") || reply.IsError() {
		return
	}
	if h.words == nil {
		h.words = map[string]bool{}
	}
	for i, arg := range c.Args[c.inner:] {
		if i%2 == 0 { // where fields are written
			h.words[arg] = true
		}
		h.lost = h.lost || len(arg) > longest
	}
	h.lost = h.lost || len(h.words) > mostWords || len(reply.Text) > longest ||
		strings.Contains(name, "EXPIRE") || strings.HasSuffix(name, "EX")
}

func (h *hashOrder) normalize(c Command, want, got *Reply) {
	h.observe(c, *want)
	if !h.lost && (c.Check == HashItems || c.Check == HashPairs) {
		return
	}
	c.normalize(want)
	c.normalize(got)
}

// normalize removes from a reply what the command's check leaves open.
func (c Command) normalize(r *Reply) {
	if strings.HasPrefix(strings.TrimPrefix(c.called(), "B"), "Z") {
		r.walk(dropSignOfZero)
	}
	switch c.Check {
	case Ignored:
		if !r.IsError() {
			*r = Reply{Kind: '+'}
		}
	case Shape:
		r.walk(func(r *Reply) {
			if !r.IsError() {
				r.Text = ""
			}
		})
	case Unordered, HashItems:
		r.Items = sortGroups(r.Items, 1, false)
	case HashPairs:
		r.Items = sortGroups(r.Items, 2, false)
	case Scan, ScanPairs:
		c.normalizeScan(r)
	case Seconds:
		r.walk(func(r *Reply) { c.allowForClock(r, 1000) })
	case Millis:
		r.walk(func(r *Reply) { c.allowForClock(r, 1) })
	case StreamState:
		r.walk(normalizeStreamState)
	case Rounded:
		r.walk(roundFraction)
	}
}

func (r *Reply) walk(visit func(*Reply)) {
	visit(r)
	for i := range r.Items {
		r.Items[i].walk(visit)
	}
}

// dropSignOfZero is needed as Redis keeps a score of -0 in large sorted sets, but not in small ones.
func dropSignOfZero(r *Reply) {
	if r.Text == "-0" {
		r.Text = "0"
	}
}

func roundFraction(r *Reply) {
	if f, err := strconv.ParseFloat(r.Text, 64); err == nil && strings.Contains(r.Text, ".") {
		r.Text = strconv.FormatFloat(f, 'g', 11, 64)
	}
}

func (c Command) allowForClock(r *Reply, unitMillis int64) {
	n, _ := strconv.ParseInt(r.Text, 10, 64)
	givenAsDeadline := strings.HasSuffix(c.called(), "TIME") && n >= farFutureMillis/unitMillis
	if r.Kind == ':' && !givenAsDeadline {
		r.slack = clockSlackMillis / unitMillis
	}
}

func (c Command) normalizeScan(r *Reply) {
	if len(r.Items) != 2 {
		return
	}
	found, width := r.Items[1].Items, 1
	if c.Check == ScanPairs {
		width = 2
	}
	// How ZSCAN spells a score depends on Redis's encoding.
	for i := 1; i < len(found) && c.Name() == "ZSCAN"; i += 2 {
		if score, err := strconv.ParseFloat(found[i].Text, 64); err == nil {
			found[i].Text = strconv.FormatFloat(score, 'g', -1, 64)
		}
	}
	r.Items[1].Items = sortGroups(found, width, true)
}

// isDelivery recognises a pending or claimed entry, which starts with its id, and ends with its time and count of deliveries.
func isDelivery(items []Reply) bool {
	n := len(items)
	return (n == 3 || n == 4) && strings.Contains(items[0].Text, "-") && items[n-2].Kind == ':' && items[n-1].Kind == ':'
}

func normalizeStreamState(r *Reply) {
	items, n := r.Items, len(r.Items)
	if isDelivery(items) {
		items[n-2].slack = clockSlackMillis
	}
	for i := 0; i+1 < n; i += 2 {
		switch items[i].Text {
		case "idle", "inactive", "seen-time", "active-time":
			items[i+1].slack = clockSlackMillis
		case "radix-tree-keys", "radix-tree-nodes":
			items[i+1].Text = ""
		}
	}
}

// sortGroups sorts runs of width items as units.
func sortGroups(items []Reply, width int, dropRepeats bool) []Reply {
	if len(items) == 0 {
		return items
	}
	groups := slices.Collect(slices.Chunk(items, width))
	slices.SortFunc(groups, compareItems)
	if dropRepeats {
		groups = slices.CompactFunc(groups, func(a, b []Reply) bool { return compareItems(a, b) == 0 })
	}
	return slices.Concat(groups...)
}

func compareItems(a, b []Reply) int {
	return slices.CompareFunc(a, b, func(a, b Reply) int {
		if order := strings.Compare(a.Text, b.Text); order != 0 {
			return order
		}
		return compareItems(a.Items, b.Items)
	})
}
