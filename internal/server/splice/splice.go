// Package splice sends memory to a socket without copying it, where the system can.
// The kernel may read that memory at any later time, so it must never change: see mem.Lend.
package splice
