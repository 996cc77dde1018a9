package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
)

// A mode is a job that takes the place of running commands, such as --scan.
type mode func(*session, context.Context) error

type options struct {
	host, port, socket     string
	network                string // the family of addresses to prefer
	connectTimeout         time.Duration
	user, password, name   string
	askPass, noAuthWarning bool
	db, protocol           int
	cluster                bool
	tls                    tlsOptions

	command     []string
	repeat      *int // nil without -r
	interval    time.Duration
	stdinLast   bool
	quotedInput bool
	stdinTag    string
	stopOnError bool
	format      format
	showPushes  bool

	mode                  mode
	scriptPath, pattern   string
	clusterJob            string
	snapshotPath          string
	onlyFunctions         bool
	hotKeyCount           int
	scanCount, memSamples int
	pipeTimeout           time.Duration
	version               bool
	connectsItself        bool
	replace, takeOver     bool
	consolePort           int
}

const forever = -1

// times returns the count of -r, where a negative one means forever.
func (o *options) times(otherwise int) int {
	if o.repeat == nil {
		return otherwise
	}
	return *o.repeat
}

func parseOptions(args []string, toTerminal bool) (*options, error) {
	o := &options{network: "tcp", showPushes: toTerminal, pipeTimeout: 30 * time.Second}
	o.format.showsUTF8 = toTerminal
	if !toTerminal {
		o.format.style = styleRaw
	}
	flags := o.flags()
	var err error
	o.command, err = parseFlags(flags, args)
	if err == nil && o.clusterJob != "" {
		err = o.parseClusterArguments(flags)
	} else if err == nil && o.mode == nil {
		err = o.parseJob(flags)
	}
	if err == nil && o.socket == "" {
		err = checkAddress(o.host, o.port)
	}
	if err == nil && o.quotedInput {
		err = unquoteAll(o.command)
	}
	if err != nil {
		return nil, err
	}
	if o.protocol == 0 && (o.format.style == styleJSON || o.format.style == styleQuotedJSON) {
		o.protocol = 3
	}
	if o.mode != nil && o.scriptPath == "" && o.clusterJob == "" && len(o.command) > 0 {
		return nil, errors.New("a tool such as --scan takes no command; is a flag missing before an argument?")
	}
	return o, nil
}

// parseAmongArguments applies the flags that stand between the words of the command.
func (o *options) parseAmongArguments(flags *flag.FlagSet) (err error) {
	rest := o.command
	for o.command = nil; len(rest) > 0 && err == nil; {
		o.command = append(o.command, rest[0])
		rest, err = parseFlags(flags, rest[1:])
	}
	return err
}

func (o *options) flags() *flag.FlagSet {
	f := flag.NewFlagSet("redstart-cli", flag.ContinueOnError)
	o.connectionFlags(f)
	o.commandFlags(f)
	o.modeFlags(f)
	o.jobFlags(f)
	return f
}

func (o *options) connectionFlags(f *flag.FlagSet) {
	f.StringVar(&o.host, "h", "127.0.0.1", "server `host` (127.0.0.1)")
	f.StringVar(&o.port, "p", "6379", "server `port` (6379)")
	f.StringVar(&o.socket, "s", "", "Unix socket `path`, instead of host and port")
	f.Func("u", "server `URI`: redis://user:password@host:port/db, or rediss:// for TLS; also valkey:// and valkeys://", o.setURI)
	f.BoolFunc("4", "prefer IPv4", set(&o.network, "tcp4"))
	f.BoolFunc("6", "prefer IPv6", set(&o.network, "tcp6"))
	f.Func("t", "give up connecting after this many `seconds`", seconds(&o.connectTimeout))
	f.StringVar(&o.password, "a", "", "`password`; $REDISCLI_AUTH and --askpass keep it out of the process list")
	f.StringVar(&o.password, "pass", "", "`password`, the same as -a")
	f.StringVar(&o.user, "user", "", "ACL user `name`")
	f.BoolVar(&o.askPass, "askpass", false, "ask for the password")
	f.BoolVar(&o.noAuthWarning, "no-auth-warning", false, "do not warn of a password on the command line")
	f.IntVar(&o.db, "n", 0, "database `number`")
	f.StringVar(&o.name, "name", "", "the connection's `name` in CLIENT LIST")
	f.BoolFunc("2", "speak RESP2 (the default)", set(&o.protocol, 2))
	f.BoolFunc("3", "speak RESP3", set(&o.protocol, 3))
	f.BoolVar(&o.cluster, "c", false, "follow a cluster's MOVED and ASK redirections")
	f.BoolVar(&o.tls.enabled, "tls", false, "connect with TLS")
	f.StringVar(&o.tls.serverName, "sni", "", "`name` to ask for and expect in the server's certificate")
	f.StringVar(&o.tls.authorities, "cacert", "", "`file` of certificates to trust instead of the system's")
	f.StringVar(&o.tls.authorityDir, "cacertdir", "", "`directory` of such certificates")
	f.StringVar(&o.tls.cert, "cert", "", "client certificate `file`")
	f.StringVar(&o.tls.key, "key", "", "client private key `file`")
	f.BoolVar(&o.tls.insecure, "insecure", false, "do not check the server's certificate")
}

func (o *options) commandFlags(f *flag.FlagSet) {
	f.Func("r", "run `count` times; -1 is forever", func(text string) error {
		count, err := strconv.Atoi(text)
		o.repeat = &count
		if err != nil {
			return errNumber
		}
		return nil
	})
	f.Func("i", "`seconds` between repeats, reports or SCAN steps", seconds(&o.interval))
	f.BoolVar(&o.stdinLast, "x", false, "read the last argument from standard input")
	f.StringVar(&o.stdinTag, "X", "", "replace the argument `tag` with standard input")
	f.BoolVar(&o.quotedInput, "quoted-input", false, "read quotes and escapes in the arguments, as the prompt does")
	f.BoolVar(&o.stopOnError, "e", false, "stop at the first error reply, and print it on standard error")
	f.BoolFunc("raw", "print bare values (the default for pipes and files)", set(&o.format.style, styleRaw))
	f.BoolFunc("no-raw", "print quoted and numbered values (the default for terminals)", set(&o.format.style, styleReadable))
	f.BoolFunc("csv", "print CSV", set(&o.format.style, styleCSV))
	f.BoolFunc("json", "print JSON; implies -3 unless -2 is given", set(&o.format.style, styleJSON))
	f.BoolFunc("quoted-json", "print JSON with strings escaped to ASCII", set(&o.format.style, styleQuotedJSON))
	f.StringVar(&o.format.betweenElements, "d", "\n", "`text` between the elements of a raw reply")
	f.StringVar(&o.format.afterReply, "D", "\n", "`text` after a raw reply")
	f.Func("show-pushes", "print RESP3 pushes, `yes|no` (yes on a terminal)", func(text string) error {
		answer := strings.ToLower(text)
		if o.showPushes = answer == "yes" || answer == "y"; !o.showPushes && answer != "no" && answer != "n" {
			return errors.New("want yes or no")
		}
		return nil
	})
	for _, name := range []string{"verbose", "mono", "cluster-yes"} {
		f.Bool(name, false, "has no effect here")
	}
	f.BoolVar(&o.version, "version", false, "print the version")
	f.BoolVar(&o.version, "v", false, "the same as --version")
}

func (o *options) modeFlags(f *flag.FlagSet) {
	f.Func("eval", "run the Lua script in `file`; arguments are: key ... , arg ...", func(path string) error {
		o.mode, o.scriptPath = (*session).evalFile, path
		return nil
	})
	f.Func("cluster", "manage a Redstart cluster; `job` is one of: "+clusterJobList(), func(job string) error {
		o.mode, o.clusterJob = (*session).manageCluster, job
		return nil
	})
	modeFlag := func(name string, m mode, usage string) { f.BoolFunc(name, usage, set(&o.mode, m)) }
	modeFlag("scan", (*session).listKeys, "list keys")
	modeFlag("bigkeys", (*session).bigKeys, "find the keys with the most elements")
	modeFlag("memkeys", (*session).memKeys, "find the keys that take the most memory")
	modeFlag("hotkeys", (*session).hotKeys, "find the keys in most use; needs an LFU maxmemory-policy")
	modeFlag("pipe", (*session).pipe, "load commands, inline or in RESP, from standard input at full speed")
	modeFlag("stat", (*session).stat, "print keys, memory and load every second")
	modeFlag("latency", (*session).latency, "measure round trips: minimum, average, maximum and percentiles")
	modeFlag("latency-history", (*session).latencyHistory, "the same, starting afresh every 15 seconds")
	modeFlag("latency-dist", (*session).latencyDistribution, "draw the distribution of round trips")
	f.StringVar(&o.pattern, "pattern", "*", "scan only the keys that match this `glob`")
	f.IntVar(&o.scanCount, "count", 1000, "`keys` to ask for in each SCAN step (1000)")
	f.Func("quoted-pattern", "the same, with quotes and escapes in the `glob`", func(text string) (err error) {
		o.pattern, err = unquote(text)
		return err
	})
	countFlag := func(name string, m mode, field *int, initial int, usage string) {
		*field = initial
		f.Func(name, usage, func(text string) (err error) {
			o.mode = m
			*field, err = strconv.Atoi(text)
			if err != nil {
				return errNumber
			}
			return nil
		})
	}
	countFlag("memkeys-samples", (*session).memKeys, &o.memSamples, 5, "--memkeys, sampling so many `elements` of each key; 0 is all (5)")
	countFlag("hotkeys-count", (*session).hotKeys, &o.hotKeyCount, 16, "--hotkeys, listing so many `keys` (16)")
	f.Func("rdb", "save a snapshot of the server in `file`; - is standard output", func(path string) error {
		o.mode, o.snapshotPath, o.onlyFunctions = (*session).fetchSnapshot, path, false
		return nil
	})
	f.Func("functions-rdb", "save only the functions in `file`", func(path string) error {
		o.mode, o.snapshotPath, o.onlyFunctions = (*session).fetchSnapshot, path, true
		return nil
	})
	f.Func("pipe-timeout", "`seconds` of silence after which --pipe gives up; 0 is never (30)", seconds(&o.pipeTimeout))
}

var errNumber = errors.New("want a whole number")

func unquote(text string) (string, error) {
	words, ok := splitWords(text)
	if !ok || len(words) != 1 {
		return "", errors.New("want one string, with balanced quotes")
	}
	return words[0], nil
}

func unquoteAll(args []string) (err error) {
	for i := range args {
		args[i], err = unquote(args[i])
		if err != nil {
			return fmt.Errorf("--quoted-input: argument %d: %w", i+1, err)
		}
	}
	return nil
}

// setting reads an environment variable such as REDISCLI_AUTH, or its twin from Valkey, which comes first as it does in valkey-cli.
func setting(name string) string {
	return cmp.Or(os.Getenv("VALKEYCLI_"+name), os.Getenv("REDISCLI_"+name))
}

func set[T any](field *T, value T) func(string) error {
	return func(string) error {
		*field = value
		return nil
	}
}

func seconds(field *time.Duration) func(string) error {
	return func(text string) error {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || n < 0 || n > math.MaxInt32 {
			return errors.New("want a number of seconds")
		}
		*field = time.Duration(n * float64(time.Second))
		return nil
	}
}

// credentials returns the arguments of AUTH, or nil if there is no password.
func (o *options) credentials() (args []string, err error) {
	password := o.password
	switch {
	case o.askPass:
		password, err = askPassword()
	case password == "":
		password = setting("AUTH")
	case !o.noAuthWarning:
		warn("Warning: other users can see a password on the command line; prefer REDISCLI_AUTH or --askpass.")
	}
	switch {
	case o.user != "":
		return []string{o.user, password}, err
	case password != "":
		return []string{password}, err
	}
	return nil, err
}

func usage() string {
	text := "Usage: redstart-cli [options] [command [argument ...]]\n\n" +
		"Without a command, reads commands from the terminal or from standard input.\n"
	var o options
	for _, section := range []struct {
		title  string
		define func(*flag.FlagSet)
	}{{"Connection", o.connectionFlags}, {"Commands and output", o.commandFlags}, {"Tools", o.modeFlags}, {"The console, and whole data sets", o.jobFlags}} {
		var flags flag.FlagSet
		section.define(&flags)
		text += "\n" + section.title + ":\n"
		flags.VisitAll(func(f *flag.Flag) {
			argument, help := flag.UnquoteUsage(f)
			dashes := strings.Repeat("-", min(len(f.Name), 2))
			text += fmt.Sprintf("  %-27s %s\n", dashes+f.Name+" "+argument, help)
		})
	}
	for _, j := range jobs {
		text += fmt.Sprintf("  %-27s %s\n", j.name+" "+j.argument, j.summary)
	}
	return text
}
