package acl

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/glob"
)

const (
	errSyntax  = Error("Syntax error")
	errUnknown = Error("Unknown command or category name in ACL")
)

// selector is a set of commands, with the keys and channels they may use.
type selector struct {
	// allowed is indexed by command id, unless allCommands makes it needless.
	allowed     []bool
	allCommands bool
	// firstArgs holds, for commands that are not allowed, the first arguments
	// with which they are.
	firstArgs map[int][]string
	// startsAllowed and commandRules remember how allowed came about.
	startsAllowed bool
	commandRules  []string

	allKeys bool
	keys    []keyPattern

	allChannels bool
	channels    [][]byte

	databases *databases // nil for all
}

type keyPattern struct {
	pattern []byte
	access  Access
	// prefix is set if the pattern is just that and a star, as most are.
	prefix string
}

func newKeyPattern(pattern string) keyPattern {
	k := keyPattern{pattern: []byte(pattern)}
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok && !strings.ContainsAny(prefix, `*?[\`) {
		k.prefix = prefix
	}
	return k
}

func (k *keyPattern) matches(name []byte) bool {
	if n := len(k.prefix); n > 0 {
		return len(name) >= n && string(name[:n]) == k.prefix
	}
	return glob.Match(k.pattern, name)
}

func (s *selector) clone() *selector {
	c := *s
	c.allowed, c.firstArgs, c.commandRules = slices.Clone(s.allowed), maps.Clone(s.firstArgs), slices.Clone(s.commandRules)
	c.keys, c.channels = slices.Clone(s.keys), slices.Clone(s.channels)
	return &c
}

// apply follows one rule about commands, keys, channels or databases.
func (s *selector) apply(rule string, c *catalog) (err error) {
	switch word := strings.ToLower(rule); {
	case word == "allkeys" || word == "~*" || word == "resetkeys":
		s.allKeys, s.keys = word != "resetkeys", nil
	case word == "allchannels" || word == "&*" || word == "resetchannels":
		s.allChannels, s.channels = word != "resetchannels", nil
	case word == "allcommands" || word == "+@all":
		s.resetCommands(true)
	case word == "nocommands" || word == "-@all":
		s.resetCommands(false)
	case word == "alldbs":
		s.databases = nil
	case word == "resetdbs":
		s.databases = &databases{commands: c.commands}
	case strings.HasPrefix(word, "db="):
		s.databases, err = parseDatabases(word[len("db="):], c)
	case rule[0] == '~' || rule[0] == '%':
		return s.addKeys(rule)
	case rule[0] == '&':
		return s.addChannels(rule[1:])
	case rule[0] == '+' || rule[0] == '-':
		return s.applyCommandRule(word, c)
	default:
		return errSyntax
	}
	return err
}

func errAfterAll(kind, list string) error {
	return Error("Adding a pattern after the * pattern (or the 'all" + kind + "' flag) is not valid and does not have any effect. " +
		"Try 'reset" + kind + "' to start with an empty list of " + list)
}

func (s *selector) addKeys(rule string) error {
	if s.allKeys {
		return errAfterAll("keys", "patterns")
	}
	prefix, pattern, _ := strings.Cut(rule, "~")
	access := ReadAccess | WriteAccess
	if prefix != "" {
		letters := strings.ToUpper(prefix[1:])
		if letters == "" || strings.Trim(letters, "RW") != "" {
			return errSyntax
		}
		if !strings.Contains(letters, "R") {
			access &^= ReadAccess
		}
		if !strings.Contains(letters, "W") {
			access &^= WriteAccess
		}
	}
	if hasSpaces(pattern) {
		return errSyntax
	}
	i := slices.IndexFunc(s.keys, func(k keyPattern) bool { return string(k.pattern) == pattern })
	if i < 0 {
		i, s.keys = len(s.keys), append(s.keys, newKeyPattern(pattern))
	}
	// A ~* among other patterns could not be read back from a file.
	if s.keys[i].access |= access; pattern == "*" && s.keys[i].access == ReadAccess|WriteAccess {
		s.allKeys, s.keys = true, nil
	}
	return nil
}

func (s *selector) addChannels(pattern string) error {
	if s.allChannels {
		return errAfterAll("channels", "channels")
	}
	if hasSpaces(pattern) {
		return errSyntax
	}
	if !slices.ContainsFunc(s.channels, func(c []byte) bool { return bytes.Equal(c, []byte(pattern)) }) {
		s.channels = append(s.channels, []byte(pattern))
	}
	return nil
}

func (s *selector) resetCommands(allow bool) {
	s.allCommands, s.startsAllowed = allow, allow
	s.allowed, s.firstArgs, s.commandRules = nil, nil, nil
}

// applyCommandRule follows a rule in lower case that starts with + or -.
func (s *selector) applyCommandRule(rule string, c *catalog) error {
	allow, name := rule[0] == '+', rule[1:]
	if s.allowed == nil {
		s.allowed = slices.Repeat([]bool{s.startsAllowed}, len(c.commands))
	}
	switch id, known := c.ids[name]; {
	case known:
		s.allow(id, allow, c)
	case strings.HasPrefix(name, "@"):
		category, ok := CategoryNamed(name[1:])
		if !ok && !foreign()[name] {
			return errUnknown
		}
		for id, command := range c.commands {
			if command.Categories&category != 0 {
				s.allow(id, allow, c)
			}
		}
	case foreign()[name]:
	case allow && strings.Contains(name, "|"):
		if err := s.allowFirstArg(name, c); err != nil {
			return err
		}
	default:
		return errUnknown
	}
	// The new rule supersedes those for the same name and for its subcommands.
	s.commandRules = append(slices.DeleteFunc(s.commandRules, func(old string) bool {
		return old[1:] == name || strings.HasPrefix(old[1:], name+"|")
	}), rule)
	return nil
}

func (s *selector) allow(id int, allow bool, c *catalog) {
	s.allCommands = s.allCommands && allow
	s.allowed[id] = allow
	delete(s.firstArgs, id)
	for _, sub := range c.subcommands[id] {
		s.allowed[sub] = allow
	}
}

// allowFirstArg follows a rule such as +select|0.
func (s *selector) allowFirstArg(name string, c *catalog) error {
	bar := strings.LastIndexByte(name, '|')
	command, arg := name[:bar], name[bar+1:]
	id, known := c.ids[command]
	switch {
	case !known && IsForeignCommand(command) && arg != "" && !hasSpaces(arg):
		return nil
	case !known:
		return errUnknown
	case strings.Contains(command, "|"):
		return Error("Allowing first-arg of a subcommand is not supported")
	case arg == "" || hasSpaces(arg):
		return errSyntax
	case c.subcommands[id] != nil:
		return errUnknown
	}
	if s.firstArgs == nil {
		s.firstArgs = map[int][]string{}
	}
	if !slices.Contains(s.firstArgs[id], arg) {
		s.firstArgs[id] = append(slices.Clip(s.firstArgs[id]), arg)
	}
	return nil
}

var accessPrefixes = map[Access]string{ReadAccess: "%R~", WriteAccess: "%W~", ReadAccess | WriteAccess: "~"}

func (s *selector) describe() Permissions {
	commands := []string{"-@all"}
	if s.startsAllowed {
		commands[0] = "+@all"
	}
	var keys, channels []string
	if s.allKeys {
		keys = append(keys, "~*")
	}
	for _, k := range s.keys {
		keys = append(keys, accessPrefixes[k.access]+string(k.pattern))
	}
	if s.allChannels {
		channels = append(channels, "&*")
	}
	for _, pattern := range s.channels {
		channels = append(channels, "&"+string(pattern))
	}
	return Permissions{
		Commands:  strings.Join(append(commands, s.commandRules...), " "),
		Keys:      strings.Join(keys, " "),
		Channels:  strings.Join(channels, " "),
		Databases: s.databases.String(),
	}
}
