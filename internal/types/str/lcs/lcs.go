// Package lcs finds a longest common subsequence of two strings: the one that Redis finds.
//
// Along a row of the usual table, lengths rise by zero or one. So a row is kept as one bit
// a column, and computed 64 columns at a time (Hyyrö, "Bit-parallel LCS-length computation
// revisited", 2004).
package lcs

import (
	"math/bits"
	"slices"
)

// A Match is a run of bytes that is part of the subsequence: a[A:A+Length] equals b[B:B+Length].
type Match struct{ A, B, Length int }

// Find returns the runs of a longest common subsequence, last first.
// It takes time and memory of about len(a) × len(b) / 64 words.
func Find(a, b []byte) []Match {
	t := newTable(a, b)
	matches := make([]Match, 0, min(len(a), len(b), 16))
	for i, j := len(a), len(b); i > 0 && j > 0; {
		length := 0
		for length < min(i, j) && a[i-1-length] == b[j-1-length] {
			length++
		}
		switch {
		case length > 0:
			i, j = i-length, j-length
			matches = append(matches, Match{i, j, length})
		case t.rises(i, j):
			i--
		default:
			j--
		}
	}
	return matches
}

// WorkBytes is the most memory that Find and Text take for strings of these lengths.
func WorkBytes(a, b int) int {
	const matchBytes = 64 // allowing for the growth of their slice
	return (a+2+min(a, 256))*((b+63)/64)*8 + min(a, b)*matchBytes
}

// Length returns the length of the subsequence.
func Length(matches []Match) (n int) {
	for _, m := range matches {
		n += m.Length
	}
	return n
}

// Text returns the subsequence.
func Text(a []byte, matches []Match) []byte {
	text := make([]byte, 0, Length(matches))
	for _, m := range slices.Backward(matches) {
		text = append(text, a[m.A:m.A+m.Length]...)
	}
	return text
}

// A table has a row for each prefix of a, with a clear bit for each byte of b that lengthens the subsequence.
type table struct {
	words    []uint64
	rowWords int
}

// rises reports whether a[:i] has more in common with b[:j] than with b[:j-1].
func (t table) rises(i, j int) bool {
	return t.words[i*t.rowWords+(j-1)/64]>>((j-1)%64)&1 == 0
}

func newTable(a, b []byte) table {
	n := (len(b) + 63) / 64
	// For each byte of a, a row of places says where b has it. The other bytes share the first, which is not read.
	var rowOf [256]uint16
	rows := uint16(1)
	for _, c := range a {
		if rowOf[c] == 0 {
			rowOf[c], rows = rows, rows+1
		}
	}
	words := make([]uint64, (int(rows)+len(a)+1)*n)
	places, words := words[:int(rows)*n], words[int(rows)*n:]
	for j, c := range b {
		places[int(rowOf[c])*n+j/64] |= 1 << (j % 64)
	}
	for w := range n {
		words[w] = ^uint64(0)
	}
	for i, c := range a {
		above, row := words[i*n:][:n], words[(i+1)*n:][:n]
		var sum, carry uint64
		for w, equal := range places[int(rowOf[c])*n:][:n] {
			sum, carry = bits.Add64(above[w], above[w]&equal, carry)
			row[w] = sum | above[w]&^equal
		}
	}
	return table{words, n}
}
