package engine

import (
	"encoding/binary"
	"slices"
)

// A Fieldset is a list of field names that a client has prepared, so that it need send only values.
type Fieldset struct {
	Fields [][]byte
	// encoded has the set's name and the fields, each after its length. The fields point into it.
	encoded []byte
}

// TextBytes is a little more than the length of all fields.
func (f *Fieldset) TextBytes() int { return len(f.encoded) }

func (f *Fieldset) heldBytes() int64 { return int64(len(f.encoded) + len(f.Fields)*parsedArgBytes) }

// fieldsets are those of a session. They are the engine's as they must travel with the commands that a follower forwards.
type fieldsets struct {
	byName  map[string]*Fieldset
	version int
}

// Fieldset returns the session's fieldset of a name, or nil.
func (s *Session) Fieldset(name []byte) *Fieldset { return s.fieldsets.byName[string(name)] }

// PrepareFieldset copies a name and the fields that follow it, and replaces any fieldset of that name.
func (s *Session) PrepareFieldset(words [][]byte) {
	size := 0
	for _, word := range words {
		size += 4 + len(word)
	}
	f := &Fieldset{Fields: make([][]byte, 0, len(words)), encoded: make([]byte, 0, size)}
	for _, word := range words {
		f.encoded = append(binary.LittleEndian.AppendUint32(f.encoded, uint32(len(word))), word...)
		f.Fields = append(f.Fields, slices.Clip(f.encoded[len(f.encoded)-len(word):]))
	}
	f.Fields = f.Fields[1:]
	s.DiscardFieldset(words[0])
	if s.fieldsets.byName == nil {
		s.fieldsets.byName = map[string]*Fieldset{}
	}
	s.fieldsets.byName[string(words[0])] = f
	s.fieldsets.version++
	s.nameBytes.Add(f.heldBytes())
}

// DiscardFieldset reports whether there was one.
func (s *Session) DiscardFieldset(name []byte) bool {
	f := s.Fieldset(name)
	if f != nil {
		delete(s.fieldsets.byName, string(name))
		s.fieldsets.version++
		s.nameBytes.Add(-f.heldBytes())
	}
	return f != nil
}

// DiscardFieldsets returns how many there were.
func (s *Session) DiscardFieldsets() int {
	n := len(s.fieldsets.byName)
	for name := range s.fieldsets.byName {
		s.DiscardFieldset([]byte(name))
	}
	s.fieldsets.byName = nil
	return n
}

// FieldsetsVersion changes whenever the fieldsets do.
func (s *Session) FieldsetsVersion() int { return s.fieldsets.version }

// AppendFieldsets appends all of them, for AdoptFieldsets.
func (s *Session) AppendFieldsets(dst []byte) []byte {
	for _, f := range s.fieldsets.byName {
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(1+len(f.Fields))), f.encoded...)
	}
	return dst
}

// AdoptFieldsets replaces the fieldsets by those of another session. It stops where the text is not as AppendFieldsets writes it.
func (s *Session) AdoptFieldsets(text []byte) {
	s.DiscardFieldsets()
	number := func() (n int) {
		if len(text) < 4 {
			return -1
		}
		n, text = int(binary.LittleEndian.Uint32(text)), text[4:]
		return n
	}
	for count := number(); count > 0; count = number() {
		var words [][]byte
		for range count {
			size := number()
			if size < 0 || size > len(text) {
				return
			}
			words, text = append(words, text[:size]), text[size:]
		}
		s.PrepareFieldset(words)
	}
}
