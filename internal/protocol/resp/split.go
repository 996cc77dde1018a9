package resp

import (
	"encoding/hex"
	"strings"
)

// SplitArgs splits a line into words, as inline requests, redis-cli and
// redis.conf do. Double quotes take the escapes \n, \r, \t, \b, \a and \xHH;
// single quotes take only \'. It reports false if a quote is left open or is
// not followed by a space. The words do not point into line.
func SplitArgs(line []byte) (words [][]byte, ok bool) {
	text := make([]byte, 0, len(line))
	for {
		for len(line) > 0 && isSpace(line[0]) {
			line = line[1:]
		}
		if len(line) == 0 || line[0] == 0 {
			return words, true
		}
		start := len(text)
		for len(line) > 0 && strings.IndexByte(" \t\r\n\x00\"'", line[0]) < 0 {
			text, line = append(text, line[0]), line[1:]
		}
		if len(line) > 0 && (line[0] == '"' || line[0] == '\'') {
			if text, line, ok = unquote(text, line[1:], line[0]); !ok {
				return nil, false
			}
		}
		words = append(words, text[start:len(text):len(text)])
	}
}

// unquote appends the text up to the closing quote, and returns what follows that.
func unquote(dst, line []byte, quote byte) (text, rest []byte, ok bool) {
	for len(line) > 0 && line[0] != 0 {
		c, size := line[0], 1
		switch {
		case c == quote:
			return dst, line[1:], len(line) == 1 || line[1] == 0 || isSpace(line[1])
		case c != '\\' || len(line) == 1:
		case quote == '"':
			c, size = unescape(line)
		case line[1] == '\'':
			c, size = '\'', 2
		}
		dst, line = append(dst, c), line[size:]
	}
	return nil, nil, false
}

func unescape(escape []byte) (c byte, size int) {
	if len(escape) >= 4 && escape[1] == 'x' {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], escape[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", escape[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return escape[1], 2
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }
