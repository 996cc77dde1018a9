package hashcmd

import (
	"bytes"
	"math"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const (
	errFieldsTwice engine.Error = "ERR FIELDS keyword specified multiple times"

	// maxExpireAt is the latest expiry that Redis's commands accept.
	maxExpireAt = 1<<46 - 1
	// maxStoredExpireAt is the latest that a field can hold. A Valkey master may send times between the two.
	maxStoredExpireAt = 1<<48 - 1
)

// openListed opens the key of a command that takes only FIELDS, and returns the names.
func openListed(c *engine.Call, intent engine.Intent) (*engine.Key, [][]byte, error) {
	k, err := c.Open(1, intent).Expect(value.Hash)
	if err != nil {
		return nil, nil, err
	}
	if !c.Is(2, "fields") {
		return nil, nil, engine.Error("ERR Mandatory argument FIELDS is missing or not at the right position")
	}
	n, err := c.IntBetween(3, 1, math.MaxInt64, engine.Error("ERR Number of fields must be a positive integer"))
	if err == nil && int(n) != len(c.Args)-4 {
		err = engine.Error("ERR The `numfields` parameter must match the number of arguments")
	}
	return k, c.Args[4:], err
}

// parseList returns the arguments that the FIELDS at i lists, width for each field.
func parseList(c *engine.Call, i, width int, badCount error) ([][]byte, error) {
	if i+1 == len(c.Args) {
		return nil, c.Command.ArityError()
	}
	n, err := c.IntBetween(i+1, 1, math.MaxInt32, badCount)
	if err != nil {
		return nil, err
	}
	if rest := c.Args[i+2:]; int(n)*width <= len(rest) {
		return rest[:int(n)*width], nil
	}
	return nil, engine.Error("ERR wrong number of arguments")
}

func parseExpireAt(c *engine.Call, i int, unit arguments.ExpiryUnit) (int64, error) {
	if n, err := c.Int(i); err == nil && n < 0 {
		return 0, engine.Error("ERR invalid expire time, must be >= 0")
	}
	at, err := c.ExpireAt(i, unit, 0)
	if at > maxStoredExpireAt || at > maxExpireAt && !c.Session.Replaying() {
		err = engine.Errorf("ERR invalid expire time in '%s' command", c.Command.FullName)
	}
	return max(at, 1), err // Zero would mean never.
}

func unknownArgument(arg []byte) error {
	text, _, _ := bytes.Cut(arg, []byte{0})
	return engine.Errorf("ERR unknown argument: %s", text)
}

// A condition says which fields HEXPIRE applies to, by the expiry that they have.
type condition uint8

const (
	always condition = iota
	ifNone
	ifAny
	ifLater
	ifEarlier
)

func conditionAt(c *engine.Call, i int) condition {
	for n, word := range [...]string{"nx", "xx", "gt", "lt"} {
		if c.Is(i, word) {
			return ifNone + condition(n)
		}
	}
	return always
}

func (cond condition) allows(old, fresh int64) bool {
	switch cond {
	case ifNone:
		return old == 0
	case ifAny:
		return old != 0
	case ifLater:
		return old != 0 && fresh > old
	case ifEarlier:
		return old == 0 || fresh < old
	}
	return true
}

// parseConditional parses what follows the time in HEXPIRE, in any order.
func parseConditional(c *engine.Call) (names [][]byte, cond condition, err error) {
	conflict := false
	for i := 3; i < len(c.Args) && err == nil; i++ {
		switch next := conditionAt(c, i); {
		case next != always:
			conflict, cond = conflict || cond != always && cond != next, next
		case !c.Is(i, "fields"):
			err = unknownArgument(c.Args[i])
		case names != nil:
			err = errFieldsTwice
		case i+2 >= len(c.Args):
			err = engine.Error("ERR FIELDS requires at least numfields and one field argument")
		default:
			names, err = parseList(c, i, 1, engine.Error("ERR Parameter `numFields` should be greater than 0"))
			i += 1 + len(names)
		}
	}
	switch {
	case err == nil && names == nil:
		err = engine.Error("ERR missing FIELDS argument")
	case err == nil && conflict:
		err = engine.Error("ERR Multiple condition flags specified")
	}
	return names, cond, err
}

// options are the arguments of HGETEX and HSETEX, which come in any order.
type options struct {
	list     [][]byte
	expireAt int64
	// untimed is PERSIST for HGETEX, and KEEPTTL for HSETEX.
	untimed          bool
	onlyNew, onlyOld bool
}

// A dialect is how the options of HGETEX and HSETEX differ.
type dialect struct {
	width         int // arguments for each field
	untimed       string
	hasConditions bool
	errTwoTimes   error
}

var (
	getDialect = dialect{1, "persist", false, engine.Error("ERR Only one of EX, PX, EXAT, PXAT or PERSIST arguments can be specified")}
	setDialect = dialect{2, "keepttl", true, engine.Error("ERR Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified")}
)

func (d *dialect) parse(c *engine.Call) (o options, err error) {
	strict := !c.Session.Replaying() // Valkey lets the last of a repeated option win, and passes them all on.
	for i := 2; i < len(c.Args) && err == nil; i++ {
		unit, timed := c.ExpiryOption(i)
		untimed, isCondition := c.Is(i, d.untimed), d.hasConditions && (c.Is(i, "fnx") || c.Is(i, "fxx"))
		switch {
		case strict && (timed || untimed) && (o.untimed || o.expireAt != 0):
			err = d.errTwoTimes
		case untimed:
			o.untimed = true
		case timed && i+1 == len(c.Args):
			err = engine.Error("ERR missing expire time")
		case timed:
			i++
			o.expireAt, err = parseExpireAt(c, i, unit)
		case strict && isCondition && (o.onlyNew || o.onlyOld):
			err = engine.Error("ERR Only one of FXX or FNX arguments can be specified")
		case isCondition:
			o.onlyNew, o.onlyOld = c.Is(i, "fnx"), c.Is(i, "fxx")
		case !c.Is(i, "fields"):
			err = unknownArgument(c.Args[i])
		case o.list != nil:
			err = errFieldsTwice
		default:
			o.list, err = parseList(c, i, d.width, engine.Error("ERR invalid number of fields"))
			i += 1 + len(o.list)
		}
	}
	return o, err // The arity leaves no way to do without FIELDS.
}
