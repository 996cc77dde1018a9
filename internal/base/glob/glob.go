// Package glob matches the patterns of KEYS, SCAN, PSUBSCRIBE and ACL rules.
//
// A star stands for any run of bytes, a question mark for one byte, and
// [abc], [^abc] or [a-c] for one byte of a class. A backslash makes the next
// byte literal. Every pattern is valid, and the odd ones behave as on Redis.
//
// Matching does not allocate. Its time is linear in the pattern and the text, unless more than
// 64 elements between two stars are not plain text: then the text is read once for each 64.
package glob

// maxStars is how many runs of stars Redis looks past before it gives up.
const maxStars = 1000

// About what a search costs to begin and for each byte of text, in bytes of a pattern that are compared.
const searchSteps, stepsPerByte = 1024, 4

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
// swallow in addition, the latest can swallow instead. When retries
// have cost more than a search would, it leaves the rest to that.
func match(pattern, text []byte, fold bool) bool {
	if len(text) == 0 {
		return len(pattern) == 0
	}
	p, t, stars := 0, 0, 0
	retryP, retryT := 0, 0
	credit := searchSteps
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
			width, ok := matchByte(pattern[p:], text[t], fold)
			if p += width; ok {
				t++
				continue
			}
		}
		if stars == 0 {
			return false
		}
		retryT++
		if credit += stepsPerByte - (p - retryP); credit < 0 {
			return search(pattern[retryP:], text[retryT:], stars, fold)
		}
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
	p, negated := classStart(pattern)
	for p < len(pattern) {
		rest := pattern[p:]
		if rest[0] == ']' {
			return p + 1, ok != negated
		}
		n := itemWidth(rest)
		if p += n; n == 2 {
			ok = ok || rest[1] == c
		} else {
			ok = ok || inRange(rest[0], rest[n-1], c, fold)
		}
	}
	return p, ok != negated
}

// classStart returns where the items of a class begin.
func classStart(pattern []byte) (p int, negated bool) {
	if len(pattern) > 1 && pattern[1] == '^' {
		return 2, true
	}
	return 1, false
}

// itemWidth is 1 for a byte of a class, 2 for an escaped one and 3 for a range.
func itemWidth(items []byte) int {
	switch {
	case items[0] == '\\' && len(items) > 1:
		return 2
	case len(items) > 2 && items[1] == '-':
		return 3
	}
	return 1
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
