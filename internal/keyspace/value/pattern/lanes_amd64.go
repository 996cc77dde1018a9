//go:build !purego

package pattern

import "golang.org/x/sys/cpu"

// Without it, the kernels jump to their portable twins.
var useAVX = cpu.X86.HasAVX

//go:noescape
func equal(t *Table, code, name []byte) bool

//go:noescape
func spell(t *Table, text, code []byte) int

//go:noescape
func spellUUID(text *[uuidBytes]byte, digits *[uuidDigits / 2]byte, gap uint8)
