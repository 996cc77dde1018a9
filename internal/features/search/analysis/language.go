package analysis

import (
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
)

// A Language chooses the stemmer. The values are those in Redis's dumps.
type Language uint8

// English is the default. Redis splits Chinese into words by a dictionary, and does not stem it.
const (
	English Language = 0
	Chinese Language = 4
)

var languages = [...]struct {
	name string
	stem func(*snowballstem.Env) bool
}{
	{"english", english.Stem},
	{"arabic", arabic.Stem},
	{"basque", nil},
	{"catalan", nil},
	{"chinese", nil},
	{"danish", danish.Stem},
	{"dutch", dutch.Stem},
	{"finnish", finnish.Stem},
	{"french", french.Stem},
	{"german", german.Stem},
	{"greek", nil},
	{"hindi", nil},
	{"hungarian", hungarian.Stem},
	{"italian", italian.Stem},
	{"indonesian", nil},
	{"irish", irish.Stem},
	{"lithuanian", nil},
	{"nepali", nil},
	{"norwegian", norwegian.Stem},
	{"portuguese", portuguese.Stem},
	{"romanian", romanian.Stem},
	{"russian", stemRussian},
	{"spanish", spanish.Stem},
	{"swedish", swedish.Stem},
	{"tamil", tamil.Stem},
	{"turkish", turkish.Stem},
	{"armenian", nil},
	{"serbian", nil},
	{"yiddish", nil},
	{"tagalog", nil},
}

// stemRussian reads ё as е, as later versions of Snowball do.
func stemRussian(env *snowballstem.Env) bool {
	env.SetCurrent(strings.ReplaceAll(env.Current(), "ё", "е"))
	return russian.Stem(env)
}

// FindLanguage returns the language of a name in any letter case.
func FindLanguage(name string) (Language, bool) {
	for l := range languages {
		if strings.EqualFold(languages[l].name, name) {
			return Language(l), true
		}
	}
	return English, false
}

func (l Language) String() string { return languages[l].name }

// Valid reports whether a number stands for a language.
func (l Language) Valid() bool { return int(l) < len(languages) }

// HasStemmer reports whether words of the language have stems here.
func (l Language) HasStemmer() bool { return languages[l].stem != nil }
