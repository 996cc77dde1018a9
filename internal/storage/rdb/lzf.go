package rdb

// LZF data is a sequence of runs:
//
//	000lllll bytes                l+1 literal bytes
//	lllddddd [more] dddddddd      l+2 bytes from d+1 back; when l is 7, more is added to it

// appendLZF appends the expansion of src, and reports whether it is well formed and
// exactly size bytes long. dst grows with the output, not with the declared size.
func appendLZF(dst, src []byte, size int) ([]byte, bool) {
	start := len(dst)
	for len(src) > 0 && len(dst)-start < size {
		control := int(src[0])
		if control < 32 {
			end := control + 2
			if end > len(src) {
				return dst, false
			}
			dst, src = append(dst, src[1:end]...), src[end:]
			continue
		}
		n, width := control>>5+2, 2
		if n == 9 && len(src) > 1 {
			n, width = n+int(src[1]), 3
		}
		if width > len(src) {
			return dst, false
		}
		from := len(dst) - (control&31<<8 | int(src[width-1])) - 1
		if from < start {
			return dst, false
		}
		src = src[width:]
		// A run may overlap its own output; each round then doubles what is available.
		for n > 0 {
			step := min(n, len(dst)-from)
			dst = append(dst, dst[from:from+step]...)
			n -= step
		}
	}
	return dst, len(src) == 0 && len(dst)-start == size
}
