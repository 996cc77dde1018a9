package mem

import "math/bits"

// Sizes up to 64 bytes are exact. Above that there are 16 classes per doubling,
// so rounding wastes 2% on average. Beyond maxSlabObject, whole pages are used.
const (
	minObjectBytes = 6 // holds a free-list link
	maxExactBytes  = 64
	maxSlabObject  = 64 << 10
	classCount     = 224
	largeClass     = 255

	minSlabPages = 4
)

func classOf(n int) int {
	last := uint(max(n, minObjectBytes) - 1)
	shift := shiftFor(last)
	return int((shift+min(shift, 1))*16 + last>>(shift&63))
}

// shiftFor returns how many low bits of an allocation's last offset make no difference to its class.
func shiftFor(last uint) uint {
	shift := uint(bits.Len(last|31) - 5)
	if last < maxExactBytes {
		shift = 0
	}
	return shift
}

// RoundUp returns how many bytes an allocation of n bytes really has. All may be used.
func RoundUp(n int) int {
	if n > maxSlabObject {
		return (n + PageBytes - 1) &^ (PageBytes - 1)
	}
	last := uint(max(n, minObjectBytes) - 1)
	return int(last|(1<<(shiftFor(last)&63)-1)) + 1
}

// Size returns the real size of the allocation that starts at r.
func (r Ref) Size() int {
	if class := r.class(); class != largeClass {
		return int(classes[class].objectBytes)
	}
	return r.span().get().bytes()
}

func (r Ref) class() uint8 { return arena.classOfPage[r>>pageShift] }
func (r Ref) span() spanID { return arena.spanOfPage[r>>pageShift] }

type classShape struct {
	objectBytes, slabPages uint32
	slabObjects            uint16
	batch                  uint16 // objects that a Heap takes from the Pool, or returns, at once
}

var classes = func() (shapes [256]classShape) {
	for size := minObjectBytes; size <= maxSlabObject; size = RoundUp(size + 1) {
		slabBytes := minSlabPages * PageBytes
		for slabBytes%size > slabBytes/64 {
			slabBytes += PageBytes
		}
		shapes[classOf(size)] = classShape{
			objectBytes: uint32(size),
			slabPages:   uint32(slabBytes / PageBytes),
			slabObjects: uint16(slabBytes / size),
			batch:       uint16(min(cachedBytesPerClass/size, 32)),
		}
	}
	return shapes
}()
