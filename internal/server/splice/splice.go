// Package splice sends memory to a socket without copying it, where the system can.
// The kernel may read that memory at any later time, so it must never change: see mem.Lend.
package splice

// MaxCopiedBytes is the size up to which a part is copied after all, and so may be any memory.
// That lets the framing of replies go with their values, in the same system calls.
const MaxCopiedBytes = 512

// Skip returns what follows the first n bytes of the parts, which it leaves as they are. The first that it returns is not empty.
func Skip(parts [][]byte, n int) [][]byte {
	for len(parts) > 0 && n >= len(parts[0]) {
		n, parts = n-len(parts[0]), parts[1:]
	}
	if n == 0 {
		return parts
	}
	return append([][]byte{parts[0][n:]}, parts[1:]...)
}
