package main

import (
	"math/rand/v2"
	"slices"

	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/test/workload"
)

// The commands here come from each type's own folder, so a new type joins by itself. Many are meant to fail, so their
// replies are not looked at. Episodes have database 2 to themselves, and samples database 3.

const (
	episodesRun  = "Episodes of random commands"
	samplesBuilt = "Sample values built, changed, copied and deleted"
)

// episodes returns a step that sends a few hundred random commands, and deletes the keys that they leave.
func episodes() func(*session) error {
	const maxEpisodeBytes = 200 << 10 // Larger ones would need more than maxmemory leaves.
	// That one family flushes and swaps databases.
	families := slices.DeleteFunc(workload.Families(), func(name string) bool { return name == "generic" })
	generator, err := workload.New(rand.Uint64(), families...)
	n := 0
	return func(c *session) error {
		if n++; err != nil {
			return err
		}
		commands := generator.Episode(n).Commands()
		if size(commands) > maxEpisodeBytes {
			return nil
		}
		sendErr := c.sendRandom(episodesRun, "2", commands)
		if err := c.run(`SELECT 2; EVAL "for _, key in ipairs(redis.call('keys','*')) do redis.call('del',key) end" 0`); err != nil {
			return err
		}
		return sendErr
	}
}

func size(commands []workload.Command) (bytes int) {
	for _, command := range commands {
		for _, arg := range command.Args {
			bytes += len(arg)
		}
	}
	return bytes
}

// samples returns a step that takes the next of all types' sample values through its life. It ends as a copy that expires.
func samples() func(*session) error {
	type sample struct {
		*workload.Sample
		of *workload.Type
	}
	var left []sample
	return func(c *session) error {
		if len(left) == 0 {
			for _, description := range types.All() {
				t, err := workload.TypeNamed(description.Name)
				if err != nil {
					return err
				}
				for _, s := range t.Samples {
					left = append(left, sample{s, t})
				}
			}
		}
		next, key := left[0], "sample:"+unique()
		left = left[1:]
		sendErr := c.sendRandom(samplesBuilt, "3", slices.Concat(next.Build(key), next.of.Changes(key, rand.Uint64(), 10), []workload.Command{
			workload.Cmd("DUMP", key), workload.Cmd("RESTORE", key+":restored", "300", workload.LastDump),
			workload.Cmd("COPY", key, key+":copy"), workload.Cmd("PEXPIRE", key+":copy", "300"),
		}))
		if err := c.run("SELECT 3; UNLINK " + key + "; PEXPIRE " + key + ":copy 300"); err != nil {
			return err
		}
		return sendErr
	}
}

// sendRandom sends commands over a connection of their own, and counts that as an event.
func (c *session) sendRandom(event, database string, commands []workload.Command) error {
	conn, err := workload.Dial(c.addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Do(append([]workload.Command{workload.Cmd("SELECT", database)}, commands...)...); err != nil {
		return c.broken(err)
	}
	c.tally.add(event, 1)
	return nil
}
