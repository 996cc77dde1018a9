// Package number reads and writes numbers as text exactly as Redis does: integers, scores, and the
// 80-bit floats of INCRBYFLOAT, which it computes in software. It also converts to and from 16-bit floats.
package number
