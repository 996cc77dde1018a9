package acl

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
)

// databases confines a selector to some databases, as Valkey's rules db=1,2 and resetdbs do.
// A selector without one may use them all, which Valkey calls alldbs.
type databases struct {
	allowed  []int // sorted
	commands []Command
}

func parseDatabases(list string, c *catalog) (*databases, error) {
	d := &databases{commands: c.commands}
	for word := range strings.SplitSeq(list, ",") {
		db, err := strconv.Atoi(word)
		if err != nil {
			return nil, errSyntax
		}
		if db < 0 || db > math.MaxInt32 {
			return nil, Error("The provided database ID is out of range")
		}
		d.allowed = append(d.allowed, db)
	}
	slices.Sort(d.allowed)
	d.allowed = slices.Compact(d.allowed)
	return d, nil
}

// String returns the rule, or nothing for no restriction.
func (d *databases) String() string {
	if d == nil {
		return ""
	}
	if len(d.allowed) == 0 {
		return "resetdbs"
	}
	words := make([]string, len(d.allowed))
	for i, db := range d.allowed {
		words[i] = strconv.Itoa(db)
	}
	return "db=" + strings.Join(words, ",")
}

func (d *databases) allows(db int) bool {
	_, found := slices.BinarySearch(d.allowed, db)
	return found
}

// refuses returns a database that the request uses and may not.
func (d *databases) refuses(req *Request) (db []byte, refused bool) {
	command, args := d.commands[req.Command], req.Args
	usesCurrent := len(req.Keys) > 0 || command.Categories&(Keyspace|Read|Write|Search) != 0
	var named [][]byte
	switch command.Name {
	case "flushall":
		return []byte("*"), true
	case "select", "swapdb":
		named, usesCurrent = args[1:], false
	case "move":
		named = args[2:]
	case "copy":
		for i := 3; i+1 < len(args); i++ {
			if bytes.EqualFold(args[i], []byte("db")) {
				named = append(named, args[i+1])
			}
		}
	case "eval", "eval_ro", "evalsha", "evalsha_ro", "fcall", "fcall_ro":
		usesCurrent = true
	}
	for _, arg := range named {
		// What is not a number is the command's to refuse.
		if db, err := strconv.Atoi(string(arg)); err == nil && !d.allows(db) {
			return arg, true
		}
	}
	if usesCurrent && !d.allows(req.Database) {
		return strconv.AppendInt(nil, int64(req.Database), 10), true
	}
	return nil, false
}
