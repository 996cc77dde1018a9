package config

import (
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/spelling"
)

// moduleSettings are those that Redis 8 documents for the modules that it ships with.
var moduleSettings = group{"These tune the modules that come with Redis 8.", []row{
	{"search-bg-index-sleep-gap=100", "1.."},
	{"search-fork-gc-clean-threshold=100", "0.."},
	{"search-fork-gc-retry-interval=5", "1.."},
	{"search-fork-gc-run-interval=30", "1.."},
	{"search-gc-scan-size=100", "1.."},
	{"search-max-doctablesize=1000000", "1.."},
	{"search-min-operation-workers=4", "0.."},
	{"search-min-phonetic-term-len=3", "1.."},
	{"search-min-stem-len=4", "2.."},
	{"search-multi-text-slop=100", "0.."},
	{"search-no-gc=no", "bool"},
	{"search-on-oom=return", "return|fail|ignore"},
	{"search-partial-indexed-docs=no", "bool"},
	{"search-enable-unstable-features=no", "bool"},
	{"search-tiered-hnsw-buffer-limit=1024", "0.."},
	{"search-union-iterator-heap=20", "1.."},
	{"search-vss-max-resize=0", "0.."},
	{"search-threads=20", "1.."},
	{"search-workers=0", "0.."},
	{"ts-libmr-protocol=INTERNAL", "INTERNAL|GEARS"},
	{"ts-num-threads=3", "1..16"},
}}

// modulePrefixes start the settings of the modules that come with Redis, and with Valkey's bundle.
var modulePrefixes = []string{"search-", "ts-", "bf-", "cf-", "json-", "search.", "json.", "bf.", "lua."}

// isModuleSetting reports whether a name that is not in the table belongs to a module. Each release of
// a module adds settings, so any name of the right form does, unless it is a slip for a known one.
func (s *Settings) isModuleSetting(name string) bool {
	bundled := slices.ContainsFunc(modulePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	loaded := strings.Contains(name, ".") && slices.Contains(s.forModules, "loadmodule")
	if !bundled && !loaded || leadingName(name) != name || len(s.forModules) >= maxModuleSettings {
		return false
	}
	if bundled && strings.Contains(name, ".") {
		return true // Valkey's names may be one character from Redis's.
	}
	_, edits := nearestName(name)
	return edits > spelling.MaxSlips
}

// maxModuleSettings bounds the names that are remembered, to be logged.
const maxModuleSettings = 1000
