// Package bulk copies bytes that may be hundreds of megabytes.
//
// Go cannot interrupt a copy, and its collector stops every goroutine until all can be interrupted.
// So one long copy holds up the whole process, and a group's heartbeats with it. These go in steps.
package bulk

const stepBytes = 1 << 20

// Copy is copy into a dst that is long enough, and does not overlap src.
func Copy[T string | []byte](dst []byte, src T) {
	if len(src) > stepBytes {
		copyInSteps(dst, src)
	} else {
		copy(dst, src)
	}
}

// copyInSteps calls itself, as Go lets other goroutines in at the start of a function that makes calls.
func copyInSteps[T string | []byte](dst []byte, src T) {
	if len(src) <= stepBytes {
		copy(dst, src)
		return
	}
	half := len(src) / 2
	copyInSteps(dst, src[:half])
	copyInSteps(dst[half:], src[half:])
}

// Append is append.
func Append(dst, src []byte) []byte {
	if len(dst)+len(src) > stepBytes {
		return appendInSteps(dst, src)
	}
	return append(dst, src...)
}

func appendInSteps(dst, src []byte) []byte {
	if size := len(dst) + len(src); size > cap(dst) {
		dst = Clone(dst, size+size/4)
	}
	Copy(dst[len(dst):cap(dst)], src)
	return dst[:len(dst)+len(src)]
}

// Clone returns a copy that has the given capacity.
func Clone(src []byte, capacity int) []byte {
	dst := make([]byte, len(src), capacity)
	Copy(dst, src)
	return dst
}
