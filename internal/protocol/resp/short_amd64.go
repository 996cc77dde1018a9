//go:build !purego

package resp

// scanShort is scanShortPortable, in a third of the instructions.
//
//go:noescape
func scanShort(in []byte, marks []mark, requests, args int) (made int)
