package searchcmd

import (
	"cmp"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/nearest"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// bindVectors answers the parts of a query that concern vectors, so that the view can match the rest around them.
func (r *request) bindVectors(v *index.View, root *tree.Node) (err error) {
	root.Walk(func(n *tree.Node) {
		if n.Op == tree.VectorRange && err == nil {
			err = r.bindVector(v, n, len(r.metrics))
		}
	})
	if root.Op == tree.Nearest && err == nil { // Its filter may hold ranges.
		err = r.bindVector(v, root, 0)
	}
	return err
}

// bindVector puts the node's distances at a place among the metrics.
func (r *request) bindVector(v *index.View, n *tree.Node, place int) error {
	name := n.Vector.DistanceName
	switch {
	case name != "" && r.index.FieldNamed(name) >= 0:
		return fault.IndexExists.Errorf("Property `%s` already exists in schema", name)
	case r.metric(name) != nil:
		return fault.DuplicateField.Errorf("Property `%s` specified more than once", name)
	}
	hits, err := r.findNearest(v, n, math.MaxInt)
	slices.SortFunc(hits, func(a, b index.Hit) int { return cmp.Compare(a.Doc, b.Doc) })
	docs := make([]index.Doc, len(hits))
	for i, hit := range hits {
		docs[i] = hit.Doc
	}
	if v.Bind(n, docs); name != "" {
		r.metrics = slices.Insert(r.metrics, place, metric{name, hits})
	}
	return err
}

// findNearest returns at most limit of the documents that a Nearest or VectorRange node asks for, among those
// that its child matches. They are in order of distance, which is their Score.
func (r *request) findNearest(v *index.View, n *tree.Node, limit int) (hits []index.Hit, err error) {
	const maxK = 1 << 58
	if n.Field < 0 {
		return nil, nil
	}
	q := nearest.Question{Blob: mem.StringBytes(n.Vector.Blob), Count: min(n.Vector.K, limit), Reserve: r.call.Reserve, MayGoOn: v.Check}
	kind, filtered := nearest.Plain, len(n.Children) > 0 && n.Children[0].Op != tree.All
	switch {
	case n.Op == tree.VectorRange:
		kind, q.Count, q.Radius, q.Bounded = nearest.Range, limit, n.Vector.Radius, true
	case n.Vector.K > maxK:
		return nil, fault.BadQuery.Errorf("Error parsing vector similarity query: query KNN K parameter is too large, must not exceed %d", maxK)
	case len(n.Children) > 0:
		kind = nearest.Filtered
	}
	if q.Effort, err = nearest.ParseEffort(&r.index.Fields[n.Field].Vector, kind, n.Vector.Options); err != nil {
		return nil, err
	}
	var passed *index.Set
	q.Wanted = func(serial uint64) bool {
		doc, visible := v.BySerial(serial)
		return visible && (passed == nil || passed.Has(doc))
	}
	if filtered {
		passed = v.Match(n.Children[0]).Set()
		q.Matched, q.Matches = passed.Len(), passed.Serials
	}
	if !v.Check() {
		return nil, v.Err()
	}
	found, err := r.index.Vectors(n.Field).Search(&q)
	hits = make([]index.Hit, len(found))
	for i, hit := range found {
		hits[i].Doc, _ = v.BySerial(hit.Serial)
		hits[i].Score = hit.Distance
	}
	return hits, err
}
