package rdb

import (
	"fmt"

	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// An Encoding is the byte that tells how a value is laid out. Each type's folder names its own.
type Encoding uint8

// A Codec is a type's form in files and DUMP payloads.
type Codec struct {
	// Forms lists every encoding that Load reads, among them those that are written.
	Forms []Form

	// Flat says that a value takes about as much memory as its form, so that no string in that is a pack of elements.
	Flat bool

	// Unpacked, if set, reads v as Load does, and returns the most memory that it takes beyond what its Extent shows.
	Unpacked func(v *Value) (bytes int)

	// Append appends the value of an existing key, and returns the encoding that it used.
	Append func(dst []byte, cell *value.Cell) ([]byte, Encoding)

	// AppendUnlinked is Append without the links, for a type that is value.Linked.
	AppendUnlinked func(dst []byte, cell *value.Cell) ([]byte, Encoding)

	// Freeze is Append a little at a time for an Object, on the terms of value.Frozen. It appends the start
	// to *out, and each Step appends more, as may a change to the value. The caller may empty *out whenever
	// it owns the shard. Without Freeze, a snapshot holds the shard while it appends the whole value.
	Freeze func(cell *value.Cell, out *[]byte) (value.Frozen, Encoding)

	// Direct, if set, has the Append and Freeze of that Dialect.
	Direct *Codec

	// Load reads all of v into a missing key, or calls v.Corrupt. It leaves out fields that expired before now.
	// The caller deletes the key after an error, and else gives it expireAt, unless Load has done so on the way.
	Load func(cell *value.Cell, v *Value, expireAt, now int64)
}

// A Dialect is a choice of forms to write.
type Dialect uint8

const (
	// Common is what Redis reads.
	Common Dialect = iota
	// Direct has some values as they lie in memory. It is only for a replica that has DirectCapability, and is never stored.
	Direct
)

// DirectCapability changes with every change to a direct form.
const DirectCapability = "redstart-direct-1"

func (d Dialect) codecOf(t value.Type) *Codec {
	c := CodecOf(t)
	if d == Direct && c.Direct != nil {
		return c.Direct
	}
	return c
}

// A Form is one encoding of a type.
type Form struct {
	Encoding Encoding
	// Since is the oldest version that has the encoding, if that is above BaseVersion.
	// ValkeyVersion means that it is Valkey's own, which Redis uses for something else.
	Since Version
	// Module is the name, of nine letters, that tells apart the types of EncModule.
	Module string
	// Direct means that only that Dialect has it.
	Direct bool
	// Skip passes over a value by its framing alone, and as fast as it can: one goroutine does so for a whole file.
	// Module types need none.
	Skip func(*Value)
}

// A knownForm is a Form with its type. The zero knownForm stands for an encoding that cannot be read.
type knownForm struct {
	Form
	typ value.Type
}

// These change only while packages are initialized.
var (
	codecs      [value.MaxTypes]Codec
	redisForms  [256]knownForm
	valkeyForms [256]knownForm // from firstValkeyEncoding on
	moduleForms = map[string]*knownForm{}
)

// firstValkeyEncoding is where Valkey's encodings part from Redis's.
const firstValkeyEncoding Encoding = 22

// Register makes a type's values readable and writable. Only the registry of types calls it.
func Register(t value.Type, c Codec) {
	if c.Append == nil || c.Load == nil || len(c.Forms) == 0 {
		panic(fmt.Sprintf("rdb: the codec of %v is incomplete", t))
	}
	codecs[t] = c
	for _, f := range c.Forms {
		known := &redisForms[f.Encoding]
		switch {
		case f.Encoding == EncModule:
			if moduleForms[f.Module] == nil {
				moduleForms[f.Module] = new(knownForm)
			}
			known, f.Skip = moduleForms[f.Module], skipModuleValue
		case f.Since == ValkeyVersion:
			known = &valkeyForms[f.Encoding]
		}
		if known.typ != value.None || f.Skip == nil {
			panic(fmt.Sprintf("rdb: encoding %d of %v is taken, or cannot be skipped", f.Encoding, t))
		}
		*known = knownForm{f, t}
	}
}

// CodecOf panics if the type is not registered.
func CodecOf(t value.Type) *Codec {
	if codecs[t].Append == nil {
		panic("rdb: " + t.String() + " is not registered")
	}
	return &codecs[t]
}

// Version returns the oldest version, not below BaseVersion, that has an encoding that is written.
func (e Encoding) Version() Version { return max(redisForms[e].Since, BaseVersion) }

func formOf(enc Encoding, version Version) *knownForm {
	if version == ValkeyVersion && enc >= firstValkeyEncoding {
		return &valkeyForms[enc]
	}
	return &redisForms[enc]
}
