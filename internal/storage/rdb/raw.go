package rdb

import (
	"math"
	"slices"
	"strconv"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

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

// AppendRestore appends a RESTORE command that makes the key, in place of any other. It may be repeated.
func (k Raw) AppendRestore(dst []byte) []byte {
	options := []string{"REPLACE", "ABSTTL"}
	if k.IdleSeconds >= 0 {
		options = append(options, "IDLETIME", strconv.FormatInt(k.IdleSeconds, 10))
	} else if k.Frequency >= 0 {
		options = append(options, "FREQ", strconv.Itoa(k.Frequency))
	}
	const framingBytes = 256
	dst = slices.Grow(dst, len(k.Key)+len(k.encoded)+framingBytes)
	dst = resp.AppendHeader(dst, '*', 4+len(options))
	dst = resp.AppendBulk(dst, "RESTORE")
	dst = resp.AppendBulk(dst, k.Key)
	dst = resp.AppendBulkInt(dst, k.ExpireAt)
	dst = resp.AppendHeader(dst, '$', payloadSize(len(k.encoded)))
	start := len(dst)
	dst = append(append(dst, byte(k.Value.Encoding)), k.encoded...)
	dst = append(AppendDumpFooter(dst, start, k.Value.Version), '\r', '\n')
	for _, option := range options {
		dst = resp.AppendBulk(dst, option)
	}
	return dst
}
