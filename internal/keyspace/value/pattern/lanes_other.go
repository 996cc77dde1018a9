//go:build !amd64 || purego

package pattern

func equal(t *Table, code, name []byte) bool { return equalByWords(t, code, name) }

func spell(t *Table, text, code []byte) int { return spellByWords(t, text, code) }

func spellUUID(text *[uuidBytes]byte, digits *[uuidDigits / 2]byte, gap uint8) {
	spellUUIDByWords(text, digits, gap)
}
