package acl

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

var commands = []Command{
	{"get", Read | String | Fast}, {"set", Write | String | Slow}, {"select", Fast | Connection},
	{"publish", PubSub | Fast}, {"psubscribe", PubSub | Slow}, {"rename", Keyspace | Write | Slow},
	{"config", Slow}, {"config|get", Admin | Slow | Dangerous}, {"config|help", Slow},
}

func table() []Command { return commands }

var someRules = strings.Fields(`on off nopass resetpass reset >a >b <a #x !x skip-sanitize-payload clearselectors
	~* ~a* ~b %R~a* %W~a* %r~b %W~? % %X~a allkeys resetkeys &* &a* &b resetchannels
	+@all -@all +@all +@read -@slow +@SLOW -@string +@nope +get -get +SET +rename +publish +psubscribe +nope
	+config -config +config|get -config|get +config|x +config|get|x +select|0 -select|0 +select| -select
	(+get (+@all ~a*) ~b) &b) () (on)`)

func request(args []string) *Request {
	name := args[0]
	if name == "config" {
		name += "|" + args[1]
	}
	first := []byte(args[1])
	req := &Request{Command: slices.IndexFunc(commands, func(c Command) bool { return c.Name == name }), Args: bytes.Split([]byte(strings.Join(args, " ")), []byte(" "))}
	switch name {
	case "get":
		req.Keys = []Key{{first, ReadAccess}}
	case "set":
		req.Keys = []Key{{first, WriteAccess}}
	case "rename":
		req.Keys = []Key{{first, ReadAccess | WriteAccess}, {[]byte(args[2]), WriteAccess}}
	case "publish", "psubscribe":
		req.Channels, req.Patterns = [][]byte{first}, name == "psubscribe"
	}
	return req
}

func TestAgainstRedis(t *testing.T) {
	redis, err := client.Dial(t.Context(), "tcp", testpeer.Redis.Start(t).Addr, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = redis.Close() }()
	requests := strings.Split("get a,get b,set ab v,set z v,rename a b,rename b z,select 0,select 1,"+
		"publish ab m,publish b m,psubscribe a*,psubscribe ab,config get x,config help", ",")
	rapid.Check(t, func(t *rapid.T) {
		do := func(args ...string) client.Value {
			v, _ := redis.Do(append([]string{"ACL"}, args...)...)
			return v
		}
		do("DELUSER", "u")
		do("SETUSER", "u")
		r := New(table)
		u, _ := r.SetUser("u")
		for _, rules := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(someRules), 1, 3), 10, 30).Draw(t, "rules") {
			want := do(append([]string{"SETUSER", "u"}, rules...)...)
			// Redis looks for an unmatched parenthesis before any other mistake.
			if _, err := r.SetUser("u", rules...); (err == nil) != (want.Err() == nil) ||
				err != nil && "ERR "+err.Error() != want.Text && !strings.Contains(want.Text, "Unmatched") {
				t.Fatalf("%q: got %v, want %s", rules, err, want.Text)
			}
			if want := do("LIST").At(1).Text; u.String() != want {
				t.Fatalf("got  %s\nwant %s", u, want)
			}
		}
		for _, line := range requests {
			req, got := request(strings.Fields(line)), "OK"
			if v := u.Check(req); v.Reason != Allowed {
				got = v.Explain("u", commands[req.Command].Name, true)
			}
			if want := do(strings.Fields("DRYRUN u " + line)...).Text; got != want || u.Unrestricted() && got != "OK" {
				t.Fatalf("%s, %s: got %s, want %s", u, line, got, want)
			}
		}
	})
}

func load(r *Registry, text, requirePass string) error {
	users, err := ParseFile("users.acl", strings.Split(text, "\n"))
	if err != nil {
		return err
	}
	return r.Replace(users, requirePass)
}

func TestLogin(t *testing.T) {
	r := New(table)
	old, _ := r.SetUser("old", "on", "nopass", "+@all", "~*", "&*")
	if err := load(r, "# Staff\n\nUSER a on >one >two\nuser b off >one", "secret"); err != nil {
		t.Fatal(err)
	}
	for login, want := range map[string]bool{
		"a one": true, "a two": true, "a three": false, "b one": false, "old x": false, "default secret": true, "default x": false,
	} {
		name, password, _ := strings.Cut(login, " ")
		if got := r.Authenticate(name, []byte(password)) != nil; got != want {
			t.Errorf("%s: got %v", login, got)
		}
	}
	if !old.Removed() || old.Unrestricted() || old.Check(request([]string{"get", "k"})).Reason != DeniedCommand {
		t.Error("a removed user keeps its rights")
	}
}

func TestBadFileChangesNothing(t *testing.T) {
	for text, want := range map[string]string{
		"user a\nuser a":          "users.acl:2: Duplicate user 'a' found",
		"user a\nb on":            "users.acl:2 should start with user",
		"user a >x hunter2":       "users.acl:1: user 'a': Syntax error",
		"user a on hunter2":       "rule 2, which is not shown",
		"user a on nopas":         "Syntax error: 'nopas'",
		"user a >x allkey":        "Syntax error: 'allkey'",
		"user a >x ~* everything": "Syntax error: 'everything'",
		"user a >x ~* hunter2":    "rule 3, which is not shown",
		"user a %X~k":             "Syntax error: '%X~k'",
		"user a #hunter2":         "rule 1, which is not shown",
		"user a on # staff":       "a comment needs a line of its own",
		"user a (+gte >hunter2)":  "'+gte'",
		"user a (+get >hunter2)":  "rule 1, which is not shown",
		"user a (>hunter2":        "Unmatched parenthesis",
		"user\u00a0a on":          "no-break space",
		"usr a":                   `starts with "usr"`,
		"user a -pfdebgu":         "'-pfdebgu'",
		"user a +json.gte":        "'+json.gte'",
		"user a -@jsno":           "'-@jsno'",
		"user a +gte":             "'+gte'",
	} {
		r := New(table)
		err := load(r, text, "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") || len(r.Users()) != 1 {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestLogGroupsAndTrims(t *testing.T) {
	var l Log
	now := time.Unix(0, 0)
	for _, key := range []string{"a", "b", "a", "c", "wait", "c"} {
		if key == "wait" {
			now = now.Add(2 * groupingWindow)
			continue
		}
		l.Add(Refusal{Reason: DeniedKey, Object: key}, "", now, 3)
	}
	got := ""
	for _, e := range l.Latest(10) {
		got += strings.Repeat(e.Object, int(e.Count)) + " "
	}
	if got != "c c aa " || l.Total(DeniedKey) != 5 {
		t.Errorf("got %q of %d", got, l.Total(DeniedKey))
	}
}

func TestCheckDoesNotAllocate(t *testing.T) {
	u, _ := New(table).SetUser("u", "+select|0", "(+get ~a*)")
	req := request([]string{"get", "abc"})
	if n := testing.AllocsPerRun(10, func() { u.Check(req) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzRules(f *testing.F) {
	f.Add("on >a %R~a* &b +@all -config|get (+select|0 ~c db=1,2) -pfdebug")
	f.Fuzz(func(t *testing.T, rules string) {
		u, err := New(table).SetUser("u", strings.Split(rules, " ")...)
		if err != nil {
			return
		}
		if again, err := New(table).SetUser("u", u.Rules()...); err != nil || again.String() != u.String() {
			t.Errorf("%s is read back as %v, %v", u, again, err)
		}
	})
}
