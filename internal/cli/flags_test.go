package cli

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestEveryFlagOfThePeersIsTakenOrNamed(t *testing.T) {
	for _, peer := range []testpeer.Kind{testpeer.Redis, testpeer.Valkey} {
		help, _ := exec.Command(peer.Program(t, "cli"), "--help").CombinedOutput()
		clusterHelp, _ := exec.Command(peer.Program(t, "cli"), "--cluster", "help").CombinedOutput()
		flags := regexp.MustCompile(`(?m)^ +(--?\w[\w-]*)`).FindAllStringSubmatch(string(help)+string(clusterHelp), -1)
		if len(flags) < 60 {
			t.Fatalf("%v has only %d flags", peer, len(flags))
		}
		for _, match := range flags {
			_, err := parseOptions([]string{match[1]}, false)
			if err != nil && match[1] != "-h" && match[1] != "--help" &&
				err.Error() != match[1]+" needs a value" && !strings.Contains(err.Error(), "lacks "+match[1]+":") {
				t.Errorf("%v %s: %v", peer, match[1], err)
			}
		}
	}
}

func TestURIs(t *testing.T) {
	for uri, want := range map[string]string{
		"redis://":                        "  127.0.0.1 6379",
		"REDIS://:a/b+c==@h:1/2":          " a/b+c== h 1",
		"valkey://ann:p@ss:#?w@[::1]:1":   "ann p@ss:#?w ::1 1",
		"valkeys://100%@h":                " 100% h 6379",
		"rediss://ann:p%40ss@h/0?ssl=yes": "ann p@ss h 6379",
	} {
		o, err := parseOptions([]string{"-u", uri}, false)
		check(t, err)
		if got := strings.Join([]string{o.user, o.password, o.host, o.port}, " "); got != want || o.tls.enabled != regexp.MustCompile("^(rediss|valkeys)").MatchString(uri) {
			t.Errorf("%s: got %q", uri, got)
		}
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	server := testpeer.Redis.Start(t, "--rename-command", "auth", "")
	for _, args := range []string{
		"-u http://a:hunter2@h", "-u redis://a:hunter2", "-u redis://a:hunter2@h:x", "-u redis://h/hunter2", "-u=hunter2",
		"-ahunter2", "--passhunter2", "--password=hunter2", "--auth:hunter2", "-p hunter2", "-n hunter2", "-r hunter2", "-t hunter2", "--tls=hunter2",
		"-h redis://a:hunter2@h", "-h a:hunter2", "--scan hunter2", "--cluster create a:hunter2@h:1", "--cluster status hunter2",
		"-a hunter2 ping", `--quoted-input auth "hunter2`,
	} {
		got := runProgram(t, os.Args[0], server.Port, "", strings.Fields(args)...)
		if got.status != 1 || got.stderr == "" || strings.Contains(got.stdout+got.stderr, "hunter") {
			t.Errorf("%s: got %+v", args, got)
		}
	}
}

func TestFlagsOfRedisCLI(t *testing.T) {
	server := testpeer.Redis.Start(t, "--maxmemory-policy", "allkeys-lfu", "--lfu-log-factor", "0")
	expect(t, server.Port, "", `-4 --verbose --quoted-input set "a\x00b" 1`, 0, "OK\n")
	expect(t, server.Port, "", `-6 --scan --quoted-pattern "a\x00*"`, 0, "a\x00b\n")
	expect(t, server.Port, "", "-r 9 incr hot", 0, ".*")
	expect(t, server.Port, "", "--hotkeys-count 1", 0, `.*Sampled 2 keys[^\n]*\nhot key found with counter: \d+\tkeyname: "hot"\n`)
	expect(t, server.Port, "", "--memkeys-samples 0", 0, ".*Biggest string.*")
	expect(t, server.Port, "", "-h", 0, "Usage: .*")
	expect(t, server.Port, "", "--cluster fix h:1", 1, "Error: redstart-cli lacks --cluster fix.*")

	do(t, server, "CONFIG", "SET", "requirepass", "right")
	expect(t, server.Port, "right\r\nping\n", "--askpass", 0, "PONG\n")
	for _, program := range []string{os.Args[0], testpeer.Redis.Program(t, "cli")} {
		cmd := command(t, program, server.Port, "ping")
		cmd.Args[0] = "redis-cli"
		if out, err := cmd.Output(); err != nil || !strings.HasPrefix(string(out), "NOAUTH") {
			t.Errorf("%s as redis-cli: %q, %v", program, out, err)
		}
	}
	cmd := command(t, os.Args[0], server.Port, "ping")
	cmd.Env = append(cmd.Env, "VALKEYCLI_AUTH=right")
	if out, err := cmd.Output(); string(out) != "PONG\n" {
		t.Errorf("with VALKEYCLI_AUTH: %q, %v", out, err)
	}
}

func TestFetchingASnapshot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "backup.rdb")
	for _, diskless := range []string{"yes", "no"} {
		server := testpeer.Redis.Start(t, "--repl-diskless-sync", diskless, "--repl-diskless-sync-delay", "0")
		do(t, server, "SET", "colour", diskless)
		expect(t, server.Port, "", "--rdb "+path, 0, "Transfer finished with success.\n")
		restored := testpeer.Redis.Start(t, "--dir", filepath.Dir(path), "--dbfilename", filepath.Base(path))
		if got := do(t, restored, "GET", "colour").Text; got != diskless {
			t.Errorf("the snapshot holds %q", got)
		}
	}
	before, err := os.ReadFile(path)
	check(t, err)
	refusing := fakeServer(t, func([]string) string { return "-NOPERM no\r\n" })
	expect(t, refusing, "", "--rdb "+path, 1, "Error: SYNC failed: NOPERM no\n")
	if after, _ := os.ReadFile(path); !bytes.Equal(after, before) {
		t.Error("a failed transfer has spoilt the earlier backup")
	}
}

func FuzzArguments(f *testing.F) {
	f.Add("-u redis://a:b@h:1/2 --quoted-input -r=2 -- get 'k'")
	f.Fuzz(func(t *testing.T, args string) {
		o, err := parseOptions(strings.Split(args, " "), false)
		if err == nil && o.socket == "" && strings.Contains(o.host+o.port, "@") {
			t.Errorf("credentials ended up in the address %s:%s", o.host, o.port)
		}
	})
}
