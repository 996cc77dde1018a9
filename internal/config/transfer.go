package config

import (
	"encoding/gob"
	"io"
)

// transfer is what one process of the program hands to another of the same build.
type transfer struct {
	Given          map[string]string
	File           string
	Users, Renames []Directive
	ForModules     []string
}

// Encode writes the settings for Decode.
func (s *Settings) Encode(w io.Writer) error {
	t := transfer{map[string]string{}, s.File, s.Users, s.Renames, s.forModules}
	for _, def := range table().all {
		if v := s.values[def.index]; v.explicit {
			t.Given[def.names[0]] = v.text
		}
	}
	return gob.NewEncoder(w).Encode(t)
}

// Decode reads what Encode has written.
func Decode(r io.Reader) (*Store, error) {
	st, err := Parse(nil)
	if err != nil {
		return nil, err
	}
	var t transfer
	if err := gob.NewDecoder(r).Decode(&t); err != nil {
		return nil, err
	}
	s := st.Load() // Nobody else has it yet.
	s.File, s.Users, s.Renames, s.forModules = t.File, t.Users, t.Renames, t.ForModules
	var pairs []string
	for name, text := range t.Given {
		pairs = append(pairs, name, text)
	}
	return st, st.Set(pairs...)
}
