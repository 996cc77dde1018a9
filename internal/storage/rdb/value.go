package rdb

import (
	"fmt"
	"math"
)

// A Value yields the elements of one key in stored order, holding only a few at a time:
//
//	for v.Next() {
//		use(v.Member, v.Score)
//	}
//	err := v.Err()
//
// The slices are borrowed: they must not be changed, and are valid until the next call of Next.
// Finding repeated members or fields takes a table, so it is left to the caller, who builds one.
// A collection may be empty; Redis drops such keys, unless they are streams.
type Value struct {
	Type Type

	Member   []byte   // a string's one element; a list's element; a member; a hash's field
	Data     []byte   // Hash: the field's value
	ExpireAt int64    // Hash: the field's expiry, or 0
	Score    float64  // SortedSet: never NaN
	ID       StreamID // Stream: always ascending
	Fields   [][]byte // Stream: names and values in turn, at least one pair

	src    *source
	key    []byte // for error messages
	enc    Encoding
	layout *layout
	stage  stage

	total  int // elements in all, or -1
	left   int // elements before the next node or the end
	nodes  int // nodes not yet begun
	inPack bool
	pack   pack
	text   []byte // the element's integers, formatted
	base   int64  // of field expiries
	stream streamCursor
}

type stage uint8

const (
	finished stage = iota
	unopened
	reading
)

// reset points v at a value that starts at the source's position.
func (v *Value) reset(src *source, key []byte, enc Encoding, version Version) {
	v.src, v.key, v.enc, v.layout = src, key, enc, layoutOf(enc, version)
	v.Type, v.stage, v.left, v.ExpireAt = v.layout.typ, unopened, 0, 0
	if v.Type == 0 {
		v.stage = finished
		src.fail(fmt.Errorf("%w: %s", ErrUnsupported, describeType(src, enc, version)))
	}
}

// Err returns the error that ended reading, if any. It names the key and the offset.
func (v *Value) Err() error {
	if v.src.err == nil || v.key == nil {
		return v.src.err
	}
	return fmt.Errorf("key %.200q: %w", v.key, v.src.err)
}

// Len returns the number of elements, or -1 for streams and for lists stored in several
// nodes, which do not say. It is the input's claim: fit for choosing a representation, not for allocating.
func (v *Value) Len() int {
	if v.stage == unopened {
		v.open()
	}
	return v.total
}

func (v *Value) open() {
	v.stage, v.nodes, v.inPack, v.base = reading, 0, false, 1
	if v.layout.hasBase {
		v.base = v.src.int64()
	}
	switch v.layout.shape {
	case single:
		v.left = 1
	case counted:
		v.left = v.src.count()
	case packed:
		v.openPack()
	case nodes, taggedNodes:
		if v.nodes = v.src.count(); v.nodes == 1 {
			v.openNode()
		}
	case streamNodes:
		v.nodes, v.stream = v.src.count(), streamCursor{names: v.stream.names}
	}
	if v.total = v.left; v.nodes > 0 {
		v.total = -1
	}
}

func (v *Value) openPack() {
	width := 1
	if v.Type == Hash {
		width++
	}
	if v.layout.extra != noExtra {
		width++
	}
	n := v.pack.open(v.layout.packing, v.src.string())
	v.inPack, v.left = true, n/width
	if n%width != 0 {
		v.src.corrupt("packed value has an incomplete element")
	}
}

// Tags of a list's nodes.
const (
	plainNode  = 1
	packedNode = 2
)

func (v *Value) openNode() {
	v.nodes--
	v.src.release()
	tag := uint64(packedNode)
	if v.layout.shape == taggedNodes {
		tag = v.src.length()
	}
	switch {
	case v.Type == Stream:
		v.openStreamNode()
	case tag == packedNode:
		v.openPack()
	case tag == plainNode:
		v.inPack, v.left = false, 1
	default:
		v.src.corrupt("unknown kind of list node")
	}
}

// advance moves on to a node that has elements, and reports whether there is one.
func (v *Value) advance() bool {
	if v.stage == unopened {
		v.open()
	}
	for v.left == 0 && v.stage == reading && v.src.err == nil {
		if v.Type == Stream {
			v.skipDeleted()
		}
		switch {
		case v.inPack && !v.pack.done():
			v.src.corrupt("malformed packed value")
		case v.nodes > 0:
			v.openNode()
		case v.Type == Stream:
			v.stage, v.stream.state = finished, readStreamState(v.src, v.enc)
			v.checkStreamState()
		default:
			v.stage = finished
		}
	}
	return v.left > 0
}

// Next moves to the next element. It returns false at the end, or after an error.
func (v *Value) Next() bool {
	if v.left == 0 && !v.advance() {
		return false
	}
	v.left--
	if v.inPack {
		v.readPacked()
	} else {
		v.src.release()
		v.readPlain()
	}
	if v.Type == SortedSet && math.IsNaN(v.Score) {
		v.src.corrupt("score is not a number")
	}
	return v.src.err == nil
}

func (v *Value) readPlain() {
	s := v.src
	if v.layout.extra == leadingTTL {
		v.ExpireAt = 0
		if ttl := int64(s.length()); ttl != 0 {
			v.setExpiry(v.base + ttl - 1)
		}
	}
	v.Member = s.string()
	if v.Type == Hash {
		v.Data = s.string()
	}
	switch v.layout.extra {
	case textScore:
		v.Score = s.textScore()
	case binaryScore:
		v.Score = math.Float64frombits(uint64(s.int64()))
	case trailingTTL:
		v.ExpireAt = expiry(s.int64())
	}
}

func (v *Value) readPacked() {
	v.text = v.text[:0]
	if v.Type == Stream {
		v.readStreamEntry()
	} else {
		v.Member = v.pack.next().bytes(&v.text)
	}
	if v.Type == Hash {
		v.Data = v.pack.next().bytes(&v.text)
	}
	switch v.layout.extra {
	case packedScore:
		v.Score = v.pack.next().score()
	case packedExpiry:
		v.setExpiry(v.pack.integer())
	}
	if v.pack.bad {
		v.src.corrupt("malformed packed value")
	}
}

// maxFieldExpiry is the latest time that Redis lets a field expire at.
const maxFieldExpiry = 1<<48 - 1

func (v *Value) setExpiry(ms int64) {
	if v.ExpireAt = ms; ms < 0 || ms > maxFieldExpiry {
		v.src.corrupt("field expiry out of range")
	}
}

// drain reads whatever the caller left unread.
func (v *Value) drain() {
	for v.Next() {
	}
}

// skip passes over an unopened value by its framing alone, leaving its bytes in the window.
// It gives up, returning false, once the position is beyond end.
func (v *Value) skip(end int) bool {
	s, n := v.src, 1
	if v.layout.hasBase {
		s.int64()
	}
	if v.layout.shape != single && v.layout.shape != packed {
		n = s.count()
	}
	twoStrings := v.Type == Stream || v.Type == Hash && v.layout.shape == counted
	for ; n > 0 && s.pos <= end && s.err == nil; n-- {
		if v.layout.shape == taggedNodes || v.layout.extra == leadingTTL {
			s.length()
		}
		s.skipString()
		if twoStrings {
			s.skipString()
		}
		switch v.layout.extra {
		case textScore:
			s.textScore()
		case binaryScore, trailingTTL:
			s.bytes(8)
		}
	}
	if v.Type == Stream && s.pos <= end {
		readStreamState(s, v.enc)
	}
	return s.pos <= end && s.err == nil
}
