package workload

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const databases = 16

// Contents is all of a server's data: a normalised reply for each question that was asked about each key.
type Contents map[question]Reply

type question struct {
	db      int
	key     string
	command string
}

func checked(check Check, args ...string) Command { return Command{Args: args, Check: check} }

// ReadAll returns the data of a server that nobody is writing to: in every database,
// each key's type, value and expiry, the expiry of hash fields, and the state of consumer groups.
func ReadAll(addr string) (Contents, error) { return ReadDatabases(addr, databases) }

// ReadDatabases is ReadAll for only that many databases, as a server in a cluster has but one.
func ReadDatabases(addr string, databases int) (Contents, error) {
	client, err := Dial(addr)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var listing []Command
	for db := range databases {
		listing = append(listing, Cmd("SELECT", strconv.Itoa(db)), Cmd("KEYS", "*"))
	}
	replies, err := client.doWithoutRefusal(listing)
	if err != nil {
		return nil, err
	}
	contents := Contents{}
	for db := range databases {
		if err := contents.readDatabase(client, db, replies[2*db+1].Items); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func (c *Client) doWithoutRefusal(commands []Command) ([]Reply, error) {
	replies, err := c.Do(commands...)
	if i := slices.IndexFunc(replies, Reply.IsError); i >= 0 {
		return nil, fmt.Errorf("%s: %s", commands[i], replies[i].Text)
	}
	return replies, err
}

// readDatabase asks in rounds, as an answer about a key can lead to further questions.
func (c Contents) readDatabase(client *Client, db int, keys []Reply) error {
	var round []Command
	var about []string // the key of each
	ask := func(key string, commands ...Command) {
		round, about = append(round, commands...), append(about, slices.Repeat([]string{key}, len(commands))...)
	}
	for _, key := range keys {
		ask(key.Text, Cmd("TYPE", key.Text), Cmd("PEXPIRETIME", key.Text))
	}
	for len(round) > 0 {
		replies, err := client.doWithoutRefusal(append([]Command{Cmd("SELECT", strconv.Itoa(db))}, round...))
		if err != nil {
			return err
		}
		asked, askedAbout := round, about
		round, about = nil, nil
		for i, command := range asked {
			reply, key := replies[i+1], askedAbout[i]
			command.normalize(&reply)
			switch name := command.Name(); {
			case name == "TYPE" && reply.Text != "none":
				t, err := TypeNamed(reply.Text)
				if err != nil {
					return err
				}
				ask(key, t.Read(key)...)
			case name == "HGETALL" && len(reply.Items) > 0: // Reading may have expired the last field.
				ask(key, fieldDeadlines(key, reply.Items))
			}
			q := question{db, key, command.Name()}
			for c[q].Kind != 0 { // A type may need one command several times.
				q.command += "'"
			}
			c[q] = reply
		}
	}
	return nil
}

// Of returns what there is of one key, under no name and in no database, so that Diff can compare it with another.
func (c Contents) Of(db int, key string) Contents {
	of := Contents{}
	for q, reply := range c {
		if q.db == db && q.key == key {
			of[question{command: q.command}] = reply
		}
	}
	return of
}

func fieldDeadlines(key string, pairs []Reply) Command {
	command := Cmd("HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(pairs)/2))
	for pair := range slices.Chunk(pairs, 2) {
		command.Args = append(command.Args, pair[0].Text)
	}
	return command
}

// AllowForClock lets Diff accept expiry times that a server worked out from its own clock, a little
// earlier or later. It is for servers that each ran the commands; a restart or replica keeps times exactly.
func (c Contents) AllowForClock() Contents {
	for q, reply := range c {
		if strings.HasSuffix(q.command, "PEXPIRETIME") {
			checked(Millis, q.command).normalize(&reply)
			c[q] = reply
		}
	}
	return c
}

// WithoutIdempotence drops what only Redis says of streams, for a comparison with Valkey.
func (c Contents) WithoutIdempotence() Contents {
	return c.WithoutStreamFields("idmp-duration", "idmp-maxsize", "pids-tracked", "iids-tracked", "iids-added", "iids-duplicates", "nacked-count")
}

// WithoutStreamFields drops the named fields of XINFO, at any depth.
func (c Contents) WithoutStreamFields(names ...string) Contents {
	for q, reply := range c {
		if q.command == "XINFO" {
			c[q] = withoutFields(reply, names...)
		}
	}
	return c
}

func withoutFields(r Reply, names ...string) Reply {
	var kept []Reply
	for i := 0; i < len(r.Items); i++ {
		if slices.Contains(names, r.Items[i].Text) {
			i++
		} else {
			kept = append(kept, withoutFields(r.Items[i], names...))
		}
	}
	r.Items = kept
	return r
}

// Diff describes one difference between the data wanted, c, and got, or returns "" if there is none.
// When stream entries were delivered and consumers seen may differ by two minutes.
func (c Contents) Diff(got Contents) string {
	all := maps.Clone(c)
	maps.Copy(all, got)
	var differences []string
	for q := range all {
		if !equal(c[q], got[q]) {
			differences = append(differences, fmt.Sprintf("%s of %s in database %d\n%s",
				q.command, quote(q.key), q.db, Contrast(c[q], got[q])))
		}
	}
	if differences == nil {
		return ""
	}
	return slices.Min(differences)
}

// Contrast shows two replies, a line each, cut down to where they first differ.
func Contrast(want, got Reply) string {
	const context = 200
	show := func(r Reply) string {
		if r.Kind == 0 {
			return "(nothing)"
		}
		return r.String()
	}
	path := ""
	for len(want.Items) > 0 && len(want.Items) == len(got.Items) && want.Kind == got.Kind && len(show(want)) > context && !equal(want, got) {
		i := 0
		for equal(want.Items[i], got.Items[i]) {
			i++
		}
		path += fmt.Sprintf("[%d]", i)
		want, got = want.Items[i], got.Items[i]
	}
	w, g := show(want), show(got)
	same := 0
	for same < min(len(w), len(g)) && w[same] == g[same] {
		same++
	}
	excerpt := func(text string) string {
		if end := same + context; end < len(text) {
			text = text[:end] + "..."
		}
		if start := same - context; start > 0 {
			text = "..." + text[start:]
		}
		return text
	}
	return fmt.Sprintf("  want%s %s\n  got%s  %s", path, excerpt(w), path, excerpt(g))
}

// AllowForPeerMaster leaves out of streams what the replicas of Redis and Valkey are not always told: consumers that have
// no entries, when the others were active, when and how often entries were delivered. It also drops what Valkey keeps or works out differently.
func (c Contents) AllowForPeerMaster() Contents {
	for q, reply := range c {
		if q.command == "XINFO" {
			c[q] = withoutUnreplicated(reply)
		}
	}
	return c
}

var unreplicatedFields = strings.Fields("seen-time active-time lag nacked-count idmp-duration idmp-maxsize pids-tracked iids-tracked iids-added iids-duplicates")

func withoutUnreplicated(r Reply) Reply {
	items := r.Items
	if isDelivery(items) {
		items = items[:len(items)-2]
	}
	r.Items = nil
	for i := 0; i < len(items); i++ {
		item := items[i]
		idleConsumer := len(item.Items) == 10 && item.Items[2].Text == "seen-time" && item.Items[7].Text == "0"
		if slices.Contains(unreplicatedFields, item.Text) {
			i++
		} else if !idleConsumer {
			r.Items = append(r.Items, withoutUnreplicated(item))
		}
	}
	return r
}
