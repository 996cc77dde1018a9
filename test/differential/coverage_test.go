package differential

import (
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/workload"
)

// dataCategories are the ACL categories whose commands must be generated.
var dataCategories = strings.Fields(`keyspace read write string bitmap hash list set sortedset geo
	hyperloglog stream array blocking transaction scripting`)

// leftOut gives the reason for each data command that is not.
var leftOut = map[string]string{
	"not part of Redstart":           "pfdebug pfselftest",
	"needs other servers":            "migrate restore-asking trimslots waitaof",
	"the text is each server's own":  "lolwut object|help xgroup|help xinfo|help script|help function|help",
	"the figure is the server's own": "memory|usage",
	"manages scripts, not data": `script|debug script|exists script|flush script|kill
		function|delete function|dump function|flush function|kill function|list function|restore function|stats`,
}

// TestEveryDataCommandIsGenerated also fails if Redis only ever refuses a command, as then its form is wrong.
func TestEveryDataCommandIsGenerated(t *testing.T) {
	redis := testpeer.Redis.Start(t)
	accepted := acceptedCommands(t, redis.Addr)
	accepted["object|freq"] = true // Refused unless eviction is by frequency.
	var excused []string
	for _, names := range leftOut {
		excused = append(excused, strings.Fields(names)...)
	}
	for _, category := range dataCategories {
		listed := send(t, redis.Addr, workload.Cmd("COMMAND", "LIST", "FILTERBY", "ACLCAT", category))[0].Items
		if len(listed) == 0 {
			t.Errorf("Redis lists no commands in @%s", category)
		}
		for _, item := range listed {
			if name := strings.ToLower(item.Text); !accepted[name] && !slices.Contains(excused, name) {
				t.Errorf("%s is never generated in a form that Redis accepts, and no reason is given", name)
			}
		}
	}
}

func acceptedCommands(t *testing.T, addr string) map[string]bool {
	generator, err := workload.New(1)
	if err != nil {
		t.Fatal(err)
	}
	accepted := map[string]bool{}
	for n := range 150 {
		commands := append(generator.Episode(n).Commands(), workload.Cmd("FLUSHALL"))
		for i, reply := range send(t, addr, commands...) {
			if args := commands[i].Args; !reply.IsError() {
				accepted[strings.ToLower(args[0])] = true
				accepted[strings.ToLower(strings.Join(args[:min(2, len(args))], "|"))] = true
			}
		}
	}
	return accepted
}

func send(t *testing.T, addr string, commands ...workload.Command) []workload.Reply {
	t.Helper()
	client, err := workload.Dial(addr)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	replies, err := client.Do(commands...)
	if err != nil {
		t.Fatal(err)
	}
	return replies
}
