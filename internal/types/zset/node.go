package zset

import (
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

const (
	fanout = 63 // what two rounds of seven comparisons can search
	noKey  = math.MaxUint64
)

// A node of the tree holds entries in order: the key of a score, and the
// member's record. In a leaf they are the elements. A branch has, for each child,
// the first element under it, so it never refers to a record that is gone.
type node struct {
	keys    [fanout]uint64 // noKey from len on
	length  int32
	height  int32 // zero in a leaf
	records [fanout]mem.PackedRef
}

// A branch is a node above the leaves.
type branch struct {
	node
	counts   [fanout]int // the elements under each child
	children [fanout]mem.PackedRef
}

func nodeAt(r mem.Ref) *node     { return mem.As[node](r) }
func branchAt(r mem.Ref) *branch { return mem.As[branch](r) }

func nodeBytes(height int) int {
	if height == 0 {
		return mem.SizeOf[node]()
	}
	return mem.SizeOf[branch]()
}

func (n *node) len() int { return int(n.length) }

func (n *node) set(i int, key uint64, record dict.Record) {
	n.keys[i] = key
	n.records[i].Set(record)
}

// below counts the keys that are less than key. It has no branches to
// mispredict, and the loads of each round are independent.
func (n *node) below(key uint64) int {
	k := &n.keys
	group := 8 * (less(k[7], key) + less(k[15], key) + less(k[23], key) + less(k[31], key) +
		less(k[39], key) + less(k[47], key) + less(k[55], key))
	g := (*[7]uint64)(k[group&56:])
	return int(group + less(g[0], key) + less(g[1], key) + less(g[2], key) + less(g[3], key) +
		less(g[4], key) + less(g[5], key) + less(g[6], key))
}

func less(a, b uint64) uint64 {
	_, borrow := bits.Sub64(a, b, 0)
	return borrow
}

// notAfter counts the entries up to and including an element. It reads members only where keys tie.
func (n *node) notAfter(key uint64, member []byte) int {
	low := n.below(key)
	if low == fanout || n.keys[low] != key {
		return low
	}
	return n.searchMembers(low, n.below(key+1), member, true)
}

// searchMembers returns the first entry from low to high whose member is after member, or unless orEqual, is member.
func (n *node) searchMembers(low, high int, member []byte, orEqual bool) int {
	for low < high {
		middle := (low + high) / 2
		if high-low > 2 { // One of these is next.
			n.records[(low+middle)/2].Get().Prefetch()
			n.records[(middle+1+high)/2].Get().Prefetch()
		}
		if order := dict.Compare(n.records[middle].Get(), member); order < 0 || order == 0 && orEqual {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (n *node) prefetchRecords(from, to int) {
	var buf [16]dict.Record
	for ; from < to; from += len(buf) {
		records := buf[:min(to-from, len(buf))]
		for i := range records {
			records[i] = n.records[from+i].Get()
		}
		mem.PrefetchEach(records, recordPrefetchBytes)
	}
}

// countBefore is the number of elements under the children before i.
func (b *branch) countBefore(i int) (count int) {
	for _, c := range b.counts[:i] {
		count += c
	}
	return count
}

// adopt makes child the i-th, and takes its first element and its count from it.
func (b *branch) adopt(i int, child mem.Ref) {
	n := nodeAt(child)
	b.keys[i], b.records[i], b.counts[i] = n.keys[0], n.records[0], n.len()
	b.children[i].Set(child)
	if n.height > 0 {
		b.counts[i] = branchAt(child).countBefore(n.len())
	}
}

// copyEntries copies count entries between nodes of one height, or within a node.
func copyEntries(to mem.Ref, at int, from mem.Ref, start, count int) {
	dst, src, end := nodeAt(to), nodeAt(from), start+count
	copy(dst.keys[at:], src.keys[start:end])
	copy(dst.records[at:], src.records[start:end])
	if dst.height > 0 {
		dst, src := branchAt(to), branchAt(from)
		copy(dst.counts[at:], src.counts[start:end])
		copy(dst.children[at:], src.children[start:end])
	}
}

// openGap makes room for count entries at i.
func openGap(r mem.Ref, i, count int) {
	n := nodeAt(r)
	copyEntries(r, i+count, r, i, n.len()-i)
	n.length += int32(count)
}

// closeGap removes count entries at i.
func closeGap(r mem.Ref, i, count int) {
	n := nodeAt(r)
	copyEntries(r, i, r, i+count, n.len()-i-count)
	for range count {
		n.length--
		n.keys[n.length] = noKey
	}
}

// shift moves entries between neighbours until the left one has leftLen.
func shift(left, right mem.Ref, leftLen int) {
	had := nodeAt(left).len()
	if count := leftLen - had; count > 0 {
		openGap(left, had, count)
		copyEntries(left, had, right, 0, count)
		closeGap(right, 0, count)
		return
	}
	openGap(right, 0, had-leftLen)
	copyEntries(right, 0, left, leftLen, had-leftLen)
	closeGap(left, leftLen, had-leftLen)
}

// pairLen is the number of entries in children i and i+1.
func (b *branch) pairLen(i int) int { return b.childLen(i) + b.childLen(i+1) }

func (b *branch) childLen(i int) int {
	if b.height == 1 {
		return b.counts[i] // saves touching the leaf
	}
	return nodeAt(b.children[i].Get()).len()
}

// lighterPair returns i or i-1, whichever starts the pair of child i and its smaller neighbour.
func (b *branch) lighterPair(i int) int {
	if i+1 == b.len() || i > 0 && b.childLen(i-1) < b.childLen(i+1) {
		return i - 1
	}
	return i
}

// even gives children i and i+1 the same number of entries.
func (b *branch) even(i int) {
	left, right := b.children[i].Get(), b.children[i+1].Get()
	shift(left, right, (nodeAt(left).len()+nodeAt(right).len())/2)
	b.adopt(i, left)
	b.adopt(i+1, right)
}
