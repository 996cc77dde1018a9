package operation

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEntryPoint(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"redstart", "redis-server", "valkey-server", "redis-cli"} {
		check(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\nIFS='|'; echo \"${0##*/}|$*\""), 0o755))
	}
	settings := filepath.Join(bin, "settings")
	check(t, os.WriteFile(settings, nil, 0o644))
	const foreground = "--daemonize|no"
	for args, want := range map[string]string{
		"":                                "redstart|" + foreground,
		"--save||--maxmemory 1gb":         "redstart|--save||--maxmemory 1gb|" + foreground,
		"/etc/redis.conf|--port|1":        "redstart|/etc/redis.conf|--port|1|" + foreground,
		settings:                          "redstart|" + settings + "|" + foreground,
		"redis-server|a.conf":             "redis-server|a.conf|" + foreground,
		"/usr/bin/valkey-server|--port|1": "valkey-server|--port|1|" + foreground,
		"--version":                       "redstart|--version",
		"redis-server|--version":          "redis-server|--version",
		"check|--repair|/data":            "redstart|check|--repair|/data",
		"redstart|recover-group|/data":    "redstart|recover-group|/data",
		"redis-cli|ping":                  "redis-cli|ping",
		"sh|-c|redis-server --port 1":     "redis-server|--port|1",
	} {
		cmd := exec.Command("../../packaging/docker-entrypoint.sh")
		if args != "" {
			cmd.Args = append(cmd.Args, strings.Split(args, "|")...)
		}
		cmd.Env = []string{"PATH=" + bin + ":/bin"}
		if got, err := cmd.CombinedOutput(); err != nil || string(got) != want+"\n" {
			t.Errorf("%s: got %q, %v", args, got, err)
		}
	}
}

func TestUnit(t *testing.T) {
	unit := read(t, "../../packaging/redstart.service")
	for _, line := range []string{`ExecStart=.* --daemonize no`, `RestrictAddressFamilies=.*\bAF_NETLINK\b.*`} {
		if !regexp.MustCompile(`(?m)^` + line + `$`).MatchString(unit) {
			t.Errorf("the unit lacks %s", line)
		}
	}
}
