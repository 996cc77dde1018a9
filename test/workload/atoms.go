package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// A source holds the chance and the habits of one episode.
type source struct {
	*rand.Rand
	families   []*family
	exact      bool // whether commands are free of mistakes
	serial     int  // the last that was handed out
	scale      int  // how many different members there are
	memberKind func(i int) string
	longest    int  // bytes in the longest value
	mixesTypes bool // whether keys are often given to the wrong family
	usedKeys   []string
	sharedKeys []string // the used keys that any family may touch
	lifetimes  int      // how many have been handed out
	streamBase int      // the time part of the first stream id
	streamTime int      // and how far past it the ids have come
}

func newSource(r *rand.Rand) *source {
	s := &source{Rand: r, sharedKeys: []string{"k"}, usedKeys: []string{"k"}}
	s.scale = oneOf(s, 4, 4, 8, 8, 8, 8, 16, 16, 16, 40, 40, 40, 200, 200, 700)
	s.longest = oneOf(s, 40, 40, 40, 40, 300, 300, 300, 9000)
	s.memberKind = oneOf(s, memberKinds...)
	s.mixesTypes = s.oneIn(3)
	s.streamBase = oneOf(s, 0, farFutureMillis)
	if s.oneIn(60) {
		s.scale, s.longest = 6000, 40
	} else if s.scale <= 16 && s.oneIn(15) {
		s.longest = 70000
	}
	return s
}

func oneOf[T any](s *source, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *source) oneIn(n int) bool { return s.IntN(n) == 0 }

func (s *source) few() int { return oneOf(s, 1, 1, 1, 2, 2, 3, 5) }

// A role says what may replace an argument when its command is spoiled.
type role int

const (
	rolePlain    role = iota // anything
	roleDelicate             // only what is not a number: others could wait, expire or fill memory
	roleFixed                // nothing
)

// An atom is a kind of argument.
type atom struct {
	role role
	pick picker
}

type picker = func(*source) string

func plain(p picker) atom    { return atom{rolePlain, p} }
func delicate(p picker) atom { return atom{roleDelicate, p} }
func fixed(p picker) atom    { return atom{roleFixed, p} }

var atoms = map[string]atom{}

// define adds atoms, which all families share.
func define(more map[string]atom) {
	for name, a := range more {
		if _, taken := atoms[name]; taken {
			panic("workload: two atoms named " + name)
		}
		atoms[name] = a
	}
}

func init() {
	define(map[string]atom{
		"anykey":  {roleFixed, anyKey},
		"usedkey": {roleFixed, func(s *source) string { return oneOf(s, s.usedKeys...) }},
		"word":    plain(word),
		"member":  plain(member),
		"value":   plain(value),
		"int":     plain(integer),
		"float":   plain(float),
		"small":   plain(between(0, 5)),
		"index":   plain(index),
		"count":   plain(count),
		"pattern": plain(among("*", "*", "m*", "*1*", "?", "??", "*[0-3]", "[^m]*", "m[9-2]", `\m*`, "[", `*\`, "[]", "", "m1", "*:*")),

		"byteposition": delicate(func(s *source) string { return between(0, oneOf(s, 8, s.longest))(s) }),
		"bitposition":  delicate(func(s *source) string { return between(0, oneOf(s, 20, 200, 8*s.longest))(s) }),

		// For samples: 1, 2, 3 and so on; m1, m2, m3 and so on; and 100 bytes.
		"serial":       plain(serial),
		"serialmember": plain(func(s *source) string { return "m" + serial(s) }),
		"filler":       plain(func(s *source) string { return fmt.Sprintf("%0100x", s.Uint64()) }),

		"samplesize": delicate(among("0", "1", "2", "5", "100", "100000", "-1", "-3", "-200", "-9223372036854775808", "1.5")),
		"scancount":  delicate(among("3", "10", "50", "1000", "1000", "100000", "0", "-1")),
		"badcursor":  delicate(among("x", "1.5", "18446744073709551616")),
		"timeout":    delicate(among("0", "1", "0.5", "1e2", "100")),
		"badtimeout": delicate(among("-1", "x", "", "nan", "inf", "1e100", "-0.5", "9223372036854775807")),

		"hours":        delicate(lifetime(1000)),
		"seconds":      delicate(rarely(8, badLifetime, lifetime(1))),
		"millis":       delicate(rarely(8, badLifetime, lifetime(1000))),
		"epochseconds": delicate(rarely(8, badDeadline, between(farFutureMillis/1000, farFutureMillis/1000+3))),
		"epochmillis":  delicate(rarely(8, badDeadline, between(farFutureMillis, farFutureMillis+3000))),
	})
}

// expiry is the options that give a key or field its time.
const expiry = "EX seconds|PX millis|EXAT epochseconds|PXAT epochmillis"

// limit is the option that picks a part of a range.
const limit = "[LIMIT (small|small|index) count]"

// farFutureMillis is in the year 2128. Times from then on were given as such, and owe nothing to the clock.
const farFutureMillis = 5_000_000_000_000

var (
	badLifetime = among("0", "-1", "-100000", "9223372036854775807", "-9223372036854775808", "9223372036854775808", "1e5", "100000.5", "")
	badDeadline = among("0", "1", "-1", "1000", "9223372036854775807", "-9223372036854775808", "281474976710656", "5e12", "")

	junk      = among("junk", "junk", "", " ", "x y", "\xff\xfe", "two\r\nlines", "%s%n")
	oddNumber = among("0", "-0", "+1", "-1", "007", "1.0", "1.5", ".5", "5.", "1e3", "1E-2", "0x10", " 1", "1 ", "1_0", "-", "",
		"inf", "-inf", "+inf", "Infinity", "nan", "1e308", "-1e308", "1e400", "1e-400", "5e-324",
		"2147483647", "2147483648", "-2147483649", "4294967296", "9007199254740993", "4611686018427387904",
		"9223372036854775807", "9223372036854775808", "-9223372036854775807", "-9223372036854775808",
		"-9223372036854775809", "18446744073709551615", "18446744073709551616")
	word = among("a", "b", "c", "hello", "world", "", "0", "1", "10", "-5", "3.25", "007", "nul\x00byte", "\xff\x80\r\n", "héllo", "two words")
)

func among(choices ...string) picker {
	return func(s *source) string { return oneOf(s, choices...) }
}

func between(low, high int) picker {
	return func(s *source) string { return strconv.Itoa(low + s.IntN(high-low+1)) }
}

func serial(s *source) string {
	s.serial++
	return strconv.Itoa(s.serial)
}

// rarely picks from rare one time in n.
func rarely(n int, rare, usual picker) picker {
	return func(s *source) string {
		if s.oneIn(n) {
			return rare(s)
		}
		return usual(s)
	}
}

// lifetime picks times that are hours apart and do not repeat, so the clock never decides which is later.
func lifetime(perSecond int) picker {
	return func(s *source) string {
		s.lifetimes++
		return strconv.Itoa((1 + s.lifetimes*6007%9973) * 10000 * perSecond)
	}
}

// keys returns an atom for a family's keys, which strays to other families' now and then.
func keys(names ...string) atom {
	return atom{roleFixed, func(s *source) string {
		if s.mixesTypes && s.oneIn(20) {
			return anyKey(s)
		}
		key := privateKeys(names...).pick(s)
		if !slices.Contains(s.sharedKeys, key) {
			s.sharedKeys = append(s.sharedKeys, key)
		}
		return key
	}}
}

// privateKeys returns an atom for keys that other forms only delete, or set to a short string.
func privateKeys(names ...string) atom {
	return atom{roleFixed, func(s *source) string {
		key := names[min(s.IntN(len(names)), s.IntN(len(names)))]
		if !slices.Contains(s.usedKeys, key) {
			s.usedKeys = append(s.usedKeys, key)
		}
		return key
	}}
}

func anyKey(s *source) string { return oneOf(s, s.sharedKeys...) }

// memberKinds name the ith member in ways that lead to different encodings.
var memberKinds = []func(i int) string{
	textMember,
	textMember,
	strconv.Itoa,
	func(i int) string { return strconv.Itoa(i*37 - 100) },
	func(i int) string { return strconv.Itoa(1<<32 - 50 + i) },
	func(i int) string { return strconv.FormatInt(int64(uint64(i)*0x9e3779b97f4a7c15), 10) },
	func(i int) string { return strings.Repeat("-", i*i%90) + textMember(i) },
	func(i int) string { return []string{"", "0", "m"}[i%3] + strconv.Itoa(i/3) },
}

func textMember(i int) string { return "m" + strconv.Itoa(i) }

func member(s *source) string {
	if s.oneIn(10 * s.scale) {
		return value(s)
	}
	return s.memberKind(s.IntN(s.scale))
}

func value(s *source) string {
	switch s.IntN(12) {
	case 0:
		return oddNumber(s)
	case 1, 2:
		return integer(s)
	case 3:
		// Few different long strings, so that they are met again.
		return strings.Repeat(oneOf(s, "x", "\xaa", "\xff"), s.longest/oneOf(s, 1, 2, 5, 40))
	case 4, 5:
		return s.memberKind(s.IntN(s.scale))
	}
	return word(s)
}

var integer = rarely(10, oddNumber, rarely(4, between(-1<<33, 1<<33), between(-10, 130)))

func float(s *source) string {
	switch s.IntN(12) {
	case 0:
		return oddNumber(s)
	case 1:
		return strconv.FormatFloat(s.NormFloat64()*oneOf(s, 1e-7, 1, 1e6, 1e17, 1e25), 'g', -1, 64)
	case 2, 3:
		return strconv.FormatFloat(float64(s.IntN(200)-100)/10, 'f', -1, 64)
	}
	return strconv.Itoa(s.IntN(s.scale) - 2)
}

func index(s *source) string {
	if s.oneIn(3) {
		return oneOf(s, "0", "-1")
	}
	reach := oneOf(s, 3, s.scale, s.scale+5)
	return between(-reach, reach)(s)
}

func count(s *source) string {
	if s.oneIn(5) {
		return between(-1, s.scale)(s)
	}
	return between(1, 4)(s)
}
