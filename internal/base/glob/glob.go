// Package glob matches the patterns of KEYS, SCAN, PSUBSCRIBE and ACL rules.
//
// A star stands for any run of bytes, a question mark for one byte, and
// [abc], [^abc] or [a-c] for one byte of a class. A backslash makes the next
// byte literal. Every pattern is valid, and the odd ones behave as on Redis.
//
// Matching does not allocate or recurse, and takes at most
// len(pattern) * len(text) steps.
package glob

// maxStars is how many runs of stars Redis looks past before it gives up.
const maxStars = 1000

// Match reports whether the whole of text matches pattern.
//
// As on Redis, empty text matches only the empty pattern. Commands for which
// "*" means everything, such as KEYS, test for that pattern themselves.
func Match(pattern, text []byte) bool { return match(pattern, text, false) }

// MatchFold is like Match, but ignores the case of ASCII letters.
func MatchFold(pattern, text []byte) bool { return match(pattern, text, true) }

// Prefix returns the plain start of a pattern, which every text that it matches starts with too.
func Prefix(pattern []byte) []byte {
	n := 0
	for n < len(pattern) && isPlain(pattern[n]) {
		n++
	}
	return pattern[:n]
}

// match only ever retries the latest star: whatever an earlier one could
// swallow in addition, the latest can swallow instead.
func match(pattern, text []byte, fold bool) bool {
	if len(text) == 0 {
		return len(pattern) == 0
	}
	p, t, stars := 0, 0, 0
	retryP, retryT := 0, 0
	for t < len(text) {
		if p < len(pattern) {
			if c := pattern[p]; !fold && isPlain(c) {
				// Most of a pattern is plain text, which is spared the call below.
				if c == text[t] {
					p, t = p+1, t+1
					continue
				} else if stars == 0 {
					return false
				}
			}
			if pattern[p] == '*' {
				if p = skipStars(pattern, p); p == len(pattern) {
					return true
				}
				if stars++; stars > maxStars {
					return false
				}
				retryP, retryT = p, t
			}
			if width, ok := matchByte(pattern[p:], text[t], fold); ok {
				p, t = p+width, t+1
				continue
			}
		}
		if stars == 0 {
			return false
		}
		retryT++
		if c := pattern[retryP]; !fold && isPlain(c) {
			for retryT < len(text) && text[retryT] != c {
				retryT++
			}
		}
		p, t = retryP, retryT
	}
	return skipStars(pattern, p) == len(pattern)
}

func isPlain(c byte) bool { return c != '*' && c != '?' && c != '[' && c != '\\' }

func skipStars(pattern []byte, p int) int {
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p
}

// matchByte compares c with the first element of pattern, and returns that
// element's length.
func matchByte(pattern []byte, c byte, fold bool) (width int, ok bool) {
	switch {
	case pattern[0] == '?':
		return 1, true
	case pattern[0] == '[':
		return matchClass(pattern, c, fold)
	case pattern[0] == '\\' && len(pattern) > 1:
		return 2, lower(pattern[1], fold) == lower(c, fold)
	}
	return 1, lower(pattern[0], fold) == lower(c, fold)
}

// matchClass is matchByte for a class. One left open runs to the pattern's end.
func matchClass(pattern []byte, c byte, fold bool) (width int, ok bool) {
	p := 1
	negated := p < len(pattern) && pattern[p] == '^'
	if negated {
		p++
	}
	for p < len(pattern) {
		switch rest := pattern[p:]; {
		case rest[0] == '\\' && len(rest) > 1:
			ok = ok || rest[1] == c
			p += 2
		case rest[0] == ']':
			return p + 1, ok != negated
		case len(rest) > 2 && rest[1] == '-':
			ok = ok || inRange(rest[0], rest[2], c, fold)
			p += 3
		default:
			ok = ok || lower(rest[0], fold) == lower(c, fold)
			p++
		}
	}
	return p, ok != negated
}

// inRange orders bytes as signed numbers, as Redis does on x86.
func inRange(from, to, c byte, fold bool) bool {
	if int8(from) > int8(to) {
		from, to = to, from
	}
	n := int8(lower(c, fold))
	return int8(lower(from, fold)) <= n && n <= int8(lower(to, fold))
}

func lower(c byte, fold bool) byte {
	if fold && 'A' <= c && c <= 'Z' {
		return c + ('a' - 'A')
	}
	return c
}
