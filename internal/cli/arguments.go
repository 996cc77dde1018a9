package cli

import (
	"flag"
	"fmt"
	"slices"
	"strings"
)

// parseFlags applies the flags at the start of args, and returns the rest. The flag package's own
// parser quotes what it refuses, which may be a password.
func parseFlags(flags *flag.FlagSet, args []string) (rest []string, err error) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		spelt, value, hasValue := strings.Cut(args[0], "=")
		args = args[1:]
		name := strings.TrimPrefix(spelt[1:], "-")
		f := flags.Lookup(name)
		switch {
		case spelt == "--":
			return args, nil
		case name == "help" || name == "h" && !hasValue && len(args) == 0:
			return nil, flag.ErrHelp
		case f == nil:
			return nil, errUnknownFlag(spelt, name)
		case hasValue:
		case isSwitch(f):
			value = "true"
		case len(args) == 0:
			return nil, fmt.Errorf("%s needs a value", spelt)
		default:
			value, args = args[0], args[1:]
		}
		err = f.Value.Set(value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", spelt, err)
		}
	}
	return args, nil
}

func isSwitch(f *flag.Flag) bool {
	s, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && s.IsBoolFlag()
}

// lackingFlags are redis-cli's and valkey-cli's, by what to do instead.
var lackingFlags = map[string]string{
	"Go chooses the ciphers":      "tls-ciphers tls-ciphersuites",
	"use --bigkeys and --memkeys": "keystats keystats-samples cursor top",
	"use MONITOR":                 "replica slave",
	"it has no Lua debugger":      "ldb ldb-sync-mode",
	"it speaks plain TCP":         "mptcp rdma",
	"it has no tests of its own":  "lru-test intrinsic-latency test_hint test_hint_file vset-recall vset-recall-count vset-recall-ef vset-recall-ele",
	"--cluster has jobs of its own": `cluster-copy cluster-fix-with-unreachable-masters cluster-fix-with-unreachable-primaries cluster-from
		cluster-from-askpass cluster-from-pass cluster-from-user cluster-master-id cluster-only-masters cluster-only-primaries
		cluster-only-replicas cluster-pipeline cluster-primaries-id cluster-primary-id cluster-replace cluster-replica cluster-replicas
		cluster-search-multiple-owners cluster-simulate cluster-slave cluster-slots cluster-threshold cluster-timeout cluster-to
		cluster-use-atomic-slot-migration cluster-use-empty-masters cluster-use-empty-primaries cluster-weight`,
}

func errUnknownFlag(spelt, name string) error {
	for advice, names := range lackingFlags {
		if slices.Contains(strings.Fields(names), name) {
			return fmt.Errorf("redstart-cli lacks --%s: %s", name, advice)
		}
	}
	// A value that is stuck to its flag may be a password.
	var shown string
	switch {
	case !strings.HasPrefix(spelt, "--"):
		shown = spelt[:min(len(spelt), 2)]
	case strings.HasPrefix(name, "pass") && name != "password":
		shown = "--pass"
	default:
		shown = strings.TrimSuffix(spelt, strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz-"))
	}
	if shown != spelt {
		return fmt.Errorf("an unknown flag starts with %s (a value needs an argument of its own)", shown)
	}
	return fmt.Errorf("unknown flag %s", spelt)
}
