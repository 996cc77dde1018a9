package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// A mode is a job that takes the place of running commands, such as --scan.
type mode func(*session, context.Context) error

type options struct {
	host, port, socket     string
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
	stdinTag    string
	stopOnError bool
	format      format
	showPushes  bool

	mode                  mode
	scriptPath, pattern   string
	clusterJob            string
	scanCount, memSamples int
	pipeTimeout           time.Duration
	version               bool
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
	o := &options{showPushes: toTerminal, pipeTimeout: 30 * time.Second}
	if !toTerminal {
		o.format.style = styleRaw
	}
	flags := o.flags()
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	o.command = flags.Args()
	if o.clusterJob != "" {
		return o, o.parseClusterArguments(flags)
	}
	if o.protocol == 0 && (o.format.style == styleJSON || o.format.style == styleQuotedJSON) {
		o.protocol = 3
	}
	if o.mode != nil && o.scriptPath == "" && len(o.command) > 0 {
		return nil, fmt.Errorf("unexpected argument %q", o.command[0])
	}
	return o, nil
}

func (o *options) flags() *flag.FlagSet {
	f := flag.NewFlagSet("redstart-cli", flag.ContinueOnError)
	f.SetOutput(io.Discard)
	o.connectionFlags(f)
	o.commandFlags(f)
	o.modeFlags(f)
	return f
}

func (o *options) connectionFlags(f *flag.FlagSet) {
	f.StringVar(&o.host, "h", "127.0.0.1", "server `host` (127.0.0.1)")
	f.StringVar(&o.port, "p", "6379", "server `port` (6379)")
	f.StringVar(&o.socket, "s", "", "Unix socket `path`, instead of host and port")
	f.Func("u", "server `URI`: redis://user:password@host:port/db, or rediss:// for TLS", o.setURI)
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
	f.StringVar(&o.tls.cert, "cert", "", "client certificate `file`")
	f.StringVar(&o.tls.key, "key", "", "client private key `file`")
	f.BoolVar(&o.tls.insecure, "insecure", false, "do not check the server's certificate")
}

func (o *options) commandFlags(f *flag.FlagSet) {
	f.Func("r", "run `count` times; -1 is forever", func(text string) error {
		count, err := strconv.Atoi(text)
		o.repeat = &count
		return err
	})
	f.Func("i", "`seconds` between repeats, reports or SCAN steps", seconds(&o.interval))
	f.BoolVar(&o.stdinLast, "x", false, "read the last argument from standard input")
	f.StringVar(&o.stdinTag, "X", "", "replace the argument `tag` with standard input")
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
	modeFlag("pipe", (*session).pipe, "load commands, inline or in RESP, from standard input at full speed")
	modeFlag("stat", (*session).stat, "print keys, memory and load every second")
	modeFlag("latency", (*session).latency, "measure round trips: minimum, average, maximum and percentiles")
	modeFlag("latency-history", (*session).latencyHistory, "the same, starting afresh every 15 seconds")
	modeFlag("latency-dist", (*session).latencyDistribution, "draw the distribution of round trips")
	f.StringVar(&o.pattern, "pattern", "*", "scan only the keys that match this `glob`")
	f.IntVar(&o.scanCount, "count", 1000, "`keys` to ask for in each SCAN step (1000)")
	f.IntVar(&o.memSamples, "memkeys-samples", 5, "`elements` of each key that --memkeys samples; 0 is all (5)")
	f.Func("pipe-timeout", "`seconds` of silence after which --pipe gives up; 0 is never (30)", seconds(&o.pipeTimeout))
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

func (o *options) setURI(text string) error {
	uri, err := url.Parse(text)
	if err != nil {
		return errors.Unwrap(err) // The wrapper only repeats the text.
	}
	switch uri.Scheme {
	case "redis", "valkey":
	case "rediss", "valkeys":
		o.tls.enabled = true
	default:
		return errors.New("want redis:// or rediss://")
	}
	if uri.Hostname() != "" {
		o.host = uri.Hostname()
	}
	if uri.Port() != "" {
		o.port = uri.Port()
	}
	if password, ok := uri.User.Password(); ok {
		o.user, o.password = uri.User.Username(), password
	} else if uri.User != nil {
		o.password = uri.User.Username() // A lone word before the @ is the password.
	}
	if db := strings.Trim(uri.Path, "/"); db != "" {
		if o.db, err = strconv.Atoi(db); err != nil {
			return errors.New("the path is not a database number")
		}
	}
	return nil
}

// credentials returns the arguments of AUTH, or nil if there is no password.
func (o *options) credentials() (args []string, err error) {
	password := o.password
	switch {
	case o.askPass:
		password, err = askPassword()
	case password == "":
		password = os.Getenv("REDISCLI_AUTH")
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

type tlsOptions struct {
	enabled, insecure                  bool
	serverName, authorities, cert, key string
}

// config returns nil for a plain connection.
func (o tlsOptions) config() (*tls.Config, error) {
	if !o.enabled {
		if o != (tlsOptions{}) {
			return nil, errors.New("--cacert, --cert, --key, --sni and --insecure need --tls")
		}
		return nil, nil
	}
	config := &tls.Config{ServerName: o.serverName, InsecureSkipVerify: o.insecure}
	if o.authorities != "" {
		pem, err := os.ReadFile(o.authorities)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", o.authorities)
		}
	}
	if o.cert != "" || o.key != "" {
		cert, err := tls.LoadX509KeyPair(o.cert, o.key)
		if err != nil {
			return nil, fmt.Errorf("--cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return config, nil
}

func usage() string {
	text := "Usage: redstart-cli [options] [command [argument ...]]\n\n" +
		"Without a command, reads commands from the terminal or from standard input.\n"
	var o options
	for _, section := range []struct {
		title  string
		define func(*flag.FlagSet)
	}{{"Connection", o.connectionFlags}, {"Commands and output", o.commandFlags}, {"Tools", o.modeFlags}} {
		var flags flag.FlagSet
		section.define(&flags)
		text += "\n" + section.title + ":\n"
		flags.VisitAll(func(f *flag.Flag) {
			argument, help := flag.UnquoteUsage(f)
			dashes := strings.Repeat("-", min(len(f.Name), 2))
			text += fmt.Sprintf("  %-27s %s\n", dashes+f.Name+" "+argument, help)
		})
	}
	return text
}
