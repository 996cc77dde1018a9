package cli

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/redstarttest"
)

const cookbook = "../../docs/cookbook.md"

var updateCookbook = flag.Bool("update", false, "write the server's replies into the cookbook")

// recipes returns the cookbook, cut before each second-level heading.
func recipes(t *testing.T) []string {
	text, err := os.ReadFile(cookbook)
	check(t, err)
	return strings.Split(string(text), "\n## ")
}

// replay runs the "> " lines of a recipe's redis blocks on an empty server, and returns the recipe with the replies it got.
func replay(t *testing.T, address, recipe string) string {
	conn, err := client.Dial(t.Context(), "tcp", address, nil)
	check(t, err)
	defer func() { check(t, conn.Close()) }()
	_, err = conn.Do("FLUSHALL")
	check(t, err)
	var out strings.Builder
	inBlock := false
	for line := range strings.Lines(recipe) {
		typed, isCommand := strings.CutPrefix(line, "> ")
		if isFence := strings.HasPrefix(line, "```"); isFence || !inBlock {
			inBlock = line == "```redis\n"
			out.WriteString(line)
		} else if isCommand {
			words, _ := resp.SplitArgs([]byte(typed))
			conn.SendBytes(words...)
			check(t, conn.Flush())
			reply, err := conn.Receive()
			check(t, err)
			out.WriteString(line + format{style: styleReadable}.reply(reply))
		}
	}
	return out.String()
}

func TestCookbook(t *testing.T) {
	var replayed []string
	for _, recipe := range recipes(t) {
		got := replay(t, redstarttest.Run(t).Addr(), recipe)
		if replayed = append(replayed, got); got != recipe && !*updateCookbook {
			t.Errorf("the replies differ; if these are right, run with -update:\n%s", got)
		}
	}
	if *updateCookbook {
		check(t, os.WriteFile(cookbook, []byte(strings.Join(replayed, "\n## ")), 0o644))
	}
}

// The commands of modules have a dot in their names.
var moduleCommand = regexp.MustCompile(`\n> [A-Z]+\.`)

func TestCookbookOnRedis(t *testing.T) {
	replayOnRedis(t, testpeer.Redis.Start(t), func(recipe string) bool { return !moduleCommand.MatchString(recipe) })
}

func TestCookbookOnRedisWithModules(t *testing.T) {
	replayOnRedis(t, testpeer.StartModules(t), func(recipe string) bool {
		return moduleCommand.MatchString(recipe) && !strings.Contains(recipe, "\n> FT.")
	})
}

func replayOnRedis(t *testing.T, server *testpeer.Process, wanted func(recipe string) bool) {
	for _, recipe := range recipes(t) {
		if !wanted(recipe) {
			continue
		}
		if got := replay(t, server.Addr, recipe); got != recipe {
			t.Errorf("Redis replies:\n%s", got)
		}
	}
}
