package bulk

import "github.com/redstartdb/redstart/internal/base/mem"

// Extend is Append for a buffer that is nil or from mem.Borrow. It returns one that it outgrows.
func Extend(buf, p []byte) []byte {
	if len(p) > cap(buf)-len(buf) {
		buf = Grow(buf, len(p))
	}
	return Append(buf, p)
}

// Grow gives such a buffer room for n more bytes.
func Grow(buf []byte, n int) []byte {
	if n <= cap(buf)-len(buf) {
		return buf
	}
	grown := Append(mem.Borrow(len(buf)+max(n, len(buf))), buf)
	mem.Return(buf)
	return grown
}
