// Package poll tells which sockets have news, in the order in which it came.
//
// Go's own poller wakes goroutines in no useful order, and a second core with them.
// So the clients' sockets are kept from it, and watched here.
//
// Events are edges: a socket is reported once for each arrival, and must then be read until it is empty.
package poll

import "time"

// News is what has happened to a socket.
type News uint32

// The kinds of News.
const (
	Readable News = 1 << iota
	Writable
	// HungUp comes with Readable, and means that the data is followed by the end of the stream or an error.
	HungUp
)

// LingerTime is the longest that Linger waits.
const LingerTime = time.Millisecond

const maxEvents = 256
