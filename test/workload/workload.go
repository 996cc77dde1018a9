// Package workload makes seeded random Redis commands, sends them, and reads back all of a server's data.
//
// Two servers that are sent the same episode must end with the same data: the commands keep clear of
// clock and chance, never wait, and say how their replies may be compared. Each family of commands
// is a list of forms in the notation that grammar.go describes. Those of a type are in its own folder: see load.go.
package workload

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Command is one request, with the way to compare replies to it.
type Command struct {
	Args  []string
	Check Check
	// If Width is not zero, Args[Head:] is a run of groups of that width, any of which may be dropped.
	Head, Width int
	inner       int // where the command that a script is told to call begins
}

// Cmd returns a command whose replies compare exactly.
func Cmd(args ...string) Command { return Command{Args: args} }

// Name returns the command's name in capitals.
func (c Command) Name() string { return strings.ToUpper(c.Args[0]) }

// called is like Name, but sees through a script that passes its arguments to redis.call.
func (c Command) called() string { return strings.ToUpper(c.Args[c.inner]) }

// String returns the command as redis-cli reads it.
func (c Command) String() string {
	words := make([]string, len(c.Args))
	for i, arg := range c.Args {
		words[i] = quote(arg)
	}
	return strings.Join(words, " ")
}

// A Step is commands that belong together: apart, they might wait, or depend on clock or chance.
type Step []Command

// An Episode is steps for one connection. Any subsequence of them is as repeatable as the whole.
type Episode []Step

// Commands returns the episode's commands in order.
func (e Episode) Commands() []Command { return slices.Concat(e...) }

// A family is a group of commands that can be run without the others.
type family struct {
	forms    []form // each as many times as its weight
	readBack []form // show all that the family can see of the key named by =anykey
	origin   origin
}

// An origin says which other servers have a family's commands.
type origin int

const (
	inRedis origin = iota
	inModule
	inNewerRedis
)

// families holds those that belong to no type, and after load the others too.
var families = map[string]*family{
	"blocking":    &blockingFamily,
	"dump":        &dumpFamily,
	"generic":     &genericFamily,
	"script":      &scriptFamily,
	"sort":        &sortFamily,
	"transaction": &transactionFamily,
}

// These forms join every family, to bring about missing keys and wrong types.
var (
	deleteForm    = parseForms(`DEL usedkey`)[0]
	overwriteForm = parseForms(`SET usedkey word`)[0]
)

// Families returns the names of all families, sorted.
func Families() []string {
	load()
	return slices.Sorted(maps.Keys(families))
}

func familiesFrom(o origin) []string {
	return slices.DeleteFunc(Families(), func(name string) bool { return families[name].origin != o })
}

// ModuleFamilies returns the families that Redis has only with its modules.
func ModuleFamilies() []string { return familiesFrom(inModule) }

// Lacking returns the name of one of the commands that a server does not have, or "" if it has all or does not answer.
func Lacking(addr string, commands []Command) string {
	client, err := Dial(addr)
	if err != nil {
		return ""
	}
	defer client.Close()
	names := map[string]bool{}
	for _, c := range commands {
		names[c.Name()] = true
	}
	for name := range names {
		replies, err := client.Do(Cmd("COMMAND", "INFO", name))
		if err == nil && len(replies[0].Items) == 1 && replies[0].Items[0].Null {
			return name
		}
	}
	return ""
}

// A Generator makes episodes. The same seed and families give the same episodes.
type Generator struct {
	seed     uint64
	families []string
}

// New returns a generator of the named families' commands, or if none is named, of all that Redis has too.
func New(seed uint64, names ...string) (*Generator, error) {
	load()
	for _, name := range names {
		if _, ok := families[name]; !ok {
			return nil, fmt.Errorf("no family %q; there are %s", name, strings.Join(Families(), ", "))
		}
	}
	if len(names) == 0 {
		names = familiesFrom(inRedis)
	}
	return &Generator{seed, names}, nil
}

// Episode returns the nth episode: a few hundred commands from a few families, which end by reading
// back the keys they used. It may leave the connection in another database or protocol.
func (g *Generator) Episode(n int) Episode {
	s := newSource(rand.New(rand.NewPCG(g.seed, uint64(n))))
	for _, i := range s.Perm(len(g.families))[:min(len(g.families), oneOf(s, 1, 1, 2, 3, 4, 6, 100))] {
		s.families = append(s.families, families[g.families[i]])
	}
	episode := Episode{{{Args: []string{"HELLO", oneOf(s, "2", "3")}, Check: Ignored}}}
	for range 50 + s.IntN(500) {
		episode = append(episode, s.step(s.form()))
	}
	for _, key := range s.usedKeys {
		for _, f := range s.families {
			for _, read := range f.readBack {
				episode = append(episode, s.expand(read, map[string]string{"anykey": key}))
			}
		}
	}
	return episode
}

// form picks a form from the episode's families.
func (s *source) form() form {
	switch {
	case s.oneIn(70):
		return deleteForm
	case s.mixesTypes && s.oneIn(100):
		return overwriteForm
	}
	return oneOf(s, oneOf(s, s.families...).forms...)
}
