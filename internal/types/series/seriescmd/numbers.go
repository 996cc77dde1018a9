package seriescmd

import (
	"bytes"
	"math"
	"strconv"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// maxValueBytes is more than any value takes in a reply.
const maxValueBytes = 40

// parseValue takes a number as JSON writes it, or NaN.
func parseValue(text []byte) (_ float64, ok bool) {
	if !isJSONNumber(text) {
		return math.NaN(), engine.Is(text, "nan") || engine.Is(text, "-nan") || engine.Is(text, "+nan")
	}
	f, ok := number.ParseBound(text)
	return f, ok && !math.IsInf(f, 0)
}

func isJSONNumber(text []byte) bool {
	i := 0
	skip := func(a, b byte) bool {
		found := i < len(text) && (text[i] == a || text[i] == b)
		if found {
			i++
		}
		return found
	}
	digits := func() bool {
		start := i
		for i < len(text) && text[i]-'0' <= 9 {
			i++
		}
		return i > start
	}
	skip('-', '-')
	if !skip('0', '0') && !digits() || skip('.', '.') && !digits() {
		return false
	}
	if skip('e', 'E') {
		skip('+', '-')
		return digits() && i == len(text)
	}
	return i == len(text)
}

func parseTime(text []byte) (_ int64, ok bool) {
	t, ok := number.ParseInt(text)
	return t, ok && t >= 0
}

// appendValue writes the shortest digits that give a value back, as Redis's module does in RESP2:
// plainly from 1 up to 2^52, and otherwise with an exponent, as in 2.5E-1.
func appendValue(dst []byte, v float64) []byte {
	if math.IsNaN(v) {
		return append(dst, "NaN"...)
	} else if math.Signbit(v) {
		dst, v = append(dst, '-'), -v
	}
	switch {
	case math.IsInf(v, 0):
		return append(dst, "Infinity"...)
	case v < 1e15 && v == math.Trunc(v), v >= 1 && v < 1e8 && float64(int64(v*1000+0.5))/1000 == v:
		return number.AppendFloat(dst, v)
	case v >= 1 && v < 1<<52:
		return strconv.AppendFloat(dst, v, 'f', -1, 64)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, v, 'E', -1, 64)
	mark := bytes.LastIndexByte(dst, 'E')
	exponent, _ := strconv.Atoi(mem.String(dst[mark+1:]))
	if mark-start == len("1.")+exponent && exponent > 0 { // It would save no zeros.
		return append(dst[:start+1], dst[start+2:mark]...)
	}
	return number.AppendInt(dst[:mark+1], int64(exponent))
}

func replyValue(w *resp.Writer, v float64) {
	if w.RESP3 {
		w.Float(v)
	} else if w.Grow(maxValueBytes) {
		var digits [maxValueBytes]byte
		w.Status(mem.String(appendValue(digits[:0], v)))
	}
}

func replyRow(w *resp.Writer, time int64, values ...float64) {
	w.Array(1 + len(values))
	w.Int64(time)
	for _, v := range values {
		replyValue(w, v)
	}
}
