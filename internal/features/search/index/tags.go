package index

import (
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/segment"
)

// Tags visits, in order, the tags by which a TAG field finds any document. Each is valid during its visit.
func (v *View) Tags(field int, visit func(tag []byte)) {
	f := &v.fields[field]
	if f.NoIndex {
		return
	}
	dictionaries, expired := make([]*segment.Dictionary, len(v.parts)), make([]roaring.View, len(v.parts))
	for i, p := range v.parts {
		dictionaries[i], expired[i] = &p.Strings[f.strings].Dictionary, p.expired(f.deadlines, v.now)
	}
	segment.EachKey(dictionaries, v.Check, func(i int, c *segment.Cursor) bool {
		if len(c.Key) == 0 && !f.IndexEmpty {
			return false
		}
		if p, visible := v.parts[i], v.visible(i); visible.Len < p.Docs || expired[i].Len > 0 {
			isGone := func(id int64) bool { return !visible.Has(uint16(id)) || expired[i].Has(uint16(id)) }
			if allGone := p.Strings[f.strings].DocsOf(c.Ordinal).Each(0, isGone); allGone {
				return false
			}
		}
		visit(c.Key)
		return true
	})
}
