package hll

import (
	"encoding/binary"
	"slices"
)

// The sparse encoding is a list of runs of equal registers. Lengths and ranks are stored less one.
//
//	00llllll           up to 64 zeros
//	01llllll llllllll  up to 16384 zeros
//	1rrrrrll           up to 4 registers of a rank up to 32

const (
	longZerosTag, rankTag     = 0x40, 0x80
	maxShortZeros, maxRankRun = 64, 4
	maxSparseRank             = 32
	// joinSteps is how far past an edit runs are joined. It decides the bytes, so it is Redis's.
	joinSteps = 5
)

type run struct {
	rank   uint8
	length int
}

// readRun decodes the run at an offset. A run cut short by the end of the sketch is too long for any sketch.
func readRun(sketch []byte, at int) (r run, next int) {
	c := sketch[at]
	switch {
	case c >= rankTag:
		return run{c>>2&31 + 1, int(c&3) + 1}, at + 1
	case c < longZerosTag:
		return run{0, int(c) + 1}, at + 1
	case at+1 == len(sketch):
		return run{0, registerCount + 1}, at + 1
	}
	return run{0, int(c-longZerosTag)<<8 + int(sketch[at+1]) + 1}, at + 2
}

func appendRun(dst []byte, r run) []byte {
	n := r.length - 1
	switch {
	case r.length == 0:
		return dst
	case r.rank > 0:
		return append(dst, rankTag|(r.rank-1)<<2|byte(n))
	case r.length <= maxShortZeros:
		return append(dst, byte(n))
	}
	return append(dst, longZerosTag|byte(n>>8), byte(n))
}

// eachRun visits the runs, each with the index of its first register.
func eachRun(sketch []byte, visit func(first int, r run)) error {
	first := 0
	for at := HeaderBytes; at < len(sketch); {
		var r run
		if r, at = readRun(sketch, at); first+r.length > registerCount {
			return ErrCorrupt
		}
		visit(first, r)
		first += r.length
	}
	if first != registerCount {
		return ErrCorrupt
	}
	return nil
}

// A position is the start of a run.
type position struct {
	offset int // from the end of the header
	first  int // register
}

// An editor raises registers, in ascending order.
type editor struct {
	sketch         []byte
	maxSparseBytes int
	resume         position // a run before the last register raised
}

// raise sets a register to rank if it is lower, and reports whether it was.
func (e *editor) raise(index int, rank uint8) (bool, error) {
	if !IsDense(e.sketch) && rank <= maxSparseRank {
		previous, found, ok := e.seek(index)
		if !ok {
			return false, ErrCorrupt
		}
		e.resume = previous
		at := HeaderBytes + found.offset
		old, end := readRun(e.sketch, at)
		if old.rank >= rank {
			return false, nil
		}
		var buf [5]byte
		split := appendRun(buf[:0], run{old.rank, index - found.first})
		split = appendRun(split, run{rank, 1})
		split = appendRun(split, run{old.rank, found.first + old.length - index - 1})
		if growth := len(split) - (end - at); growth <= 0 || len(e.sketch)+growth <= e.maxSparseBytes {
			e.sketch = joinRuns(slices.Replace(e.sketch, at, end, split...), HeaderBytes+previous.offset)
			return true, nil
		}
	}
	if !IsDense(e.sketch) {
		if err := e.makeDense(); err != nil {
			return false, err
		}
	}
	return raiseDense(e.sketch, index, rank), nil
}

func (e *editor) makeDense() error {
	var u Union
	if err := u.Add(e.sketch); err != nil {
		return err
	}
	e.sketch = u.packDense(e.sketch)
	return nil
}

// seek finds the run that holds a register, and the run before it (or itself, if it is the first).
func (e *editor) seek(index int) (previous, found position, ok bool) {
	runs := e.sketch[HeaderBytes:]
	for previous, found = e.resume, e.resume; found.offset < len(runs); {
		if zeros, both := measureGap(runs[found.offset:]); found.first+both <= index {
			previous, found = position{found.offset + 2, found.first + zeros}, position{found.offset + 3, found.first + both}
			continue
		}
		if seven, eight := measureRuns(runs[found.offset:]); found.first+eight <= index {
			previous, found = position{found.offset + 7, found.first + seven}, position{found.offset + 8, found.first + eight}
			continue
		}
		r, next := readRun(runs, found.offset)
		if end := found.first + r.length; end <= index {
			previous, found = found, position{next, end}
		} else if previous == found && found.offset > 0 {
			found, previous = position{}, position{} // The run to resume from has grown over the register.
		} else {
			return previous, found, r.length <= registerCount
		}
	}
	return previous, found, false
}

// measureRuns returns how many registers the next seven and eight runs hold, if each is one byte; else too many.
func measureRuns(runs []byte) (seven, eight int) {
	const ones, evenBytes = 0x0101010101010101, 0x00ff00ff00ff00ff
	if len(runs) < 8 {
		return registerCount, registerCount
	}
	w := binary.LittleEndian.Uint64(runs)
	ranked := w >> 7 & ones
	if w>>6&ones&^ranked != 0 {
		return registerCount, registerCount
	}
	lengths := w&(ones*(maxShortZeros-1)-ranked*(maxShortZeros-maxRankRun)) + ones
	eight = int((lengths&evenBytes + lengths>>8&evenBytes) * 0x0001000100010001 >> 48)
	return eight - int(lengths>>56), eight
}

// measureGap is measureRuns for a long run of zeros and then a rank, of which nearly empty sketches consist.
func measureGap(runs []byte) (zeros, both int) {
	if len(runs) < 3 || runs[0]>>6 != longZerosTag>>6 || runs[2] < rankTag {
		return registerCount, registerCount
	}
	zeros = int(runs[0]-longZerosTag)<<8 + int(runs[1]) + 1
	return zeros, zeros + int(runs[2]&3) + 1
}

// joinRuns joins neighbouring runs of one rank, starting at an offset.
func joinRuns(sketch []byte, at int) []byte {
	for step := 0; step < joinSteps && at < len(sketch); step++ {
		r, next := readRun(sketch, at)
		if r.rank > 0 && next < len(sketch) {
			if after, _ := readRun(sketch, next); after.rank == r.rank && r.length+after.length <= maxRankRun {
				sketch[at] += byte(after.length)
				sketch, next = slices.Delete(sketch, next, next+1), at
			}
		}
		at = next
	}
	return sketch
}
