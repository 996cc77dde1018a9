package resp

import (
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
)

// OK writes the status OK.
func (w *Writer) OK() {
	if w.Capture {
		w.captureText('+', "OK")
		return
	}
	w.Buf = append(w.Buf, "+OK\r\n"...)
}

// Status writes a simple string.
func (w *Writer) Status(text string) { w.line('+', text) }

// Error writes an error whose text starts with its code, as in "ERR syntax error".
func (w *Writer) Error(text string) { w.line('-', text) }

// line turns line breaks into spaces, so that quoted user text cannot forge a reply.
func (w *Writer) line(kind byte, text string) {
	start := len(w.Buf)
	if w.Capture {
		w.captureText(kind, text)
	} else {
		w.Buf = append(append(append(w.Buf, kind), text...), "\r\n"...)
		start++
	}
	for i := range len(text) {
		if text[i] == '\r' || text[i] == '\n' {
			w.Buf[start+i] = ' '
		}
	}
}

// Int writes an integer.
func (w *Writer) Int(n int) { w.Int64(int64(n)) }

// Int64 writes an integer.
func (w *Writer) Int64(n int64) {
	const room = len(":12345678\r\n")
	switch start := len(w.Buf); {
	case w.Capture:
		w.capture(Token{Kind: ':', Int: n})
	case !w.fitsShort():
	case uint64(n) < 10:
		w.Buf = append(w.Buf, ':', '0'+byte(n), '\r', '\n')
	case uint64(n) < number.WordLimit:
		text, size := number.Word(uint64(n))
		out := (*[room]byte)(w.Buf[start : start+room : start+room])
		binary.LittleEndian.PutUint64(out[1:], text)
		out[0], out[1+size], out[2+size] = ':', '\r', '\n'
		w.Buf = w.Buf[:start+size+3]
	default:
		w.Buf = append(number.AppendInt(append(w.Buf, ':'), n), '\r', '\n')
	}
}

// Flag writes the integer 1 or 0, in both protocols.
func (w *Writer) Flag(set bool) { w.Int(oneIf(set)) }

// Bool writes a boolean, which in RESP2 is the integer 1 or 0.
func (w *Writer) Bool(b bool) {
	switch {
	case !w.RESP3:
		w.Flag(b)
	case w.Capture:
		w.capture(Token{Kind: '#', Int: int64(oneIf(b))})
	case w.fitsShort():
		w.Buf = append(w.Buf, '#', "ft"[oneIf(b)], '\r', '\n')
	}
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Bulk writes a binary string.
func (w *Writer) Bulk(text []byte) {
	const room = len(shortBulkHeaders) + BulkFraming
	switch start, n := len(w.Buf), len(text); {
	case n < len(shortBulkHeaders) && cap(w.Buf)-start >= room && !w.Capture && !w.Overflowed:
		out := (*[room]byte)(w.Buf[start : start+room : start+room])
		at := len("$0\r\n") + oneIf(n >= 10)
		binary.LittleEndian.PutUint64(out[:], shortBulkHeaders[n])
		out[at+n], out[at+n+1] = '\r', '\n'
		w.Buf = w.Buf[:start+at+n+2]
		copy(out[at:][:n], text)
	default:
		w.String(mem.String(text))
	}
}

// FilledBulk writes a binary string of n bytes, which fill puts in place.
func (w *Writer) FilledBulk(n int, fill func(text []byte)) {
	if !w.Grow(n + BulkFraming) {
		return
	}
	if w.Capture {
		w.capture(Token{Kind: '$', start: len(w.Buf), end: len(w.Buf) + n})
	} else {
		w.Buf = AppendHeader(w.Buf, '$', n)
	}
	w.Buf = w.Buf[:len(w.Buf)+n]
	fill(w.Buf[len(w.Buf)-n:])
	if !w.Capture {
		w.Buf = append(w.Buf, '\r', '\n')
	}
}

// Bulks writes several binary strings. It copies a short one with a single
// fixed-size move, and so may read the spare capacity after it.
func (w *Writer) Bulks(texts [][]byte) {
	for len(texts) > 0 {
		if !w.Capture && !w.Overflowed {
			size, n := putShortBulks(w.Buf[len(w.Buf):cap(w.Buf)], texts)
			w.Buf, texts = w.Buf[:len(w.Buf)+size], texts[n:]
		}
		if len(texts) > 0 {
			w.Bulk(texts[0])
			texts = texts[1:]
		}
	}
}

// putShortBulks writes texts for as long as they are short and there is room. It returns the bytes and the texts that it has written.
func putShortBulks(room []byte, texts [][]byte) (size, count int) {
	const short, framing = 32, 7
	for i, text := range texts {
		n := len(text)
		if n > short || cap(text) < short || len(room)-size < short+framing {
			return size, i
		}
		out := (*[short + framing]byte)(room[size : size+short+framing : size+short+framing])
		at := len("$0\r\n") + oneIf(n >= 10)
		binary.LittleEndian.PutUint64(out[:], shortBulkHeaders[n])
		content := [short]byte(text[:short])
		*(*[short]byte)(out[at:]) = content
		binary.LittleEndian.PutUint16(out[at+n:], crlf)
		size += at + n + 2
	}
	return size, len(texts)
}

var shortBulkHeaders = func() (headers [100]uint64) {
	for n := range headers {
		var header [8]byte
		AppendHeader(header[:0], '$', n)
		headers[n] = binary.LittleEndian.Uint64(header[:])
	}
	return headers
}()

// String writes a binary string. Inlined into another package, its generic call would move callers' texts to the heap.
//
//go:noinline
func (w *Writer) String(text string) {
	switch {
	case !w.Grow(len(text) + BulkFraming):
	case w.Capture:
		w.captureText('$', text)
	default:
		w.Buf = AppendBulk(w.Buf, text)
	}
}

// BulkInt writes an integer as a binary string.
func (w *Writer) BulkInt(n int64) {
	if !w.fitsShort() {
		return
	}
	if w.Capture {
		var digits [number.MaxIntLen + 1]byte
		w.captureText('$', mem.String(number.AppendInt(digits[:0], n)))
		return
	}
	w.Buf = AppendBulkInt(w.Buf, n)
}

// Float writes a double, which in RESP2 is a binary string.
func (w *Writer) Float(f float64) {
	switch n, isInt := number.AsInt(f); {
	case !w.RESP3 && isInt:
		w.BulkInt(n)
	case w.Capture && w.RESP3:
		w.capture(Token{Kind: ',', Float: f})
	case w.Capture:
		var digits [shortValueBytes]byte
		w.Bulk(number.AppendFloat(digits[:0], f))
	case !w.fitsShort():
	case w.RESP3:
		w.Buf = append(number.AppendFloat(append(w.Buf, ','), f), '\r', '\n')
	default:
		w.Buf = appendBulkFloat(w.Buf, f)
	}
}

// appendBulkFloat prints the number in its place, expecting it to be short.
func appendBulkFloat(dst []byte, f float64) []byte {
	start := len(dst) + len("$0\r\n")
	dst = number.AppendFloat(append(dst, "$0\r\n"...), f)
	n := len(dst) - start
	dst[start-3] = '0' + byte(n%10)
	if n >= 10 {
		dst = append(dst, 0)
		copy(dst[start-2:], dst[start-3:])
		dst[start-3] = '0' + byte(n/10)
	}
	return append(dst, '\r', '\n')
}

// FloatText writes a double that is already formatted; f is its value.
func (w *Writer) FloatText(f float64, text []byte) {
	switch {
	case !w.RESP3:
		w.Bulk(text)
	case w.Capture:
		w.Float(f)
	case w.Grow(len(text) + BulkFraming):
		w.Buf = append(append(append(w.Buf, ','), text...), '\r', '\n')
	}
}

// BigNumber writes an integer of any size, which in RESP2 is a binary string.
func (w *Writer) BigNumber(digits string) {
	if !w.RESP3 {
		w.String(digits)
		return
	}
	w.line('(', digits)
}

// Verbatim writes text for people; format has three letters, such as "txt".
// A captured token holds the format, a colon and the text.
func (w *Writer) Verbatim(format, text string) {
	switch {
	case !w.RESP3:
		w.String(text)
	case w.Capture:
		w.captureText('=', format+":"+text)
	default:
		start := len(w.Buf)
		if w.String(format + ":" + text); len(w.Buf) > start {
			w.Buf[start] = '='
		}
	}
}

// Null writes the null that stands for a missing string.
func (w *Writer) Null() { w.null("$-1\r\n") }

// NullArray writes the null that stands for a missing array.
func (w *Writer) NullArray() { w.null("*-1\r\n") }

func (w *Writer) null(resp2 string) {
	switch {
	case w.Capture:
		w.capture(Token{Kind: '_'})
	case !w.fitsShort():
	case w.RESP3:
		w.Buf = append(w.Buf, "_\r\n"...)
	default:
		w.Buf = append(w.Buf, resp2...)
	}
}
