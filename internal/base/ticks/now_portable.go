//go:build !amd64 || purego

package ticks

// Now reads the monotonic clock.
func Now() int64 { return portableNow() }
