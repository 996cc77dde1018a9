package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/redstartdb/redstart/internal/types"
)

// A Type is what a type's folder holds for tests.
type Type struct {
	Name     string
	Families []string
	Samples  []*Sample

	read, changes []form
}

// A Sample is a value of a type. Together, a type's samples have each of its layouts.
type Sample struct {
	Name  string
	forms []form
}

var typesByName = map[string]*Type{}

// TypeNamed returns the material for a type, by the name that TYPE gives it. It fails if any is missing.
func TypeNamed(name string) (*Type, error) {
	load()
	t := typesByName[name]
	if t == nil || len(t.Families) == 0 || len(t.Samples) == 0 || len(t.read) == 0 || len(t.changes) == 0 {
		return nil, fmt.Errorf("the type %q needs testdata/*.forms in its folder, with the headings type, family, sample and change", name)
	}
	return t, nil
}

// TypeFamilies returns the families of all types.
func TypeFamilies() (names []string) {
	load()
	for _, d := range types.All() {
		if t := typesByName[d.Name]; t != nil {
			names = append(names, t.Families...)
		}
	}
	return names
}

// typeName picks a type that other servers have too.
func typeName(s *source) string {
	for {
		t := typesByName[oneOf(s, types.All()...).Name]
		if t != nil && slices.ContainsFunc(t.Families, func(name string) bool { return families[name].origin == inRedis }) {
			return t.Name
		}
	}
}

// Read returns the commands that show all there is to a key of the type.
func (t *Type) Read(key string) []Command { return exactSource(0).expandEach(t.read, key) }

// Build returns the commands that give a missing key the sample's value, which is the same every time.
func (m *Sample) Build(key string) []Command { return exactSource(0).expandEach(m.forms, key) }

// Changes returns about n commands that change a key of the type. Some may find nothing to do, or be refused.
func (t *Type) Changes(key string, seed uint64, n int) []Command {
	s, picked := exactSource(seed), make([]form, n)
	for i := range picked {
		picked[i] = oneOf(s, t.changes...)
	}
	return s.expandEach(picked, key)
}

// exactSource returns a source that makes no mistakes, and has the same habits for every seed.
func exactSource(seed uint64) *source {
	return &source{
		Rand: rand.New(rand.NewPCG(seed, 0)), exact: true,
		scale: 40, longest: 300, memberKind: textMember, sharedKeys: []string{"k"}, usedKeys: []string{"k"},
	}
}

func (s *source) expandEach(forms []form, key string) (commands []Command) {
	for _, f := range forms {
		commands = append(commands, s.expand(f, map[string]string{"key": key})...)
	}
	return commands
}
