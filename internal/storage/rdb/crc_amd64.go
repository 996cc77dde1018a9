//go:build !purego

package rdb

import (
	"encoding/binary"

	"golang.org/x/sys/cpu"
)

const foldBytes = 64

// foldFactors move the two halves of 16 bytes foldBytes further on. They are x^(8*foldBytes+63) and
// x^(8*foldBytes-1): each is one power short, as a carry-less product of reflected numbers gains one.
var foldFactors = [2]uint64{extendCRC(1<<(63-7), foldBytes+7), extendCRC(1<<(63-7), foldBytes-1)}

// foldCRC takes in the first done bytes of p, by folding them into foldBytes that have the same checksum.
func foldCRC(sum uint64, p []byte) (_ uint64, done int) {
	if len(p) < 2*foldBytes || !cpu.X86.HasPCLMULQDQ {
		return sum, 0
	}
	done = len(p) &^ (foldBytes - 1)
	folded := [foldBytes]byte(p)
	binary.LittleEndian.PutUint64(folded[:], sum^binary.LittleEndian.Uint64(p))
	fold(&folded, p[foldBytes:done], &foldFactors)
	return updateCRCPortable(0, folded[:]), done
}

//go:noescape
func fold(folded *[foldBytes]byte, p []byte, factors *[2]uint64)
