//go:build !linux

package mem

// addressBytesLeft knows of no limit, as macOS enforces none on mappings.
func addressBytesLeft() int64 { return unlimited }
