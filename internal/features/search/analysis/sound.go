package analysis

import (
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// MinSoundBytes is the default length from which a word of a PHONETIC field is indexed by its sound too.
const MinSoundBytes = 3

// AppendSound appends SoundMark and the primary Double Metaphone code of a word in lower case, or nothing if it has none.
func AppendSound(dst, word []byte) []byte {
	const codeBytes = 4
	s, start := spelling{word: mem.String(word)}, len(dst)+1
	s.slavic = strings.ContainsAny(s.word, "wk") || strings.Contains(s.word, "cz")
	if s.begins("gn kn pn wr ps") {
		s.at++
	}
	for dst = append(dst, SoundMark); s.at < len(word) && len(dst) < start+codeBytes; {
		sound, letters := s.next()
		dst = append(dst, sound...)
		s.at += letters
	}
	if len(dst) == start {
		return dst[:start-1]
	}
	return dst[:min(len(dst), start+codeBytes)]
}

// A spelling is a word and a place in it. Its tests take choices with spaces between them.
// In a choice, _ stands for a space, of which there are any number after the word, and . for a vowel.
type spelling struct {
	word   string
	at     int
	slavic bool // or Germanic
}

func (s *spelling) has(offset int, choices string) bool {
	for choice := range strings.SplitSeq(choices, " ") {
		i, from := 0, s.at+offset
		for from >= 0 && i < len(choice) && s.fits(from+i, choice[i]) {
			i++
		}
		if i == len(choice) {
			return true
		}
	}
	return false
}

func (s *spelling) fits(i int, want byte) bool {
	if i >= len(s.word) || s.word[i] == ' ' {
		return want == '_'
	}
	return s.word[i] == want || want == '.' && strings.IndexByte("aeiouy", s.word[i]) >= 0
}

func (s *spelling) begins(choices string) bool { return s.has(-s.at, choices) }
func (s *spelling) germanic() bool             { return s.begins("van_ von_ sch") }

// left counts the letters after the current one.
func (s *spelling) left() int { return len(s.word) - 1 - s.at }

// absorbing is a sound that takes the next letter too, if that is one of some.
func (s *spelling) absorbing(sound, choices string) (string, int) {
	if s.has(1, choices) {
		return sound, 2
	}
	return sound, 1
}

// next returns the sound at the current place, which may be none, and how many letters spell it.
func (s *spelling) next() (sound string, letters int) {
	const consonants, sounds = "bfknqv", "PFKNKF"
	first := s.at == 0
	if i := strings.IndexByte(consonants, s.word[s.at]); i >= 0 {
		return s.absorbing(sounds[i:i+1], consonants[i:i+1])
	}
	switch s.word[s.at] {
	case 'a', 'e', 'i', 'o', 'u', 'y':
		if first {
			return "A", 1
		}
	case 'c':
		return s.c()
	case 'd':
		switch {
		case s.has(1, "gi ge gy"):
			return "J", 3
		case s.has(1, "g"):
			return "TK", 2
		}
		return s.absorbing("T", "t d")
	case 'g':
		return s.g()
	case 'h':
		if (first || s.has(-1, ".")) && s.has(1, ".") {
			return "H", 2
		}
	case 'j':
		return s.j()
	case 'l':
		return s.absorbing("L", "l")
	case 'm':
		if s.has(-1, "umb") && (s.left() == 1 || s.has(2, "er")) {
			return "M", 2
		}
		return s.absorbing("M", "m")
	case 'p':
		if s.has(1, "h") {
			return "F", 2
		}
		return s.absorbing("P", "p b")
	case 'r':
		if s.left() > 0 || s.slavic || !s.has(-2, "ie") || s.has(-4, "me ma") {
			return s.absorbing("R", "r")
		}
	case 's':
		return s.s()
	case 't':
		return s.t()
	case 'w':
		switch {
		case s.has(1, "r"):
			return "R", 2
		case first && s.has(1, "icz itz"):
			return "ATS", 4
		case first && s.has(1, ". h"):
			return "A", 1
		case s.has(1, "icz itz") && !s.begins("sch"):
			return "TS", 4
		}
	case 'x':
		switch {
		case first:
			return "S", 1
		case s.left() > 0 || !s.has(-2, "au ou"):
			return s.absorbing("KS", "c x")
		}
	case 'z':
		if s.has(1, "h") {
			return "J", 2
		}
		return s.absorbing("S", "z")
	}
	return "", 1
}

func (s *spelling) c() (string, int) {
	switch {
	case s.at > 1 && !s.has(-2, ".") && s.has(-1, "ach") && (!s.has(2, "i e") || s.has(-2, "bacher macher")), s.has(1, "hia"):
		return "K", 2
	case s.has(1, "h"):
		greek := s.at == 0 && s.has(2, "arac aris or ym em") && !s.begins("chore")
		hard := s.has(2, "t s") || (s.at == 0 || s.has(-1, "a o u e")) && s.has(2, "l r n m b h f v w _")
		if greek || hard || s.germanic() || s.has(-2, "orches archit orchid") || s.at > 0 && (s.has(2, "ae") || s.begins("mc")) {
			return "K", 2
		}
		return "X", 2
	case s.has(1, "z") && !s.has(-2, "wicz"):
		return "S", 2
	case s.has(1, "cia"):
		return "X", 3
	case s.has(1, "c") && (s.at != 1 || !s.begins("m")):
		switch {
		case !s.has(2, "i e h") || s.has(2, "hu"):
			return "K", 2
		case s.at == 1 && s.begins("a") || s.has(-1, "uccee ucces"):
			return "KS", 3
		}
		return "X", 3
	case s.has(1, "i e y"):
		return "S", 2
	case s.has(1, "_c _q _g"):
		return "K", 3
	case s.has(1, "ce ci"):
		return "K", 1
	}
	return s.absorbing("K", "c k q g")
}

func (s *spelling) g() (string, int) {
	first := s.at == 0
	switch {
	case s.has(1, "h"):
		switch {
		case first && s.has(2, "i"):
			return "J", 2
		case !s.has(-1, "."):
			return "K", 2
		case s.has(-2, "b h d") || s.has(-3, "b h d") || s.has(-4, "b h") || s.has(-1, "i"):
			return "", 2
		case s.has(-1, "u") && s.has(-3, "c g l r t"):
			return "F", 2
		}
		return "K", 2
	case s.has(1, "n"):
		if s.slavic || s.has(2, "ey") || s.at == 1 && s.begins(".") {
			return "KN", 2
		}
		return "N", 2
	case s.has(1, "li") && !s.slavic:
		return "KL", 2
	case first && s.has(1, "y es ep eb el ey ib il in ie ei er"),
		s.has(1, "er y") && !s.begins("danger ranger manger") && !s.has(-1, "e i rgy ogy"):
		return "K", 2
	case s.has(1, "e i y") || s.has(-1, "aggi oggi"):
		if s.germanic() || s.has(1, "et") {
			return "K", 2
		}
		return "J", 2
	}
	return s.absorbing("K", "g")
}

func (s *spelling) j() (string, int) {
	switch {
	case s.begins("san_") || s.at == 0 && s.has(1, "ose_"):
		return "H", 1
	case s.at == 0 || s.left() == 0 || s.has(1, "ose") || !s.has(1, "l t k s n m b z") && !s.has(-1, "s k l"):
		return s.absorbing("J", "j")
	}
	return s.absorbing("", "j")
}

func (s *spelling) s() (string, int) {
	switch {
	case s.has(-1, "isl ysl"), s.left() == 0 && s.has(-2, "ai oi"):
		return "", 1
	case s.at == 0 && s.has(1, "ugar"):
		return "X", 1
	case s.has(1, "heim hoek holm holz"):
		return "S", 2
	case s.has(1, "h"):
		return "X", 2
	case s.has(1, "io ia ci ce cy"):
		return "S", 3
	case s.has(1, "ch") && !s.has(3, "oo uy ed em"):
		return "X", 3
	case s.has(1, "c"):
		return "SK", 3
	}
	return s.absorbing("S", "s z")
}

func (s *spelling) t() (string, int) {
	switch {
	case s.has(1, "ion ia ch"):
		return "X", 3
	case !s.has(1, "h th"):
		return s.absorbing("T", "t d")
	case s.has(2, "om am") || s.germanic():
		return "T", 2
	}
	return "0", 2
}
