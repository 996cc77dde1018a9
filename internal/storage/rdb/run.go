package rdb

// Most collections are runs of elements, each of a few items, that are either counted or packed into one string:
//
//	for v.BeginPacked(Listpack, 2); v.Next(); {
//		use(v.Item(), v.Item())
//	}

// Begin starts a run of n elements whose items are strings of their own.
func (v *Value) Begin(n int) { v.left, v.inPack = n, false }

// BeginCounted is Begin for a run that opens with its length.
func (v *Value) BeginCounted() { v.Begin(v.Count()) }

// BeginPacked starts a run that is packed into the next string, with so many items to an element.
func (v *Value) BeginPacked(how Packing, items int) {
	n := v.pack.Open(how, v.Text())
	v.inPack, v.left = true, n/items
	if n%items != 0 {
		v.Corrupt("packed value has an incomplete element")
	}
}

// Left returns how many elements the run claims to have still.
func (v *Value) Left() int { return v.left }

// Likely is Left as far as memory may be taken for it beforehand: for no more elements than a payload has room for, and only so many of a file.
func (v *Value) Likely() int {
	const minElementBytes, mostOfAFile = 4, 1 << 20
	if v.src.in != nil {
		return min(v.left, mostOfAFile)
	}
	return min(v.left, (len(v.src.buf)-v.src.pos)/minElementBytes)
}

// Next moves to the next element of the run. It returns false at the end, or after an error.
func (v *Value) Next() bool {
	v.left--
	if !v.inPack {
		return v.left >= 0 && v.More()
	}
	if v.pack.bad || v.left < 0 && !v.pack.Done() {
		v.Corrupt("malformed packed value")
	}
	v.pack.Release()
	return v.left >= 0 && v.OK()
}

// Item reads the next item of the element as text.
func (v *Value) Item() []byte {
	if v.inPack {
		return v.pack.Text()
	}
	if b, ok := v.src.short(); ok { // This saves a call.
		return b
	}
	return v.Text()
}

// Pack returns what a packed run is reading, for items that are numbers, or nil if the run is not packed.
func (v *Value) Pack() *Pack {
	if v.inPack {
		return &v.pack
	}
	return nil
}

// SkipCounted is the Skip of a count that is followed by as many strings.
func SkipCounted(v *Value) {
	for n := v.Count(); n > 0 && v.More(); {
		passed := v.src.skipShort(n)
		if passed == 0 {
			v.SkipText()
		}
		n -= max(passed, 1)
	}
}

// skipShort passes over up to n strings that short would read, as far as the next pause, and counts them.
func (s *source) skipShort(n int) (passed int) {
	buf, pos, end := s.buf, s.pos, min(len(s.buf)-len14, s.pauseAt)
	for ; passed < n && pos < end && buf[pos] < len14; passed++ {
		pos += 1 + int(buf[pos])
	}
	s.pos, s.skipped.Texts = pos, s.skipped.Texts+passed
	return passed
}
