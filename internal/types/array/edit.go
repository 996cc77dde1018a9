package array

import "github.com/redstartdb/redstart/internal/base/mem"

// A leaf changes in one of three ways, from the cheapest up: an element is overwritten where it
// lies; a splice moves the others aside; or the columns change their form, and join writes a new leaf.

// overwrite replaces element i, which is not long, if that moves no other.
func (l *leaf) overwrite(i int, e Element) (done bool) {
	s := l.shapeAt(i)
	if !s.holds(e.shape) || e.isLong() {
		return false
	}
	writePayload(l.data[l.offset(i):][:s.bytes()], e.payload)
	return true
}

func writePayload(dst, payload []byte) {
	for i := copy(dst, payload); i < len(dst); i++ {
		dst[i] = 0
	}
}

// A splice replaces the elements from one position up to another with those of added: one or none.
type splice struct {
	from, to int
	added    leaf

	// Set by plan.
	result           layout
	fromByte, toByte int
}

// plan reports whether the splice leaves some elements, and the columns in their form.
func (s *splice) plan(l *leaf) bool {
	change := s.added.len() - (s.to - s.from)
	if s.to-s.from == l.len() {
		return false
	}
	first, last := l.first, l.last()
	switch adds := s.added.count > 0; {
	case s.from == 0 && adds:
		first = s.added.first
	case s.from == 0:
		first = l.indexAt(s.to)
	case s.to == l.len() && adds:
		last = s.added.first
	case s.to == l.len():
		last = l.indexAt(s.from - 1)
	}
	if keyBytesFor(first, last, l.len()+change) != l.keyBytes {
		return false
	}
	addedBytes := int(s.added.size)
	if l.shape != mixed && s.added.count > 0 {
		// More padding than this would cost more than a column of shapes.
		if !l.shape.holds(s.added.shape) || l.shape.bytes() > addedBytes+1 {
			return false
		}
		addedBytes = l.shape.bytes()
	}
	s.fromByte, s.toByte = l.offset(s.from), l.offset(s.to)
	s.result = l.layout
	s.result.first, s.result.count = first, uint8(l.len()+change)
	s.result.size += uint16(change*(int(l.keyBytes)+l.shapeBytes()) + addedBytes - (s.toByte - s.fromByte))
	s.result.hasLong = l.hasLong || s.added.hasLong
	return true
}

// apply makes the planned change to data, which starts with the old leaf and has room for the new.
func (s *splice) apply(old *layout, data []byte) {
	change, width := s.result.len()-old.len(), int(old.keyBytes)
	fromShape, toShape := old.shapesAt()+s.from*old.shapeBytes(), old.shapesAt()+s.to*old.shapeBytes()
	// What lies between the changes in the three columns moves as three blocks.
	keysMove := change * width
	shapesMove := keysMove + change*old.shapeBytes()
	payloadsMove := int(s.result.size) - int(old.size)
	if change > 0 {
		move(data, s.toByte, int(old.size), payloadsMove)
		move(data, toShape, s.fromByte, shapesMove)
		move(data, s.to*width, fromShape, keysMove)
	} else {
		move(data, s.to*width, fromShape, keysMove)
		move(data, toShape, s.fromByte, shapesMove)
		move(data, s.toByte, int(old.size), payloadsMove)
	}
	if s.added.count == 0 {
		return
	}
	writeUint(data[s.from*width:][:width], s.added.first)
	if old.shape == mixed {
		data[fromShape+keysMove] = byte(s.added.shape)
	}
	writePayload(data[s.fromByte+shapesMove:s.toByte+payloadsMove], s.added.data)
}

func move(data []byte, from, to, by int) {
	if by != 0 && from < to {
		copy(data[from+by:], data[from:to])
	}
}

// runs returns the elements that the splice leaves.
func (s *splice) runs(l *leaf) []run {
	return []run{{l, 0, s.from}, s.added.whole(), {l, s.to, l.len()}}
}

// A run is the elements of a leaf from one position up to another.
type run struct {
	*leaf
	from, to int
}

func (l *leaf) whole() run { return run{l, 0, l.len()} }

// join allocates a leaf, in its smallest form, for the elements of some runs in order. There must be at least one.
func join(heap *mem.Heap, runs ...run) node {
	n := allocNode(heap, layoutOf(runs))
	joined := n.leaf()
	joined.fill(runs)
	return n
}

// fill writes the data of a leaf that has the layoutOf some runs.
func (l *leaf) fill(runs []run) {
	i, at := 0, l.shapesAt()+l.len()*l.shapeBytes()
	for _, r := range runs {
		if r.from < r.to {
			l.copyKeys(i, r)
			at += l.copyElements(i, at, r)
			i += r.to - r.from
		}
	}
}

func layoutOf(runs []run) (l layout) {
	var last uint64
	var lowest, highest shape = mixed, 0
	count, bytes := 0, 0
	for _, r := range runs {
		if r.from == r.to {
			continue
		}
		if count == 0 {
			l.first = r.indexAt(r.from)
		}
		last, count, bytes = r.indexAt(r.to-1), count+r.to-r.from, bytes+r.offset(r.to)-r.offset(r.from)
		if r.shape != mixed {
			lowest, highest = min(lowest, r.shape), max(highest, r.shape)
			continue
		}
		for _, s := range r.data[r.shapesAt():][r.from:r.to] {
			lowest, highest = min(lowest, shape(s)), max(highest, shape(s))
		}
	}
	l.count, l.keyBytes, l.hasLong = uint8(count), keyBytesFor(l.first, last, count), highest >= longKind
	l.shape, bytes = mixed, bytes+count
	if padded := count * highest.bytes(); highest.holds(lowest) && padded <= bytes {
		l.shape, bytes = highest, padded
	}
	l.size = uint16(l.shapesAt() + bytes)
	return l
}

var everyByte = func() (bytes [256]byte) {
	for i := range bytes {
		bytes[i] = byte(i)
	}
	return bytes
}()

func (l *leaf) copyKeys(i int, r run) {
	width := int(l.keyBytes)
	keys := l.data[i*width:]
	switch {
	case width == 0:
	case l.keyBytes == r.keyBytes:
		copy(keys, r.data[r.from*width:r.to*width])
	case width == 1 && r.keyBytes == 0: // A gap has opened.
		copy(keys[:r.to-r.from], everyByte[byte(r.first)+byte(r.from):])
	default:
		for j := r.from; j < r.to; j++ {
			writeUint(keys[:width], r.indexAt(j))
			keys = keys[width:]
		}
	}
}

// copyElements writes the shapes and payloads of a run from position i and byte at on, and returns the payloads' length.
func (l *leaf) copyElements(i, at int, r run) (written int) {
	payloads := r.data[r.offset(r.from):r.offset(r.to)]
	if l.shape == mixed {
		shapes := l.data[l.shapesAt()+i:][:r.to-r.from]
		for j := range shapes {
			shapes[j] = byte(r.shapeAt(r.from + j))
		}
		return copy(l.data[at:], payloads)
	}
	width := l.shape.bytes()
	if len(payloads) == width*(r.to-r.from) {
		return copy(l.data[at:], payloads)
	}
	for j := r.from; j < r.to; j++ {
		n := r.shapeAt(j).bytes()
		writePayload(l.data[at+written:][:width], payloads[:n])
		payloads, written = payloads[n:], written+width
	}
	return written
}
