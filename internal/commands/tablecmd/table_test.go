package tablecmd_test

import (
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/testpeer"
)

var update = flag.Bool("update", false, "regenerate docs/commands.md")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs a whole server, as only that has every command.
func start(t *testing.T) (table *engine.Table, addr string) {
	settings, err := config.Parse([]string{"--save", "", "--appendonly", "no", "--dir", t.TempDir()})
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s, err := server.Start(server.Options{Config: settings, Listener: listener, Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s.Engine.Table, listener.Addr().String()
}

func dial(t *testing.T, addr string) *client.Conn {
	conn, err := client.Dial(t.Context(), "tcp", addr, nil)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = conn.Do("HELLO", "3")
	check(t, err)
	return conn
}

func TestReferenceIsCurrent(t *testing.T) {
	const path, mark = "../../../docs/commands.md", "-update -->\n"
	table, _ := start(t)
	old, err := os.ReadFile(path)
	check(t, err)
	head, _, _ := strings.Cut(string(old), mark)
	if want := head + mark + reference(table); *update {
		check(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(old) != want {
		t.Error("docs/commands.md is out of date: run go test ./internal/commands/tablecmd -update")
	}
}

func TestEveryCommandIsDescribed(t *testing.T) {
	table, _ := start(t)
	for _, cmd := range table.All() {
		if cmd.Summary == "" || cmd.Group == "" || cmd.Complexity == "" && cmd.Run != nil {
			t.Errorf("%s lacks a summary, a group or a complexity", cmd.FullName)
		}
		if count := strings.Count; count(cmd.Syntax, "[") != count(cmd.Syntax, "]") || count(cmd.Syntax, "<") != count(cmd.Syntax, ">") {
			t.Errorf("%s has unbalanced brackets", cmd.FullName)
		}
		if before, _, isChoice := strings.Cut(cmd.Syntax, "|"); isChoice && !strings.ContainsAny(before, "[<") {
			t.Errorf("%s has a choice without brackets", cmd.FullName)
		}
	}
}

// show writes a reply with its types, without Redis's notes, and with sets in order.
func show(v client.Value) string {
	var parts []string
	for i := 0; i < len(v.Elems); i++ {
		if v.Kind == client.Map && v.Elems[i].Text == "notes" {
			i++
		} else {
			parts = append(parts, show(v.Elems[i]))
		}
	}
	if v.Kind == client.Set && len(parts) > 0 && !v.Elems[0].IsAggregate() {
		slices.Sort(parts)
	}
	if v.IsAggregate() {
		return fmt.Sprintf("%c%v", v.Kind, parts)
	}
	return string(v.Kind) + v.Text
}

func TestTableAgainstRedis(t *testing.T) {
	table, addr := start(t)
	ours, redis := dial(t, addr), dial(t, testpeer.Redis.Start(t).Addr)
	for _, cmd := range table.All() {
		got, err := ours.Do("COMMAND", "INFO", cmd.FullName)
		check(t, err)
		want, err := redis.Do("COMMAND", "INFO", cmd.FullName)
		check(t, err)
		if want.At(0).Kind == client.Null {
			continue // It is Redstart's own, or a module's.
		}
		for i, aspect := range strings.Fields("name arity flags first-key last-key step categories tips keys") {
			if aspect == "categories" && cmd.Group == "vectorset" {
				continue // Redis gives them none, so that -@write would not forbid VADD.
			}
			// Cluster clients need no hints for commands that only fail.
			if got, want := show(got.At(0).At(i)), show(want.At(0).At(i)); got != want && (aspect != "tips" || cmd.Group != "cluster") {
				t.Errorf("%s %s:\n got %s\nwant %s", cmd.FullName, aspect, got, want)
			}
		}
	}
}

func TestLacksOnlyInternalsOfRedis(t *testing.T) {
	_, addr := start(t)
	list := func(addr string) []string {
		names, err := dial(t, addr).Do("COMMAND", "LIST")
		check(t, err)
		return strings.Fields(strings.ToLower(strings.Join(names.Strings(), " ")))
	}
	ours := list(addr)
	lacking := slices.DeleteFunc(list(testpeer.Redis.Start(t).Addr), func(name string) bool { return slices.Contains(ours, name) })
	slices.Sort(lacking)
	if want := []string{"pfdebug", "pfselftest", "trimslots"}; !slices.Equal(lacking, want) {
		t.Errorf("COMMAND LIST lacks %v of Redis's, and should lack only %v", lacking, want)
	}
}
