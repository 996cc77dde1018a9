//go:build !purego

package bitvec

import "golang.org/x/sys/cpu"

// stripeBytes is what one turn of an AVX2 loop takes.
const stripeBytes = 128

var useAVX2 = cpu.X86.HasAVX2

func wholeStripes(n int) int {
	if !useAVX2 {
		return 0
	}
	return n &^ (stripeBytes - 1)
}

// countStripes counts the set bits of b[:done].
func countStripes(b []byte) (count, done int) {
	if done = wholeStripes(len(b)); done > 0 {
		count = countAVX2(b[:done])
	}
	return count, done
}

// skipStripes returns the length of the leading stripes that hold nothing but filler.
func skipStripes(b []byte, filler byte) int {
	if n := wholeStripes(len(b)); n > 0 {
		return skipAVX2(b[:n], filler)
	}
	return 0
}

// combineStripes fills dst from at to the returned end, from sources that are no shorter than dst.
func combineStripes(op Op, dst []byte, srcs [][]byte, at int) (end int) {
	if end = at + wholeStripes(len(dst)-at); end > at {
		combineAVX2(op, dst[:end], srcs, at)
	}
	return end
}

// These take one or more whole stripes.

//go:noescape
func countAVX2(b []byte) int

//go:noescape
func skipAVX2(b []byte, filler byte) int

//go:noescape
func combineAVX2(op Op, dst []byte, srcs [][]byte, at int)
