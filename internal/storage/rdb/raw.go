package rdb

import "math"

// A Raw is a key whose value is still encoded. It is valid as long as its Record.
type Raw struct {
	*Record
	encoded []byte
}

// Version is that of the file.
func (r *Reader) Version() Version { return r.version }

// Raw reads the value of the key that Next just returned, without decoding it. All of it is then in memory.
func (r *Reader) Raw() (Raw, error) {
	s, v := &r.src, &r.record.Value
	s.held, s.pauseAt, v.unread = true, math.MaxInt, false
	v.skip(v)
	s.held, s.pauseAt = false, 0
	if s.err != nil {
		return Raw{}, v.Err()
	}
	return Raw{&r.record, s.buf[r.valueAt:s.pos]}, nil
}

// Skip passes over the value of the key that Next just returned, and returns the length of its DUMP payload.
func (r *Reader) Skip() (payloadBytes int, _ error) {
	s, v := &r.src, &r.record.Value
	start := s.base + int64(r.valueAt)
	v.unread = false
	v.skip(v)
	return payloadSize(int(s.offset() - start)), v.Err()
}

func payloadSize(encodedBytes int) int { return 1 + encodedBytes + footerSize }

// AppendRecord appends the key as a record of a file of the same version, in the database that is selected there.
func (k Raw) AppendRecord(dst []byte) []byte {
	if k.IdleSeconds >= 0 {
		dst = AppendIdle(dst, k.IdleSeconds)
	} else if k.Frequency >= 0 {
		dst = AppendFrequency(dst, uint8(k.Frequency))
	}
	dst, encodingAt := appendKey(dst, k.Key, k.ExpireAt)
	dst[encodingAt] = byte(k.Value.Encoding)
	return append(dst, k.encoded...)
}
