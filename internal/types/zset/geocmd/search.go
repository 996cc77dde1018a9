package geocmd

import (
	"cmp"
	"sync"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/topk"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/zset"
	"github.com/redstartdb/redstart/internal/types/zset/geo"
	"github.com/redstartdb/redstart/internal/types/zset/zsetcmd"
)

// A match is a member in the area. It is valid until the set changes.
type match struct {
	member []byte
	score  float64
	metres float64 // only if the query needs distances
}

var matchRoom = sync.Pool{New: func() any { return new([64]match) }}

func (form searchForm) run(c *engine.Call) error {
	key, event := 1, "georadiusstore"
	if form.centre == noCentre && form.stores {
		key, event = 2, "geosearchstore"
	}
	k, err := c.Read(key, value.ZSet)
	if err != nil {
		return err
	}
	q := query{Call: c, form: form, set: zset.Of(&k.Cell)}
	if err := q.parse(key); err != nil {
		return err
	}
	room := matchRoom.Get().(*[64]match)
	defer matchRoom.Put(room)
	matches := q.find(room[:0])
	if err := c.Allowed(); err != nil {
		return err
	}
	matches = q.arrange(matches)
	if q.destination == 0 {
		q.reply(matches)
		return nil
	}
	b := zsetcmd.NewBuilder(c)
	defer b.Release()
	for _, m := range matches {
		if q.storeDistance {
			m.score = m.metres / q.unit
		}
		b.Append(m.member, m.score)
	}
	return zsetcmd.Store(c, q.destination, b, event)
}

// find appends the members in the area: all of them, or with COUNT enough to choose from.
func (q *query) find(matches []match) []match {
	if q.set.Len() == 0 {
		return matches
	}
	var ranges [geo.MaxRanges]geo.Range
	area, room := q.area(), q.Allowance()
	measures := q.sorts() || q.withDistance || q.storeDistance
	wantsNearest := q.count > 0 && !q.anyWillDo && q.order >= 0
	wantsMore := func() bool { return !q.anyWillDo || int64(len(matches)) < q.count }
	for _, r := range area.Ranges(&ranges) {
		if !wantsMore() {
			break
		}
		span := zset.Span{From: q.set.CountBelowScore(r.Min, false), To: q.set.CountBelowScore(r.Max, false)}
		q.set.Walk(span, false, func(member []byte, score float64) bool {
			p := geo.FromScore(score)
			if !area.Contains(p) {
				return true
			}
			if !sysmem.Grow(room, &matches, 1) {
				return false
			}
			if matches = append(matches, match{member: member, score: score}); measures {
				matches[len(matches)-1].metres = geo.Distance(q.point, p)
			}
			if wantsNearest && int64(len(matches)/2) == q.count {
				matches = q.arrange(matches)
				area.Narrow(matches[len(matches)-1].metres)
			}
			return wantsMore()
		})
	}
	return matches
}

// sorts reports whether the matches go by distance. A count without ANY means the nearest.
func (q *query) sorts() bool { return q.order != 0 || q.count > 0 && !q.anyWillDo }

// arrange sorts matches and keeps as many as were asked for.
func (q *query) arrange(matches []match) []match {
	order, count := cmp.Or(q.order, 1), len(matches)
	if q.count > 0 {
		count = int(min(int64(count), q.count))
	}
	if !q.sorts() {
		return matches[:count]
	}
	return topk.First(matches, count, func(a, b match) int { return order * cmp.Compare(a.metres, b.metres) })
}

func (q *query) reply(matches []match) {
	extras := q.extras()
	q.Reply.Array(len(matches))
	for _, m := range matches {
		if extras > 0 {
			q.Reply.Array(1 + extras)
		}
		q.Reply.Bulk(m.member)
		if q.withDistance {
			replyDistance(q.Reply, m.metres/q.unit)
		}
		if q.withHash {
			q.Reply.Int64(int64(m.score))
		}
		if q.withPoint {
			replyPoint(q.Reply, geo.FromScore(m.score))
		}
	}
}
