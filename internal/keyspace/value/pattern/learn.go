package pattern

import (
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
)

// A learner finds the templates that many new names have. A sample of the names vote, each for its whole
// template and some for a random start of that. So a start wins only where what follows it varies too much.
type learner struct {
	mu         sync.Mutex
	known      map[string]*Pattern // by template, with the length of the name in a last byte
	candidates [512]candidate
	bytes      int // that it has from the Fund
}

// A candidate is a template, with its lead over the others of its place. It takes different names to build that up.
type candidate struct {
	template  uint32
	lastVoter uint16
	lead      uint8
}

const (
	votesToWin = 8
	// minGainBytes is what a Pattern must save over the best so far, beyond the byte of its number.
	minGainBytes = 2
)

// votingBits are those of a name's hash that are zero if it votes. They choose neither shard nor bucket.
// In builds that check for misuse every name votes, so that small tests meet codes too.
func votingBits() uint64 {
	if mem.Checked {
		return 0
	}
	return 63 << 8
}

// Learn is Code for a name that is about to be stored. The hash is its table.Hash.
func (t *Table) Learn(room *Room, name []byte, hash uint64) []byte {
	code, p := t.code(room, name)
	if hash&votingBits() != 0 || len(name) < MinBytes || len(name) > MaxBytes {
		return code
	}
	if p == nil {
		t.consider(name, hash, 0, len(name))
	} else if p.restBytes > minGainBytes {
		t.consider(name, hash, len(name)-int(p.restBytes), int(p.codeBytes))
	}
	return code
}

// consider has a name vote. So far it takes some bytes, and its first few are covered by a Pattern.
func (t *Table) consider(name []byte, hash uint64, covered, bytes int) {
	var room [MaxBytes + 1]byte
	template := appendTemplate(room[:0], name)
	t.vote(template, len(name), bytes, uint16(hash>>32))
	if hash>>16&1 == 0 {
		t.vote(startOf(template, name, covered, int(hash>>48)), len(name), bytes, uint16(hash>>32))
	}
}

// startOf cuts a template after one of the separators that follow an offset, or is empty if there is none.
func startOf(template, name []byte, from, random int) []byte {
	var room [MaxBytes]uint8
	cuts := room[:0]
	for i := from; i < len(template); i++ {
		if !isAlphanumeric(name[i]) {
			cuts = append(cuts, uint8(i+1))
		}
	}
	if len(cuts) == 0 {
		return nil
	}
	return template[:cuts[random%len(cuts)]]
}

// vote counts a template for a name of n bytes, if that would then take clearly fewer than it does. It overwrites the byte after the template.
func (t *Table) vote(template []byte, n, bytesNow int, voter uint16) {
	const numberBytes = 2
	l := &t.learner
	if bytes := codeBytes(template, n); bytes+minGainBytes >= bytesNow || numberBytes+bytes > MaxCodeBytes || !l.mu.TryLock() {
		return
	}
	defer l.mu.Unlock()
	key := append(template, byte(n))
	if !l.count(table.Hash(key), voter) {
		return
	}
	p := l.known[string(key)]
	if p == nil {
		if len(l.known) == maxPatterns {
			return
		}
		p = compile(template, n)
		if !t.pay(p, len(key)) {
			return
		}
		if l.known == nil {
			l.known = map[string]*Pattern{}
		}
		t.enroll(p, len(l.known))
		l.known[string(key)] = p
	}
	t.offer(p)
}

// count reports whether the template with a hash has now won.
func (l *learner) count(hash uint64, voter uint16) bool {
	switch c, template := l.placeOf(hash), uint32(hash>>32); {
	case c.lead == 0:
		*c = candidate{template, voter, 1}
	case c.template != template:
		c.lead--
	case c.lastVoter == voter:
	case c.lead+1 < votesToWin:
		c.lastVoter, c.lead = voter, c.lead+1
	default:
		c.lead = 0
		return true
	}
	return false
}

// placeOf picks one of a template's two places: its own, or else the weaker. With one, two common templates that shared it would cancel each other for ever.
func (l *learner) placeOf(hash uint64) *candidate {
	const places = uint64(len(l.candidates))
	a, b, template := &l.candidates[hash%places], &l.candidates[hash>>16%places], uint32(hash>>32)
	if a.template != template && (b.template == template || b.lead < a.lead) {
		return b
	}
	return a
}

// appendTemplate appends the template of a name, which ends before any byte that a template cannot have.
// The first id that has letters decides their case for all.
func appendTemplate(dst, name []byte) []byte {
	start, kind := len(dst), byte(decimal)
	for at := 0; at < len(name) && name[at] >= firstFixed; {
		end := at
		for end < len(name) && isAlphanumeric(name[end]) {
			end++
		}
		if end == at {
			dst, at = append(dst, name[at]), at+1
			continue
		}
		var digits int
		digits, kind = idIn(name[at:end], kind, end == len(name))
		dst, at = append(dst, name[at:end-digits]...), end
		for range digits {
			dst = append(dst, decimal)
		}
	}
	for i := start; i < len(dst); i++ {
		if dst[i] == decimal {
			dst[i] = kind
		}
	}
	return dst
}

// idIn returns how many characters at the end of a word look like an id, and the kind of the name's digits
// from then on. Those of "v2" and "sha256" do not, unless they end the name, nor do the letters of "db1".
func idIn(word []byte, kind byte, endsName bool) (digits int, _ byte) {
	const minHex, minJoinedDecimals, minJoinedHex = 4, 4, 12
	decimals, hex, hexKind := digitsAtEnd(word, 0), digitsAtEnd(word, 'a'), byte(lowerHex)
	if upper := digitsAtEnd(word, 'A'); kind == upperHex || kind == decimal && upper > hex {
		hex, hexKind = upper, upperHex
	}
	switch {
	case hex > decimals && (hex >= minJoinedHex || hex == len(word) && hex >= minHex && slices.ContainsFunc(word, isDecimal)):
		return hex, hexKind
	case decimals == len(word) || decimals >= minJoinedDecimals || endsName:
		return decimals, kind
	}
	return 0, kind
}

// digitsAtEnd counts the last characters that are decimal, or among the six from a letter on unless that is zero.
func digitsAtEnd(word []byte, letter byte) (n int) {
	for _, c := range slices.Backward(word) {
		if !isDecimal(c) && (letter == 0 || c-letter >= 6) {
			break
		}
		n++
	}
	return n
}

func isDecimal(c byte) bool      { return c-'0' < 10 }
func isAlphanumeric(c byte) bool { return isDecimal(c) || c|0x20-'a' < 26 }
