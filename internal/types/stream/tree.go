package stream

import "github.com/redstartdb/redstart/internal/base/mem"

// A tree is a B+ tree in mapped memory, from IDs to values without Go pointers.
// It is shaped for queues, which gain keys at the end and lose them at the front:
//
//   - A node's items are a window in its allocation, so both ends are cheap.
//   - A full node at the right edge stays full, and gets a new sibling.
//   - Nodes are not merged. They shrink with their content and go when empty.
//
// An inner node's item holds a child and a lower bound of its keys. The bound of
// the first child is ignored. Pointers to items are valid until the tree changes.
type tree[V any] struct {
	root   mem.Ref
	height int // of the root; leaves have zero
	len    int
	bytes  int
}

type item[V any] struct {
	value V
	key   ID
}

// A window opens each node, and says where in it the items are.
type window struct{ start, end, room, _ uint16 }

const (
	windowBytes  = 8
	maxNodeItems = 64
)

func slotsOf[V any](node mem.Ref) (*window, []item[V]) {
	w := mem.As[window](node)
	return w, mem.Slice[item[V]](node+windowBytes, int(w.room))
}

func itemsOf[V any](node mem.Ref) []item[V] {
	w, slots := slotsOf[V](node)
	return slots[w.start:w.end]
}

// rank returns the number of items whose key is at most key.
func rank[V any](items []item[V], key ID) int {
	low, high := 0, len(items)-1
	if !key.Less(items[high].key) {
		return len(items)
	}
	if high == 0 || key.Less(items[1].key) {
		high = min(high, 1)
	}
	for low < high {
		if middle := int(uint(low+high) / 2); key.Less(items[middle].key) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// childFor returns an inner node's children, and which of them key belongs in.
func childFor(node mem.Ref, key ID) ([]item[mem.Ref], int) {
	children := itemsOf[mem.Ref](node)
	if len(children) == 1 {
		return children, 0
	}
	return children, rank(children[1:], key)
}

func (t *tree[V]) leafFor(key ID) mem.Ref {
	node := t.root
	for range t.height {
		children, i := childFor(node, key)
		node = children[i].value
	}
	return node
}

// get returns the value of a key, or nil.
func (t *tree[V]) get(key ID) *V {
	if t.len == 0 {
		return nil
	}
	items := itemsOf[V](t.leafFor(key))
	if i := rank(items, key); i > 0 && items[i-1].key == key {
		return &items[i-1].value
	}
	return nil
}

// first returns the least item of a tree that is not empty.
func (t *tree[V]) first() *item[V] {
	node := t.root
	for range t.height {
		node = itemsOf[mem.Ref](node)[0].value
	}
	return &itemsOf[V](node)[0]
}

// floor returns the greatest item whose key is at most key, or nil.
func (t *tree[V]) floor(key ID) *item[V] {
	if t.len == 0 {
		return nil
	}
	return floorIn[V](t.root, t.height, key)
}

func floorIn[V any](node mem.Ref, height int, key ID) *item[V] {
	if height == 0 {
		items := itemsOf[V](node)
		if i := rank(items, key); i > 0 {
			return &items[i-1]
		}
		return nil
	}
	for children, i := childFor(node, key); i >= 0; i-- {
		if found := floorIn[V](children[i].value, height-1, key); found != nil {
			return found
		}
	}
	return nil
}

// ceiling returns the least item whose key is at least key, or nil.
func (t *tree[V]) ceiling(key ID) (found *item[V]) {
	t.ascend(key, func(it *item[V]) bool {
		found = it
		return false
	})
	return found
}

// ascend yields the items from key on. No key may be added or removed meanwhile.
func (t *tree[V]) ascend(key ID, yield func(*item[V]) bool) {
	if t.len > 0 {
		ascendIn(t.root, t.height, key, yield)
	}
}

func ascendIn[V any](node mem.Ref, height int, key ID, yield func(*item[V]) bool) bool {
	if height > 0 {
		for children, i := childFor(node, key); i < len(children); i++ {
			if !ascendIn(children[i].value, height-1, key, yield) {
				return false
			}
		}
		return true
	}
	items := itemsOf[V](node)
	i := rank(items, key)
	if i > 0 && items[i-1].key == key {
		i--
	}
	for ; i < len(items); i++ {
		if !yield(&items[i]) {
			return false
		}
	}
	return true
}

// An editor allocates the nodes of one tree.
type editor struct {
	heap  *mem.Heap
	bytes *int
}

func (e editor) free(node mem.Ref) {
	*e.bytes -= node.Size()
	e.heap.Free(node)
}

// newNode returns a node that holds items and has room for at least room.
func newNode[V any](e editor, items []item[V], room int) mem.Ref {
	node := e.heap.Alloc(windowBytes + room*mem.SizeOf[item[V]]())
	*e.bytes += node.Size()
	*mem.As[window](node) = window{end: uint16(len(items)), room: uint16(room)}
	copy(itemsOf[V](node), items)
	return node
}

func resizeNode[V any](e editor, node *mem.Ref, items []item[V], room int) {
	old := *node
	*node = newNode(e, items, room)
	e.free(old)
}

// insert adds a key that is not in the tree.
func (t *tree[V]) insert(heap *mem.Heap, key ID, value V) {
	e, it := editor{heap, &t.bytes}, item[V]{value, key}
	if t.len++; t.root == 0 {
		t.root = newNode(e, []item[V]{it}, 1)
	} else if sibling := insertIn(e, &t.root, t.height, it, true); sibling.value != 0 {
		t.root = newNode(e, []item[mem.Ref]{{value: t.root}, sibling}, 2)
		t.height++
	}
}

// insertIn returns the node's new right sibling, if it had to split.
func insertIn[V any](e editor, node *mem.Ref, height int, it item[V], atEdge bool) (sibling item[mem.Ref]) {
	if height == 0 {
		return insertAt(e, node, rank(itemsOf[V](*node), it.key), it, atEdge)
	}
	children, i := childFor(*node, it.key)
	sibling = insertIn(e, &children[i].value, height-1, it, atEdge && i == len(children)-1)
	if sibling.value == 0 {
		return sibling
	}
	return insertAt(e, node, i+1, sibling, atEdge)
}

func insertAt[V any](e editor, node *mem.Ref, i int, it item[V], atEdge bool) (sibling item[mem.Ref]) {
	const half = maxNodeItems / 2
	w, slots := slotsOf[V](*node)
	switch items := slots[w.start:w.end]; {
	case w.end < w.room:
	case len(items) < int(w.room):
		w.start, w.end = 0, uint16(copy(slots, items))
	case len(items) < maxNodeItems:
		resizeNode(e, node, items, min(4*len(items), maxNodeItems))
		w, slots = slotsOf[V](*node)
	case atEdge && i == len(items):
		return item[mem.Ref]{newNode(e, []item[V]{it}, maxNodeItems/4), it.key}
	default:
		sibling = item[mem.Ref]{newNode(e, items[half:], maxNodeItems), items[half].key}
		if w.end = half; i > half {
			i -= half
			w, slots = slotsOf[V](sibling.value)
		}
	}
	w.end++
	items := slots[w.start:w.end]
	if i+1 < len(items) {
		copy(items[i+1:], items[i:])
	}
	items[i] = it
	return sibling
}

// remove removes a key and returns its value, if it is there.
func (t *tree[V]) remove(heap *mem.Heap, key ID) (value V, found bool) {
	e := editor{heap, &t.bytes}
	if t.len == 0 || !removeIn(e, &t.root, t.height, key, &value) {
		return value, false
	}
	t.len--
	for ; t.height > 0 && len(itemsOf[mem.Ref](t.root)) == 1; t.height-- {
		old := t.root
		t.root = itemsOf[mem.Ref](old)[0].value
		e.free(old)
	}
	return value, true
}

// removeIn sets node to zero if nothing is left in it.
func removeIn[V any](e editor, node *mem.Ref, height int, key ID, value *V) bool {
	if height > 0 {
		children, i := childFor(*node, key)
		found := removeIn(e, &children[i].value, height-1, key, value)
		if children[i].value == 0 {
			removeAt[mem.Ref](e, node, i)
		}
		return found
	}
	items := itemsOf[V](*node)
	i := rank(items, key) - 1
	if i < 0 || items[i].key != key {
		return false
	}
	*value = items[i].value
	removeAt[V](e, node, i)
	return true
}

func removeAt[V any](e editor, node *mem.Ref, i int) {
	w, slots := slotsOf[V](*node)
	if items := slots[w.start:w.end]; i > len(items)/2 {
		copy(items[i:], items[i+1:])
		w.end--
	} else if w.start++; i > 0 {
		copy(items[1:], items[:i])
	}
	if left := int(w.end - w.start); left == 0 {
		e.free(*node)
		*node = 0
	} else if left*8 <= int(w.room) && w.room > maxNodeItems/4 {
		resizeNode(e, node, slots[w.start:w.end], left)
	}
}

// eachNode passes every node's address to visit, which may change it: parents first, or children first.
func eachNode(node *mem.Ref, height int, parentsFirst bool, visit func(node *mem.Ref)) {
	if *node == 0 {
		return
	}
	if parentsFirst {
		visit(node)
	}
	if height > 0 {
		children := itemsOf[mem.Ref](*node)
		for i := range children {
			eachNode(&children[i].value, height-1, parentsFirst, visit)
		}
	}
	if !parentsFirst {
		visit(node)
	}
}

func (t tree[V]) clone(heap *mem.Heap) tree[V] {
	eachNode(&t.root, t.height, true, func(node *mem.Ref) { *node = heap.Clone(*node) })
	return t
}

func (t *tree[V]) free(heap *mem.Heap) {
	eachNode(&t.root, t.height, false, func(node *mem.Ref) { heap.Free(*node) })
	*t = tree[V]{}
}

// A compaction is one step of Object.Compact over a series of trees. Its cursor counts their leaves.
type compaction struct {
	heap     *mem.Heap
	from, to int // the leaves of this step
	passed   int
}

const leavesPerCompaction = 64

// relocate moves the leaves of this step and the nodes above them. It passes the leaves to moved, unless that is nil.
func (c *compaction) relocate(node *mem.Ref, height int, moved func(leaf mem.Ref)) {
	if *node == 0 || c.passed > c.to {
		return
	}
	if height == 0 {
		if c.passed++; c.passed > c.from && c.passed <= c.to {
			if *node = c.heap.Relocate(*node); moved != nil {
				moved(*node)
			}
		}
		return
	}
	if leaves := len(itemsOf[mem.Ref](*node)); height == 1 && c.passed+leaves <= c.from {
		c.passed += leaves
		return
	}
	*node = c.heap.Relocate(*node)
	children := itemsOf[mem.Ref](*node)
	for i := range children {
		c.relocate(&children[i].value, height-1, moved)
	}
}
