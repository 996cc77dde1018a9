package rdb

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/redstartdb/redstart/internal/base/bulk"
)

// HeaderSize is the length of a file's header.
const HeaderSize = 9

// A Kind tells what a Record holds.
type Kind uint8

// The kinds of record.
const (
	KindKey       Kind = iota + 1 // Key, Meta and Value
	KindAux                       // Key and Data: a property of the file, such as repl-id
	KindFunction                  // Data: the source of a function library
	KindResize                    // DB, Keys and Expiring
	KindModuleAux                 // Key: a module's name for data outside the keyspace. Data: that, for OpenModuleAux
)

// Meta is what a file says of a key beside its value.
type Meta struct {
	DB          int   // not negative, but not checked against any number of databases
	ExpireAt    int64 // 0 for none; may be in the past
	IdleSeconds int64 // -1 if not recorded
	Frequency   int   // the LFU counter, or -1
}

// A Record is one item of a file. It and its slices are valid until the next record is asked for.
type Record struct {
	Kind Kind
	Meta
	Key   []byte
	Data  []byte
	Value Value
	// Hidden means that a module's data is in an auxiliary field, which other servers pass over.
	Hidden bool

	// Keys and Expiring are the input's claims of how many keys follow in DB, and how many of them expire.
	Keys, Expiring int
}

// A Reader reads the records of a file.
type Reader struct {
	src     source
	version Version
	record  Record
	key     []byte // a copy, as the window moves on while the value is read
	valueAt int    // in the window
	done    bool
}

// HasHeader reports whether b opens with the magic word of an RDB file. It looks at 6 bytes at most.
func HasHeader(b []byte) bool {
	return bytes.HasPrefix(b, []byte("REDIS")) || bytes.HasPrefix(b, []byte("VALKEY"))
}

// NewReader reads the header of the file that in is positioned at. Nothing else may use in until
// Next has returned io.EOF; it then stands just past the file, and nothing beyond was waited for.
//
// size is the most that the file can take up, or 0 if that is unknown. With it, a corrupt
// length fails at once; without, only when the input has run out.
func NewReader(in *bufio.Reader, size int64) (*Reader, error) {
	r := &Reader{src: source{in: in, size: size}, key: []byte{}}
	header := r.src.fixed(HeaderSize)
	digits, isValkey := bytes.CutPrefix(header, []byte("VALKEY"))
	if !isValkey {
		digits = header[len("REDIS"):]
	}
	number, err := strconv.ParseUint(string(digits), 10, 16)
	r.version = Version(number)
	if err != nil || !HasHeader(header) {
		r.src.corrupt("not an RDB file")
	} else if !r.version.readable() || number == 0 || isValkey != (r.version == ValkeyVersion) {
		r.src.fail(fmt.Errorf("%w: format version %s", ErrUnsupported, header))
	}
	if r.src.err != nil {
		return nil, r.src.err
	}
	r.record.Value.src = &r.src
	return r, nil
}

// Meter has admit asked before each piece of the file is read. An error from it ends reading.
func (r *Reader) Meter(admit func(bytes int) error) { r.src.admit = admit }

// Reserve makes room for Raw or Defer to read a value of so many bytes, which is otherwise found by doubling.
func (r *Reader) Reserve(bytes int) {
	if size := bytes + releaseBytes + 2*fillBytes; size > cap(r.src.buf) {
		r.src.buf = bulk.Clone(r.src.buf, size+size/8) // Unlike slices.Grow, it touches no page that is not used.
	}
}

// Expect lets the file be of a Dialect other than Common.
func (r *Reader) Expect(d Dialect) { r.src.takesDirect = d == Direct }

// Next returns the next record, first passing over the value of the last one if that was not loaded.
// It returns io.EOF at the end of the file, once the checksum has been verified.
func (r *Reader) Next() (*Record, error) {
	rec := &r.record
	if v := &rec.Value; v.unread {
		v.unread = false
		v.skip(v)
	}
	if r.src.err != nil {
		return nil, rec.Value.Err()
	}
	rec.Kind, rec.Hidden, rec.Value.key = 0, false, nil
	rec.ExpireAt, rec.IdleSeconds, rec.Frequency = 0, -1, -1
	for rec.Kind == 0 && !r.done && r.src.err == nil {
		r.src.release()
		if op := r.src.byte(); op < opTemplate {
			r.readKey(Encoding(op))
		} else {
			r.readOpcode(op)
		}
	}
	switch {
	case r.src.err != nil:
		return nil, rec.Value.Err()
	case r.done:
		return nil, io.EOF
	}
	return rec, nil
}

func (r *Reader) readKey(enc Encoding) {
	r.key = append(r.key[:0], r.src.string()...)
	if r.src.err == nil {
		r.record.Kind, r.record.Key, r.valueAt = KindKey, r.key, r.src.pos
		r.record.Value.reset(&r.src, r.key, enc, r.version)
	}
}

func (r *Reader) readOpcode(op byte) {
	s, rec := &r.src, &r.record
	switch op {
	case opExpireMs:
		rec.ExpireAt = Expiry(s.int64())
	case opExpireSec:
		rec.ExpireAt = Expiry(signed(s.fixed(4)) * 1000)
	case opIdle:
		rec.IdleSeconds = int64(min(s.length(), math.MaxInt64))
	case opFrequency:
		rec.Frequency = int(s.byte())
	case opSelect:
		rec.DB = s.count()
	case opResize:
		rec.Kind, rec.Keys, rec.Expiring = KindResize, s.count(), s.count()
	case opSlotInfo:
		_, _, _ = s.length(), s.length(), s.length() // a slot and its two table sizes
	case opAux:
		rec.Kind, rec.Key, rec.Data = KindAux, s.string(), s.string()
		if name, ok := bytes.CutPrefix(rec.Key, []byte(hiddenModulePrefix)); ok {
			rec.Kind, rec.Key, rec.Hidden = KindModuleAux, name, true
		}
	case opFunction:
		rec.Kind, rec.Data = KindFunction, s.string()
	case opModuleAux:
		start := s.pos
		name := moduleName(s.length())
		s.held, s.pauseAt = true, math.MaxInt
		skipModuleValue(&rec.Value)
		s.held, s.pauseAt = false, 0
		rec.Kind, rec.Key, rec.Data = KindModuleAux, name[:], s.buf[start:s.pos]
	case opFunctionOld:
		s.fail(fmt.Errorf("%w: functions from a release candidate of Redis 7.0", ErrUnsupported))
	case opTemplate:
		s.fail(fmt.Errorf("%w: %s", ErrUnsupported, templatedHash))
	case opVendor:
		what := "a module's metadata on a key"
		if r.version == ValkeyVersion {
			what = "an unfinished slot import"
		}
		s.fail(fmt.Errorf("%w: %s", ErrUnsupported, what))
	case opEnd:
		r.readTrailer()
	}
}

func (r *Reader) readTrailer() {
	s := &r.src
	if r.version >= checksumVersion {
		s.compact()
		// A writer with checksums turned off stores 0.
		if stored := uint64(s.int64()); stored != 0 && stored != s.sum {
			s.corrupt("wrong checksum")
		}
	}
	if r.done = s.err == nil; r.done {
		s.finish()
	}
}
