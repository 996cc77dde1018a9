package resp

import "math"

// maxHeadBytes bounds what Awaited reads.
const maxHeadBytes = 1 << 10

// Awaited looks at a request that has arrived in part. If only a few short arguments come before one that is
// incomplete, it returns the command's name, and how long the request is up to the end of that argument. Otherwise size is zero.
func Awaited(in []byte) (name []byte, size int) {
	head := in[:min(len(in), maxHeadBytes)]
	if len(head) == 0 || head[0] != '*' {
		return nil, 0
	}
	count, at := lengthLine(head, 0)
	for i := int64(0); at > 0 && at < len(head) && i < count && head[at] == '$'; i++ {
		length, start := lengthLine(head, at)
		if start == 0 || length < 0 || length > math.MaxInt32 {
			break
		}
		at = start + int(length) + 2
		if i > 0 && at > len(in) {
			return name, at
		}
		if i == 0 && at <= len(head) {
			name = head[start : at-2]
		} else if i == 0 {
			break
		}
	}
	return nil, 0
}
