//go:build !amd64 || purego

package roaring

func keepLowsVector(*[MaxArrayLen]uint16, []uint16, *Packed, uint64, uint64) (done, kept int) {
	return 0, 0
}

func keepBitsVector([]uint64, []uint64, *Packed, uint64, uint64) bool { return false }
