package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/schollz/progressbar/v3"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/transfer"
)

// A job moves or examines a whole data set. Its name stands where a command would.
type job struct {
	name, argument, summary string
	run                     func(s *session, ctx context.Context, argument string) error
}

var jobs = []job{
	{"console", "", "serve a web page on loopback that shows what the server is doing", (*session).serveConsole},
	{"backup", "DIR", "save a server, a group or a cluster in a new directory", (*session).backup},
	{"restore", "DIR|FILE", "verify a backup or an RDB file, and load it", (*session).restore},
	{"verify-backup", "DIR|FILE", "only verify it; this needs no server", (*session).verifyBackup},
	{"precheck", "", "list what of a live Redis would not move to Redstart", (*session).precheck},
	{"move-in", "SOURCE", "follow the live server or cluster at a host:port or URI", (*session).moveIn},
}

func (o *options) jobFlags(f *flag.FlagSet) {
	f.IntVar(&o.consolePort, "console-port", 0, "the `port` of the console's page (any that is free)")
	f.BoolVar(&o.replace, "replace", false, "let restore or move-in delete the data that the target has")
	f.BoolVar(&o.takeOver, "take-over", false, "let move-in stop the source's writes, and take them over")
}

// isRestoreCommand tells RESTORE key ttl payload from the job of that name.
func (o *options) isRestoreCommand(flags *flag.FlagSet) bool {
	words := o.command
	if words[0] != "restore" || o.stdinLast || o.stdinTag != "" {
		return words[0] == "restore"
	}
	if len(words) < 4 || strings.HasPrefix(words[1], "-") && flags.Lookup(strings.TrimLeft(words[1], "-")) != nil {
		return false
	}
	_, err := strconv.ParseInt(words[2], 10, 64)
	return err == nil || !strings.HasPrefix(words[2], "-")
}

// parseJob sets the mode if the command is a job, which may have flags among its arguments.
func (o *options) parseJob(flags *flag.FlagSet) error {
	i := slices.IndexFunc(jobs, func(j job) bool { return len(o.command) > 0 && j.name == o.command[0] })
	if i < 0 || o.isRestoreCommand(flags) {
		if o.replace || o.takeOver {
			return errors.New("--replace and --take-over are for restore and move-in")
		}
		return nil
	}
	if err := o.parseAmongArguments(flags); err != nil {
		return err
	}
	j, arguments := jobs[i], o.command[1:]
	if len(arguments) != len(strings.Fields(j.argument)) {
		return fmt.Errorf("want %s", strings.TrimSpace(j.name+" "+j.argument))
	}
	if j.name == "move-in" {
		var source options
		_ = source.setURI(arguments[0]) // The job says what is wrong with it.
		o.tls.forSource = source.tls.enabled
	}
	o.command, o.connectsItself = nil, true
	o.mode = func(s *session, ctx context.Context) error {
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		// Never touched, this takes no memory. It keeps the collector from running several times for a job's first buffers.
		defer runtime.KeepAlive(make([]byte, 16<<20))
		s.progress = new(progress)
		err := j.run(s, ctx, strings.Join(arguments, ""))
		s.progress.end()
		if errors.Is(err, transfer.ErrHasData) {
			return fmt.Errorf("%w\nNothing has changed. Add --replace to delete that data", err)
		}
		return err
	}
	return nil
}

// site opens connections as the session would, to any of the servers.
func (s *session) site() transfer.Site {
	return transfer.Site{Address: s.address, Dial: func(ctx context.Context, address string) (*client.Conn, error) {
		other := &session{opts: s.opts, network: s.opts.network, address: address, tls: s.tls}
		other.credentials, other.name = s.credentials, s.name
		if address == s.address {
			other.network = s.network
		}
		err := other.connect(ctx)
		if err == nil && other.conn == nil {
			err = ctx.Err()
		}
		return other.conn, err
	}}
}

func (s *session) backup(ctx context.Context, dir string) error {
	m, err := transfer.TakeBackup(ctx, s.site(), dir, s.progress)
	if err == nil {
		keys, bytes := m.Totals()
		s.out.printf("Backed up the %s: %d keys, %d bytes, in %s\n", m.Kind, keys, bytes, dir)
	}
	return err
}

func describeBackup(b *transfer.Backup) string {
	keys, bytes, libraries, indexes := b.Totals()
	return fmt.Sprintf("%d keys, %d function libraries, %d indexes, %d bytes", keys, libraries, indexes, bytes)
}

func (s *session) verifyBackup(ctx context.Context, path string) error {
	b, err := transfer.Open(ctx, path, s.progress)
	if err == nil {
		s.out.printf("The backup is whole: %s\n", describeBackup(b))
	}
	return err
}

func (s *session) restore(ctx context.Context, path string) error {
	b, err := transfer.Open(ctx, path, s.progress)
	if err != nil {
		return fmt.Errorf("%w\nNothing has changed", err)
	}
	if err := b.Restore(ctx, s.site(), s.opts.replace, s.progress); err != nil {
		return err
	}
	s.out.printf("Restored %s\n", describeBackup(b))
	return nil
}

// sourceSession has the target's certificates, but its own address and password.
func (s *session) sourceSession(source string) (*session, error) {
	opts := &options{network: s.opts.network, port: "6379", tls: s.opts.tls, password: os.Getenv("REDSTART_SOURCE_AUTH")}
	opts.tls.enabled, opts.tls.serverName = false, ""
	if !strings.Contains(source, "://") {
		source = "redis://" + source
	}
	err := opts.setURI(source)
	if err == nil {
		err = checkAddress(opts.host, opts.port)
	}
	if err != nil || opts.host == "" {
		return nil, fmt.Errorf("the source: %w", cmp.Or(err, errors.New("want a host")))
	}
	from := &session{opts: opts, network: opts.network, address: net.JoinHostPort(opts.host, opts.port)}
	if opts.user != "" {
		from.credentials = []string{opts.user, opts.password}
	} else if opts.password != "" {
		from.credentials = []string{opts.password}
	}
	if opts.tls.enabled {
		from.tls, err = opts.tls.config()
	}
	return from, err
}

func (s *session) moveIn(ctx context.Context, source string) error {
	from, err := s.sourceSession(source)
	if err != nil {
		return err
	}
	move := transfer.Move{Source: from.site(), Target: s.site(), User: from.opts.user, Password: from.opts.password,
		Replace: s.opts.replace, TakeOver: s.opts.takeOver, Progress: s.progress}
	switch err := move.Run(ctx); {
	case err != nil:
		return err
	case move.TakeOver:
		s.out.print("The target has every write, and takes new ones. Point clients at it, and shut the source down: its writes are paused for 24 hours.\n")
	default:
		s.out.print("The target has caught up, and goes on following. Run this again with --take-over when you are ready.\n")
	}
	return nil
}

func (s *session) precheck(ctx context.Context, _ string) error {
	s.progress.countsKeys = true
	f, err := transfer.Precheck(ctx, s.site(), s.progress)
	if err != nil {
		return err
	}
	s.out.printf("Checked %d keys on %d servers.\n", f.Keys, f.Servers)
	for _, name := range slices.Sorted(maps.Keys(f.Commands)) {
		s.out.printf("Missing command: %s, called %d times\n", oneLine(name), f.Commands[name])
	}
	for _, name := range slices.Sorted(maps.Keys(f.Types)) {
		s.out.printf("Missing type: %s, of %d keys\n", oneLine(name), f.Types[name])
	}
	for _, name := range slices.Sorted(maps.Keys(f.Settings)) {
		s.out.printf("Refused setting: %s: %s\n", oneLine(name), oneLine(f.Settings[name]))
	}
	for _, line := range slices.Concat(f.Others, f.Notes) {
		s.out.print(oneLine(line) + "\n")
	}
	if len(f.Ignored) > 0 {
		s.out.printf("Settings that would be accepted and have no effect: %s\n", oneLine(strings.Join(slices.Sorted(maps.Keys(f.Ignored)), " ")))
	}
	if f.Obstacles() > 0 {
		return errors.Join(s.out.flush(), fmt.Errorf("things that would not move: %d", f.Obstacles()))
	}
	s.out.print("Nothing was found that would not move.\n")
	return nil
}

// A progress is a bar for each stage on a terminal, and otherwise a line.
type progress struct {
	countsKeys bool

	mu             sync.Mutex
	bar            *progressbar.ProgressBar
	expected, done int64
}

func (p *progress) Begin(stage string) {
	p.end()
	p.expected, p.done = 0, 0
	if !isTerminal(os.Stderr) {
		warn(stage + "...")
	} else if p.bar = newProgressBar(1, stage); !p.countsKeys {
		progressbar.OptionShowBytes(true)(p.bar)
	}
}

func (p *progress) Expect(amount int64) { p.update(amount, 0) }

func (p *progress) Advance(amount int64) { p.update(0, amount) }

// update keeps the bar short of its end, where it would stop for good: more may yet be expected.
func (p *progress) update(expected, done int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expected, p.done = p.expected+expected, p.done+done
	if p.bar == nil {
		return
	}
	if most := max(p.expected, p.done) + 1; most != p.bar.GetMax64() {
		p.bar.ChangeMax64(most)
	}
	_ = p.bar.Set64(p.done) // The work matters more than its display.
}

func (p *progress) end() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
