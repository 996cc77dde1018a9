package conformance

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/test/workload"
)

func TestEveryTypeIsRegistered(t *testing.T) {
	if registered, made := len(types.All()), len(value.Types()); registered != made {
		t.Errorf("%d types are registered, of %d", registered, made)
	}
}

func texts(reply workload.Reply) (all []string) {
	for _, item := range reply.Items {
		all = append(all, item.Text)
	}
	return all
}

func TestGenericCommandsKnowTheType(t *testing.T) {
	eachSample(t, func(n *node, s subject, _ workload.Contents) {
		if name := n.do("TYPE", "k").Text; name != s.Name {
			n.t.Errorf("TYPE says %s", name)
		}
		if n.do("OBJECT", "ENCODING", "k").Text == "" {
			n.t.Error("it has no encoding")
		}
		if length := s.description.Length; length.Command != "" {
			n.number(length.Command, "k")
		}
		const slack = 32 // for its place in the table; a type may also leave out the room that it keeps for growth
		if claimed, used := int64(n.number("MEMORY", "USAGE", "k")), n.usedMemory()-n.empty; claimed < used*3/4 || claimed > used+slack {
			n.t.Errorf("MEMORY USAGE says %d bytes, and it takes %d", claimed, used)
		}
		for _, d := range types.All() {
			found := n.do("SCAN", "0", "COUNT", "100", "TYPE", d.Name).Items[1].Items
			if (len(found) == 1) != (d == s.description) {
				n.t.Errorf("SCAN TYPE %s finds %v", d.Name, found)
			}
		}
	})
}

func TestOtherTypesLeaveItAlone(t *testing.T) {
	eachSample(t, func(n *node, s subject, original workload.Contents) {
		for _, d := range types.All() {
			if d == s.description {
				continue
			}
			other := subjectOf(n.t, d)
			commands := append(other.Read("k"), other.Changes("k", 1, 30)...)
			for i, reply := range n.run(commands) {
				if !reply.IsError() {
					n.t.Fatalf("%.100s is accepted", commands[i])
				}
			}
		}
		expectSame(n.t, "after the commands of other types", original, n.read("k"))
	})
}

func TestCommandsAreInTheirCategoriesAndGenerated(t *testing.T) {
	eachType(t, func(t *testing.T, s subject) {
		n, generated := start(t, t.TempDir()), map[string]bool{}
		for _, c := range s.episodes(t, 40) {
			generated[strings.ToLower(c.Name())] = true
		}
		for _, f := range s.description.Families {
			listed := texts(n.try("ACL", "CAT", f.Category))
			for _, cmd := range f.Commands() {
				if cmd.Run != nil && f.Category != "" && !slices.Contains(listed, cmd.Name) {
					t.Errorf("%s is not in @%s", cmd.Name, f.Category)
				}
				if !generated[cmd.Name] && !cmd.Flags.Has(engine.Admin) {
					t.Errorf("no family of the type generates %s", cmd.Name)
				}
			}
		}
	})
}

// episodes returns random commands of the type's families.
func (s subject) episodes(t testing.TB, count int) (commands []workload.Command) {
	generator, err := workload.New(1, s.Families...)
	check(t, err)
	for i := range count {
		commands = append(commands, generator.Episode(i).Commands()...)
	}
	return commands
}

func TestChangesRaiseEventsOfItsClass(t *testing.T) {
	eachType(t, func(t *testing.T, s subject) {
		n := start(t, t.TempDir())
		var raised sync.Map
		n.exclusive(func(c *engine.Call) {
			c.Engine.Observe(&engine.Observer{Changed: func(_ *engine.Key, e engine.Event) { raised.Store(e.Class, true) }})
		})
		n.mustRun(s.Samples[0].Build("k"))
		n.run(s.Changes("k", 1, 50))
		if _, ok := raised.Load(s.description.Events); !ok {
			t.Error("none was raised")
		}
	})
}
