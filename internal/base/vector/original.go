package vector

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/vector/kernel"
)

// Beside its codes, a vector has an original from which its exact components come. For most types that is a copy.
// A float32 needs only three bytes more, as its code has told its sign and most of its exponent:
//
//	patches:4 | that many of index:3 and top byte:1 | low:2 for each component | high:1 for each
//
// The last two say how many floats lie between the scaled code and the component (kernel.Restore). Near
// zero those are too many, and a patch mends the top byte. If that would not pay, the floats follow plainFloats.
const plainFloats = math.MaxUint32

// offset is how many floats lie between the scaled code of a component and that itself.
func (v *Vector) offset(i int) (offset int32, fits bool) {
	offset = int32(math.Float32bits(v.floats[i]) - math.Float32bits(float32(int8(v.codes[i]))*v.scale))
	return offset, offset<<8>>8 == offset
}

func (x *Index) storeOriginal(heap *mem.Heap, v *Vector) mem.Ref {
	switch x.Element {
	case Int8, Quantized, Binary:
		return 0
	case Float32:
		return x.storeFloats(heap, v)
	}
	r := x.alloc(heap, len(v.blob))
	copy(r.Bytes(len(v.blob)), v.blob)
	return r
}

func (x *Index) storeFloats(heap *mem.Heap, v *Vector) mem.Ref {
	count := 0
	for i := range v.floats {
		if _, fits := v.offset(i); !fits {
			count++
		}
	}
	if 4*count >= x.Dim {
		r := x.alloc(heap, 4+4*x.Dim)
		*mem.As[uint32](r) = plainFloats
		copy(mem.Slice[float32](r+4, x.Dim), v.floats)
		return r
	}
	r := x.alloc(heap, (4+4*count+3*x.Dim+3)&^3)
	*mem.As[uint32](r) = uint32(count)
	patches, low, high := x.floatParts(r)
	for i, f := range v.floats {
		offset, fits := v.offset(i)
		low[i], high[i] = uint16(offset), int8(offset>>16)
		if !fits {
			patches[0], patches = uint32(i)<<8|math.Float32bits(f)>>24, patches[1:]
		}
	}
	return r
}

func (x *Index) floatParts(r mem.Ref) (patches []uint32, low []uint16, high []int8) {
	patches = mem.Slice[uint32](r+4, int(*mem.As[uint32](r)))
	r += mem.Ref(4 + 4*len(patches))
	return patches, mem.Slice[uint16](r, x.Dim), mem.Slice[int8](r+mem.Ref(2*x.Dim), x.Dim)
}

func (x *Index) restoreFloats(id ID, dst []float32) {
	r := x.node(id).original.Get()
	if *mem.As[uint32](r) == plainFloats {
		copy(dst, mem.Slice[float32](r+4, x.Dim))
		return
	}
	patches, low, high := x.floatParts(r)
	kernel.Restore(dst, x.codes.Bytes(id), x.head(id).scale, low, high)
	for _, patch := range patches {
		f := &dst[patch>>8]
		*f = math.Float32frombits(math.Float32bits(*f)&(1<<24-1) | patch<<24)
	}
}

// AppendStored appends the Bytes() bytes of a vector as it is kept. A Float32 for Cosine has been normalized.
func (x *Index) AppendStored(dst []byte, id ID) []byte {
	if x.Element != Float32 {
		return append(dst, x.stored(id)...)
	}
	dst = append(dst, make([]byte, x.Bytes())...)
	x.restoreFloats(id, mem.Cast[float32](dst[len(dst)-x.Bytes():]))
	return dst
}

func (x *Index) stored(id ID) []byte {
	if r := x.node(id).original.Get(); r != 0 {
		return r.Bytes(x.Bytes())
	}
	return x.codes.Bytes(id)[:x.Bytes()]
}

// view makes v stand for a vector of the Index: its codes, and on demand its exact components.
func (x *Index) view(v *Vector, id ID, exact bool) {
	v.codes, v.head = x.codes.Bytes(id), *x.head(id)
	switch {
	case !exact || x.lossy():
	case x.Element == Float32:
		v.floats = resized(v.floats, x.Dim)
		x.restoreFloats(id, v.floats)
	default:
		v.widen(x.Config, x.stored(id))
	}
}

// exactDistance has the precision of the element type, or of a float32 if that is less.
func (c Config) exactDistance(a, b *Vector) (distance float64) {
	switch {
	case c.Element == Float32 && c.Metric == L2:
		distance = float64(kernel.SquaredDistance(a.floats, b.floats))
	case c.Element == Float32:
		distance = float64(1 - kernel.Dot(a.floats, b.floats))
	case c.Metric == L2:
		for i, f := range a.wide {
			distance += float64((f - b.wide[i]) * (f - b.wide[i]))
		}
	default:
		distance = 1 - dotWide(a.wide, b.wide)
	}
	if distance != distance { // Products overflowed both ways.
		return math.Inf(1)
	}
	if c.Element != Float64 {
		return float64(float32(distance))
	}
	return distance
}

func dotWide(a, b []float64) (sum float64) {
	for i, f := range a {
		sum += float64(f * b[i])
	}
	return sum
}

// margin bounds how far the distance between two vectors may be from that between their codes. Errors of rounding
// hardly ever line up with a vector, and a share below one counts on that.
func (c Config) margin(a, b *head, coarse, share float32) float32 {
	if c.Metric == InnerProduct {
		const rounding = 0x1p-22 // of the one that the product is taken from
		return share*(a.error*b.norm+b.error*a.norm) + rounding
	}
	e, weight := a.error+b.error, c.weight()
	return weight * e * (share*float32(math.Sqrt(float64(2*max(coarse, 0)/weight))) + e/2)
}

// likelyShare is the share of the margin that is over four standard deviations of the error.
func (c Config) likelyShare() float32 { return min(1, 3.5/float32(math.Sqrt(float64(c.Dim)))) }
