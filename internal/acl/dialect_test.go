package acl

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestRulesForAbsentCommandsAreKept(t *testing.T) {
	const rules = "+@all -pfselftest -json.set -@bloom +pfdebug|getreg -config|get"
	u, err := New(table).SetUser("u", strings.Fields("~* &* "+rules)...)
	if err != nil || u.Describe().Selectors[0].Commands != rules {
		t.Fatalf("got %v, %v", u, err)
	}
	u, err = New(table).SetUser("u", "~*", "&*", "+@all", "-PFDEBUG", "-@json")
	if err != nil || !u.Unrestricted() {
		t.Errorf("denying what is absent makes a user pay for checks: %v", err)
	}
}

func TestDatabaseRulesAgainstValkey(t *testing.T) {
	valkey, err := client.Dial(t.Context(), "tcp", testpeer.Valkey.Start(t).Addr, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = valkey.Close() }()
	commands := append(table(), Command{"flushall", Keyspace | Write}, Command{"dbsize", Keyspace | Read},
		Command{"swapdb", Keyspace | Write}, Command{"move", Keyspace | Write}, Command{"copy", Keyspace | Write})
	someRules := []string{"alldbs", "resetdbs", "db=0", "DB=1", "db=2,0,2", "db=", "db=-1", "db=1,x", "(+@all ~* db=1)", "(+get ~*)"}
	requests := strings.Split("get a,select 0,select 1,flushall sync,swapdb 0 2,swapdb 1 1,move a 2,copy a b db 1,copy a b,publish c m", ",")
	rapid.Check(t, func(t *rapid.T) {
		do := func(args ...string) client.Value {
			v, _ := valkey.Do(append([]string{"ACL"}, args...)...)
			return v
		}
		r := New(func() []Command { return commands })
		do("SETUSER", "u", "reset", "alldbs", "+@all", "~*", "&*")
		u, _ := r.SetUser("u", "+@all", "~*", "&*")
		for _, rule := range rapid.SliceOfN(rapid.SampledFrom(someRules), 1, 4).Draw(t, "rules") {
			_, err := r.SetUser("u", rule)
			if want := do("SETUSER", "u", rule); (err == nil) != (want.Err() == nil) || err != nil && "ERR "+err.Error() != want.Text {
				t.Fatalf("%s: got %v, want %s", rule, err, want.Text)
			}
		}
		if want := strings.ReplaceAll(do("LIST").At(1).Text, " alldbs", ""); u.String() != want {
			t.Fatalf("got  %s\nwant %s", u, want)
		}
		for _, line := range requests {
			args := strings.Fields(line)
			req := request(args)
			req.Command = slices.IndexFunc(commands, func(c Command) bool { return c.Name == args[0] })
			allowed := u.Unrestricted() || u.Check(req).Reason == Allowed
			stricter := !allowed && (args[0] == "move" || args[0] == "copy") // Valkey does not check their source.
			if want := do(append([]string{"DRYRUN", "u"}, args...)...).Text; allowed != (want == "OK") && !stricter {
				t.Fatalf("%s, %s: allowed is %v, and Valkey says %s", u, line, allowed, want)
			}
		}
	})
}

func TestReviseFileKeepsWhatHolds(t *testing.T) {
	const old = "# Staff\nuser a on >one  +@read\n\nuser b on >two\nuser gone off\nUSER default on nopass ~* &* alldbs +@all"
	r := New(table)
	if err := load(r, old, ""); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(old, "\n")
	if got := r.ReviseFile(lines); !slices.Equal(got, lines) {
		t.Errorf("with nothing changed: %q", got)
	}
	b, _ := r.SetUser("b", "off")
	added, _ := r.SetUser("added")
	_, _ = r.Remove("gone")
	want := []string{lines[0], lines[1], "", b.String(), lines[5], added.String()}
	if got := r.ReviseFile(lines); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
