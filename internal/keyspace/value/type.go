package value

import (
	"math"
	"strconv"

	"github.com/redstartdb/redstart/internal/config"
)

// A Type is what the TYPE command reports. Its number means nothing outside the process.
type Type uint8

// The types that have a tag of their own in an entry. None is that of a missing key.
const (
	None Type = iota
	String
	List
	Set
	ZSet
	Hash
	Stream

	// MaxTypes is above every Type.
	MaxTypes = 1 << 6
)

// Traits are what the keyspace and the engine need to know of a type.
type Traits struct {
	// Name is what TYPE replies and SCAN's TYPE option matches.
	Name string
	// Events is the class of the type's keyspace notifications, or zero if it has none.
	Events config.KeyspaceEvents
	// PackedEncoding is Object.Encoding for a packed value. A type that is never packed has none.
	PackedEncoding func(*Cell) string
	// Addressed says that packed values are used through Refs into them, and so must not be compressed.
	Addressed bool
	// KeptWhenEmpty spares the key when its packed value has no bytes or its Object no elements.
	KeptWhenEmpty bool
	// Fields is set if parts of a value can expire on their own. See Cell.SetFieldsExpire.
	Fields *FieldExpiry
}

// A FieldExpiry lets the engine expire the named parts of a value.
type FieldExpiry struct {
	// Deadline returns the earliest expiry of any field. It gets a copy of the Cell, so that the caller's can stay on the stack.
	Deadline func(Cell) int64
	// RemoveDue removes at most limit of the fields that were due before now, and shows each to visit first.
	RemoveDue func(cell *Cell, now int64, limit int, visit func(name []byte))
	// Command takes a key and fields, and removes them in a replay. Event announces their expiry.
	Command, Event string
}

// These change only while packages are initialized.
var (
	lastType = Stream
	traits   = [MaxTypes]Traits{None: {Name: "none"}}
)

// NewType returns a further Type, for a package-level variable. Its entries take one byte more.
func NewType() Type {
	if lastType == MaxTypes-1 {
		panic("value: too many types")
	}
	lastType++
	return lastType
}

// Types returns every Type but None, whether or not it has been described.
func Types() (all []Type) {
	for t := String; t <= lastType; t++ {
		all = append(all, t)
	}
	return all
}

// Describe gives a type its traits. Only the registry of types calls it.
func Describe(t Type, with Traits) { traits[t] = with }

// Traits panics if the type is not registered.
func (t Type) Traits() *Traits {
	if traits[t].Name == "" {
		panic("value: " + t.String() + " is not registered")
	}
	return &traits[t]
}

func (t Type) String() string {
	if name := traits[t].Name; name != "" {
		return name
	}
	return "type " + strconv.Itoa(int(t))
}

// IsEmptyCollection reports whether the key holds a collection that has lost its last element.
func (c *Cell) IsEmptyCollection() bool {
	switch {
	case !c.Exists() || traits[c.Type()].KeptWhenEmpty:
		return false
	case c.Form() == ObjectForm:
		return c.Object().Len() == 0
	}
	return c.valueLen == 0
}

// Encoding is the nearest name that Redis's OBJECT ENCODING has for the value of an existing key.
func (c *Cell) Encoding() string {
	if o := c.Object(); o != nil {
		return o.Encoding()
	}
	return c.Type().Traits().PackedEncoding(c)
}

// Deadline returns the earliest time at which the key or one of its fields expires, or the largest number.
func (c *Cell) Deadline() int64 {
	deadline := int64(math.MaxInt64)
	if c.FieldsExpire() {
		deadline = c.Type().Traits().Fields.Deadline(*c)
	}
	if at := c.ExpireAt(); at != 0 {
		return min(at, deadline)
	}
	return deadline
}
