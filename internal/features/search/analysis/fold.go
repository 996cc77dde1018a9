package analysis

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Fold returns a text in lower case. It allocates nothing for lower-case ASCII.
func Fold(text string) string {
	for i := range len(text) {
		if c := text[i]; c >= utf8.RuneSelf || classes[c] == upper {
			return mem.String(AppendFolded(make([]byte, 0, len(text)), mem.StringBytes(text)))
		}
	}
	return text
}

// AppendFolded appends a text in lower case. Bytes that are not UTF-8 stay as they are.
func AppendFolded(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case size == 1:
			dst = append(dst, lowerASCII(text[0]))
		case r == 'İ': // the only letter that becomes two
			dst = append(dst, "i\u0307"...)
		default:
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
		text = text[size:]
	}
	return dst
}

var caseFolder = cases.Fold()

// SortKey returns what a SORTABLE text sorts and groups by. That is Unicode's case folding, in which ß is ss.
func SortKey(text string) string {
	if isASCII(mem.StringBytes(text)) {
		return Fold(text)
	}
	return caseFolder.String(text)
}

// AppendSortKey appends the SortKey of a text.
func AppendSortKey(dst, text []byte) []byte {
	if isASCII(text) {
		return appendLowerASCII(dst, text)
	}
	return append(dst, caseFolder.Bytes(text)...)
}

// SortsAsItIs reports whether a text in lower case is its own SortKey.
func SortsAsItIs(lower []byte) bool {
	if isASCII(lower) {
		return true
	}
	same, _ := caseFolder.Span(lower, true)
	return same == len(lower)
}

func isASCII(text []byte) bool {
	for _, c := range text {
		if c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func appendLowerASCII(dst, text []byte) []byte {
	for _, c := range text {
		dst = append(dst, lowerASCII(c))
	}
	return dst
}

func lowerASCII(c byte) byte {
	if c-'A' < 26 {
		c += 'a' - 'A'
	}
	return c
}
