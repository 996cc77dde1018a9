// Package cold compresses bytes with dictionaries that it trains on the bytes that it is offered.
// It knows nothing of keys or types; package value applies it to entries, and each type to the parts of its Objects.
//
// A Block is all that is kept of some bytes. It holds no address and names its dictionary by
// number, so it can be moved anywhere, and read by any goroutine without a lock. Blocks never
// leave the process: files, replicas and clients get what they expand to.
//
// A Library sorts what it is offered into classes, by type and length. Each class collects
// samples, trains a dictionary, and from time to time tries whether a new one would do better.
// A dictionary lasts as long as it is current or any Block needs it, so every copy of a Block
// is counted: Retain one that is stored again, and Release one that is dropped.
package cold
