package rdb

import "encoding/binary"

const footerSize = 2 + 8

// AppendDumpFooter closes the payload that begins at dst[start]: an encoding and a value, with the
// encoding's version, or any number of AppendFunction records, with BaseVersion.
func AppendDumpFooter(dst []byte, start int, version Version) []byte {
	dst = binary.LittleEndian.AppendUint16(dst, uint16(version))
	return binary.LittleEndian.AppendUint64(dst, updateCRC(0, dst[start:]))
}

// openPayload verifies the footer and returns a source on what precedes it.
func openPayload(payload []byte) (source, Version, error) {
	end := len(payload) - footerSize
	if end < 0 {
		return source{}, 0, ErrFooter
	}
	version := Version(binary.LittleEndian.Uint16(payload[end:]))
	stored := binary.LittleEndian.Uint64(payload[end+2:])
	// As in files, a checksum of 0 means that none was computed.
	if !version.readable() || stored != 0 && stored != updateCRC(0, payload[:end+2]) {
		return source{}, 0, ErrFooter
	}
	return source{buf: payload[:end]}, version, nil
}

// A Dump reads DUMP payloads, one at a time. The zero Dump is ready.
type Dump struct {
	src   source
	value Value
}

// Open returns the value in a payload, which it borrows.
// As in Redis, bytes between the value and the footer are ignored.
func (d *Dump) Open(payload []byte) (*Value, error) {
	src, version, err := openPayload(payload)
	if err != nil {
		return nil, err
	}
	d.src, d.value = src, Value{}
	if d.value.reset(&d.src, nil, Encoding(d.src.byte()), version); d.src.err != nil {
		return nil, d.src.err
	}
	return &d.value, nil
}

// An Extent is how much a value holds. A pack of elements counts as one text.
type Extent struct {
	Texts, Numbers int
	// Bytes is the size of the value without compression. Compressed is that of its longest compressed text.
	Bytes, Compressed int
}

// Extent passes over the value that Open has just returned, and leaves it to be loaded.
func (d *Dump) Extent() Extent {
	src, v := d.src, d.value
	v.src = &src
	v.skip(&v)
	src.skipped.Bytes += src.pos
	return src.skipped
}

// Unpacked is Codec.Unpacked for the value that Open has just returned, which it leaves to be loaded.
func (d *Dump) Unpacked() (bytes int) {
	src, v := d.src, d.value
	if v.src = &src; CodecOf(v.Type).Unpacked == nil {
		return 0
	}
	return CodecOf(v.Type).Unpacked(&v)
}

// ReadFunctionDump returns the source of each library in a FUNCTION DUMP payload, which it borrows.
func ReadFunctionDump(payload []byte) ([][]byte, error) {
	src, _, err := openPayload(payload)
	if err != nil {
		return nil, err
	}
	var libraries [][]byte
	for src.pos < len(src.buf) {
		if src.byte() != opFunction {
			src.corrupt("not a function library")
		}
		libraries = append(libraries, src.string())
	}
	if src.err != nil {
		return nil, src.err
	}
	return libraries, nil
}
