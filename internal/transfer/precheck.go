package transfer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

// Findings are what of a live server or cluster would not move to Redstart.
type Findings struct {
	Servers int
	Keys    int64
	// Commands counts the calls of each command that Redstart lacks, and Types the keys of each type.
	Commands, Types map[string]int64
	// Settings gives the reason for each setting that Redstart refuses. Ignored are those that have no meaning there, and differ from their defaults.
	Settings map[string]string
	Ignored  map[string]bool
	// Others are the remaining obstacles, and Notes what else there is to do or to know.
	Others, Notes []string
}

// Obstacles counts what must be changed before a move.
func (f *Findings) Obstacles() int {
	return len(f.Commands) + len(f.Types) + len(f.Settings) + len(f.Others)
}

type precheck struct {
	Findings
	own      *client.Conn // to an empty Redstart in this process, which knows best what it has
	progress Progress
}

// Precheck looks at each master of a site. It only reads, but goes through all keys.
func Precheck(ctx context.Context, site Site, progress Progress) (_ *Findings, err error) {
	d, err := site.discover(ctx, nil)
	if err != nil {
		return nil, err
	}
	password := rand.Text()
	server, err := redstart.Start(redstart.Options{Args: []string{"--requirepass", password}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	p := &precheck{progress: progress, Findings: Findings{Servers: len(d.shards),
		Commands: map[string]int64{}, Types: map[string]int64{}, Settings: map[string]string{}, Ignored: map[string]bool{}}}
	if p.own, err = client.Dial(ctx, "tcp", server.Addr(), nil); err != nil {
		return nil, err
	}
	defer func() { _ = p.own.Close() }() // Nothing is left to send.
	_, err = p.own.Do("AUTH", password)
	progress.Begin("Scanning")
	for _, s := range d.shards {
		if err == nil {
			err = site.with(ctx, s.leader(), p.examine)
		}
	}
	return &p.Findings, err
}

func addOnce(list *[]string, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

func (p *precheck) examine(c *conn) error {
	for _, part := range []struct {
		name  string
		check func(*conn) error
	}{{"commands", p.commands}, {"keys", p.types}, {"settings", p.settings}, {"functions", p.functions}, {"modules", p.modules}, {"users", p.users}} {
		err := part.check(c)
		if _, refused := errors.AsType[client.ReplyError](err); refused {
			addOnce(&p.Notes, "The %s could not be checked: %v", part.name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// notApplications begin the commands that Redis and its modules send themselves, and those of a cluster
// or group: that is managed in another way, and clients' subcommands exist in cluster mode.
var notApplications = []string{"_ft.", "search.cluster", "timeseries.", "trimslots", "cluster|", "group|"}

func (p *precheck) commands(c *conn) error {
	fields, err := c.info("commandstats")
	if err != nil {
		return err
	}
	for field := range fields {
		name, isCommand := strings.CutPrefix(field, "cmdstat_")
		if !isCommand || slices.ContainsFunc(notApplications, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(name), prefix) }) {
			continue
		}
		known, err := p.own.Do("COMMAND", "INFO", name)
		if err != nil {
			return err
		}
		if calls := fields.parts(field).number("calls"); known.At(0).Kind == client.Null && calls > 0 {
			p.Commands[strings.ToUpper(strings.ReplaceAll(name, "|", " "))] += calls
		}
	}
	return nil
}

func (p *precheck) types(c *conn) error {
	fields, err := c.info("keyspace")
	if err != nil {
		return err
	}
	for db, keys := range fields.databases() {
		p.progress.Expect(keys)
		if _, err := c.Do("SELECT", strconv.Itoa(db)); err != nil {
			return err
		}
		for cursor := ""; cursor != "0"; {
			if cursor, err = p.scanTypes(c, cursor); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *precheck) scanTypes(c *conn, cursor string) (next string, _ error) {
	if cursor == "" {
		cursor = "0"
	}
	page, err := c.Do("SCAN", cursor, "COUNT", "1000")
	if err != nil {
		return "", err
	}
	var questions [][]string
	for _, key := range page.At(1).Elems {
		questions = append(questions, []string{"TYPE", key.Text})
	}
	names, err := c.Pipeline(questions...)
	known := value.Types()
	for _, name := range names {
		if name.Kind == client.Error {
			return "", name.Err()
		}
		if name.Text != "none" && !slices.ContainsFunc(known, func(t value.Type) bool { return t.String() == name.Text }) {
			p.Types[name.Text]++
		}
	}
	p.Keys += int64(len(names))
	p.progress.Advance(int64(len(names)))
	return page.At(0).Text, err
}

// settings tries each one as a start would.
func (p *precheck) settings(c *conn) error {
	reply, err := c.Do("CONFIG", "GET", "*")
	values := map[string]string{}
	for i := 0; i+1 < len(reply.Elems); i += 2 {
		values[reply.Elems[i].Text] = reply.Elems[i+1].Text
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] == "" || name == "dir" {
			continue
		}
		store, err := config.Parse([]string{"--" + name, values[name]})
		if err != nil {
			p.Settings[name] = err.Error()
			continue
		}
		usual, err := p.own.Do("CONFIG", "GET", name)
		if err != nil {
			return err
		}
		if ignored := store.Load().Ignored(); len(ignored) > 0 && usual.At(1).Text != values[name] {
			p.Ignored[ignored[0]] = true
		}
	}
	if values["cluster-enabled"] == "yes" {
		addOnce(&p.Notes, "A Redstart cluster is made of groups, and is managed with redstart-cli --cluster.")
	}
	return err
}

func (p *precheck) functions(c *conn) error {
	listed, err := c.Do("FUNCTION", "LIST", "WITHCODE")
	for _, library := range listed.Elems {
		if _, err := p.own.Do("FUNCTION", "LOAD", "REPLACE", library.Get("library_code").Text); err != nil {
			addOnce(&p.Others, "The function library %q does not load: %v", library.Get("library_name").Text, err)
		}
	}
	return err
}

func (p *precheck) modules(c *conn) error {
	fields, err := c.info("server")
	if err != nil || fields["redstart_version"] != "" {
		return err
	}
	if indexes, _ := c.Do("FT._LIST"); len(indexes.Elems) > 0 && fields["valkey_version"] != "" { // Without the module there is no such command.
		addOnce(&p.Others, "Valkey's search indexes do not move, and must be created again: %s", strings.Join(indexes.Strings(), ", "))
	}
	modules, err := c.Do("MODULE", "LIST")
	for _, module := range modules.Elems {
		addOnce(&p.Notes, "The module %s is loaded. Its commands and types are listed above if they are in use and missing.", module.Get("name").Text)
	}
	return err
}

func (p *precheck) users(c *conn) error {
	users, err := c.Do("ACL", "USERS")
	if len(users.Elems) > 1 {
		addOnce(&p.Notes, "Users do not move with the data. Create them on the target: %s", strings.Join(users.Strings(), ", "))
	}
	return err
}
