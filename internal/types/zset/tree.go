package zset

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

const (
	// minEntries is the least that a node other than the root holds.
	minEntries = 24
	// maxPairEntries is the most that two nodes may hold for one to pass entries
	// to the other, instead of splitting. Sharing keeps leaves 85% full under
	// random insertion and 95% under ordered, where splitting alone gives 69% and 50%.
	maxPairEntries = 2*fanout - 4
	// maxMergedEntries leaves room, so that a merged node does not split again at once.
	maxMergedEntries = fanout - 4
	// maxLevels is more than a tree that fills all addressable memory has.
	maxLevels = 9
)

// A tree is a B+ tree that orders records by score and member, and counts them.
// It always has a root, and does not own the records.
type tree struct {
	root      mem.Ref
	height    int
	nodeBytes int
}

// A path leads from the root to a place in a leaf. It is indexed by height.
type path [maxLevels]struct {
	ref   mem.Ref
	index int
}

func (p *path) leaf() (*node, int) { return nodeAt(p[0].ref), p[0].index }

func (t *tree) newNode(heap *mem.Heap, height int) mem.Ref {
	r := heap.Alloc(nodeBytes(height))
	t.nodeBytes += r.Size()
	n := nodeAt(r)
	n.length, n.height = 0, int32(height)
	for i := range n.keys {
		n.keys[i] = noKey
	}
	return r
}

func (t *tree) freeNode(heap *mem.Heap, r mem.Ref) {
	t.nodeBytes -= r.Size()
	heap.Free(r)
}

// descend fills p down to a leaf, without a place in it. countBefore counts the entries of a node that precede the goal.
func (t *tree) descend(p *path, countBefore func(*node) int) *node {
	r := t.root
	for height := t.height; height > 0; height-- {
		b := branchAt(r)
		i := max(countBefore(&b.node)-1, 0)
		p[height].ref, p[height].index = r, i
		r = b.children[i].Get()
	}
	p[0].ref = r
	return nodeAt(r)
}

// seekLeaf leads p to the leaf where an element is or belongs.
func (t *tree) seekLeaf(p *path, key uint64, member []byte) *node {
	return t.descend(p, func(n *node) int { return n.notAfter(key, member) })
}

// seekRecord leads p to a record that is in the tree.
func (t *tree) seekRecord(p *path, key uint64, member []byte, record dict.Record) {
	leaf := t.seekLeaf(p, key, member)
	i := leaf.below(key)
	for leaf.records[i].Get() != record {
		i++
	}
	p[0].index = i
}

// seekKey leads p past the elements whose keys are less than key, possibly to the end of a leaf.
func (t *tree) seekKey(p *path, key uint64) {
	p[0].index = t.descendByKey(p, key).below(key)
}

func (t *tree) descendByKey(p *path, key uint64) *node {
	return t.descend(p, func(n *node) int { return n.below(key) })
}

// seekMember is seekKey by members alone, which is meaningful if all scores are equal.
func (t *tree) seekMember(p *path, member []byte, orEqual bool) {
	countBefore := func(n *node) int { return n.searchMembers(0, n.len(), member, orEqual) }
	p[0].index = countBefore(t.descend(p, countBefore))
}

// seekRank leads p to an element.
func (t *tree) seekRank(p *path, rank int) {
	r := t.root
	for height := t.height; height > 0; height-- {
		b, i := branchAt(r), 0
		for ; rank >= b.counts[i]; i++ {
			rank -= b.counts[i]
		}
		p[height].ref, p[height].index = r, i
		r = b.children[i].Get()
	}
	p[0].ref, p[0].index = r, rank
}

func (t *tree) rankOf(p *path) int {
	rank := p[0].index
	for _, step := range p[1 : t.height+1] {
		rank += branchAt(step.ref).countBefore(step.index)
	}
	return rank
}

// stepLeaf leads p to the near end of the next leaf, or with a step of -1 the previous, which must exist.
func (p *path) stepLeaf(step int) {
	height := 1
	for uint(p[height].index+step) >= uint(nodeAt(p[height].ref).len()) {
		height++
	}
	p[height].index += step
	for ; height > 0; height-- {
		child := branchAt(p[height].ref).children[p[height].index].Get()
		p[height-1].ref, p[height-1].index = child, 0
		if step < 0 {
			p[height-1].index = nodeAt(child).len() - 1
		}
	}
}

// propagate tells the branches on p that its leaf gained elements, or lost them, at p's place.
func (t *tree) propagate(p *path, gained int) {
	leaf, i := p.leaf()
	first := i == 0
	for _, step := range p[1 : t.height+1] {
		b := branchAt(step.ref)
		b.counts[step.index] += gained
		if first {
			b.keys[step.index], b.records[step.index] = leaf.keys[0], leaf.records[0]
			first = step.index == 0
		}
	}
}

func (t *tree) insert(heap *mem.Heap, key uint64, member []byte, record dict.Record) {
	var p path
	leaf := t.seekLeaf(&p, key, member)
	for leaf.len() == fanout {
		t.makeRoom(heap, &p)
		leaf = t.seekLeaf(&p, key, member)
	}
	p[0].index = leaf.notAfter(key, member)
	openGap(p[0].ref, p[0].index, 1)
	leaf.set(p[0].index, key, record)
	t.propagate(&p, 1)
}

// makeRoom relieves the full leaf on p, or else the full branch that keeps it from splitting.
func (t *tree) makeRoom(heap *mem.Heap, p *path) {
	for _, step := range p[1 : t.height+1] {
		parent := branchAt(step.ref)
		if pair := parent.lighterPair(step.index); parent.pairLen(pair) <= maxPairEntries {
			parent.even(pair)
			return
		}
		if parent.len() < fanout {
			t.split(heap, step.ref, step.index)
			return
		}
	}
	t.height++
	root := t.newNode(heap, t.height)
	openGap(root, 0, 1)
	branchAt(root).adopt(0, t.root)
	t.root = root
	t.split(heap, root, 0)
}

func (t *tree) split(heap *mem.Heap, parent mem.Ref, i int) {
	b := branchAt(parent)
	openGap(parent, i+1, 1)
	b.children[i+1].Set(t.newNode(heap, int(b.height)-1))
	b.even(i)
}

// remove removes count elements of one leaf, from p's place on. It does not read their records.
func (t *tree) remove(heap *mem.Heap, p *path, count int) {
	closeGap(p[0].ref, p[0].index, count)
	t.propagate(p, -count)
	for height := 0; height < t.height && nodeAt(p[height].ref).len() < minEntries; height++ {
		t.refill(heap, p, height+1)
	}
	if root := t.root; t.height > 0 && nodeAt(root).len() == 1 {
		t.root = branchAt(root).children[0].Get()
		t.height--
		t.freeNode(heap, root)
	}
}

// refill evens or merges the sparse child of the branch at a height of p with a neighbour.
func (t *tree) refill(heap *mem.Heap, p *path, height int) {
	parent := branchAt(p[height].ref)
	pair := parent.lighterPair(p[height].index)
	if entries := parent.pairLen(pair); entries > maxMergedEntries {
		parent.even(pair)
	} else {
		left, right := parent.children[pair].Get(), parent.children[pair+1].Get()
		shift(left, right, entries)
		parent.adopt(pair, left)
		closeGap(p[height].ref, pair+1, 1)
		t.freeNode(heap, right)
	}
	// An emptied leaf had no first element to pass up.
	for first := pair == 0; first && height < t.height; first = p[height].index == 0 {
		height++
		above := branchAt(p[height].ref)
		above.keys[p[height].index], above.records[p[height].index] = parent.keys[0], parent.records[0]
	}
}

// load builds a tree of n elements. fill sets all entries of each leaf in turn.
func (t *tree) load(heap *mem.Heap, n int, fill func(leaf *node)) {
	perChild := 1
	for t.height = 0; perChild*fanout < n; t.height++ {
		perChild *= fanout
	}
	t.root = t.loadNode(heap, t.height, n, perChild, fill)
}

func (t *tree) loadNode(heap *mem.Heap, height, n, perChild int, fill func(*node)) mem.Ref {
	r := t.newNode(heap, height)
	entries := (n + perChild - 1) / perChild
	nodeAt(r).length = int32(entries)
	if height == 0 {
		fill(nodeAt(r))
		return r
	}
	for i := range entries {
		share := n / (entries - i)
		branchAt(r).adopt(i, t.loadNode(heap, height-1, share, perChild/fanout, fill))
		n -= share
	}
	return r
}

// relocate passes the nodes on p to Heap.Relocate.
func (t *tree) relocate(heap *mem.Heap, p *path) {
	t.root = heap.Relocate(t.root)
	p[t.height].ref = t.root
	for height := t.height; height > 0; height-- {
		child := &branchAt(p[height].ref).children[p[height].index]
		p[height-1].ref = heap.Relocate(child.Get())
		child.Set(p[height-1].ref)
	}
}

func (t *tree) free(heap *mem.Heap, r mem.Ref) {
	if n := nodeAt(r); n.height > 0 {
		for i := range n.len() {
			t.free(heap, branchAt(r).children[i].Get())
		}
	}
	t.freeNode(heap, r)
}
