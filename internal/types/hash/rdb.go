package hash

import (
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// Each has names and values in turn. Only encPlain and encTTL are written.
//
// A TTL is a length: 0 for none, or else the expiry less the base, plus 1.
const (
	encPlain            rdb.Encoding = 4 // counted
	encZipmap           rdb.Encoding = 9
	encZiplist          rdb.Encoding = 13
	encListpack         rdb.Encoding = 16
	encEarlyTTL         rdb.Encoding = 22 // counted, with a TTL before each name; the base is 1
	encEarlyListpackTTL rdb.Encoding = 23 // with an expiry, or 0, after each value
	encTTL              rdb.Encoding = 24 // 8 bytes of base, then as encEarlyTTL
	encListpackTTL      rdb.Encoding = 25 // 8 bytes that are not needed, then as encEarlyListpackTTL
	encValkeyTTL        rdb.Encoding = 22 // counted, with 8 bytes after each value: the expiry, or -1

	// maxStoredExpiry is the latest time that Redis lets a field expire at.
	maxStoredExpiry = 1<<48 - 1
)

// Codec reads and writes hashes.
var Codec = rdb.Codec{
	Forms: []rdb.Form{
		{Encoding: encPlain, Skip: skipPlain},
		{Encoding: encZipmap, Skip: (*rdb.Value).SkipText},
		{Encoding: encZiplist, Skip: (*rdb.Value).SkipText},
		{Encoding: encListpack, Skip: (*rdb.Value).SkipText},
		{Encoding: encEarlyTTL, Since: 12, Skip: skipTTLs},
		{Encoding: encEarlyListpackTTL, Since: 12, Skip: (*rdb.Value).SkipText},
		{Encoding: encTTL, Since: 12, Skip: afterBase(skipTTLs)},
		{Encoding: encListpackTTL, Since: 12, Skip: afterBase((*rdb.Value).SkipText)},
		{Encoding: encValkeyTTL, Since: rdb.ValkeyVersion, Skip: skipValkeyTTLs},
	},
	Append: func(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
		dst, enc := appendRDBHead(dst, cell)
		for name, c := range Of(cell).Skim {
			dst = appendRDBField(dst, enc, name, c)
		}
		return dst, enc
	},
	Freeze: func(cell *value.Cell, out *[]byte) (_ value.Frozen, enc rdb.Encoding) {
		*out, enc = appendRDBHead(*out, cell)
		return Freeze(cell, func(name []byte, c Content) { *out = appendRDBField(*out, enc, name, c) }), enc
	},
	Load: loadRDB,
}

func appendRDBHead(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
	enc := encPlain
	if cell.FieldsExpire() {
		// With a base of 1, expiries are stored as they are, and need no pass to find the earliest.
		dst, enc = rdb.AppendInt64(dst, 1), encTTL
	}
	return rdb.AppendLength(dst, Of(cell).Len()), enc
}

func appendRDBField(dst []byte, enc rdb.Encoding, name []byte, c Content) []byte {
	if enc == encTTL {
		dst = rdb.AppendNumber(dst, uint64(c.ExpireAt()))
	}
	dst = rdb.AppendString(dst, name)
	if c.IsID() {
		return rdb.AppendString(dst, c.SpellID(new(dict.Room)))
	}
	var digits value.Digits
	return rdb.AppendString(dst, c.Value().Bytes(&digits))
}

func skipPlain(v *rdb.Value) {
	for n := v.Count(); n > 0 && v.More(); n-- {
		v.SkipText()
		v.SkipText()
	}
}

func skipTTLs(v *rdb.Value) {
	for n := v.Count(); n > 0 && v.More(); n-- {
		v.Length()
		v.SkipText()
		v.SkipText()
	}
}

func skipValkeyTTLs(v *rdb.Value) {
	for n := v.Count(); n > 0 && v.More(); n-- {
		v.SkipText()
		v.SkipText()
		v.Int64()
	}
}

func afterBase(skip func(*rdb.Value)) func(*rdb.Value) {
	return func(v *rdb.Value) {
		v.Int64()
		skip(v)
	}
}

func loadRDB(cell *value.Cell, v *rdb.Value, _, now int64) {
	base := int64(1)
	if v.Encoding == encTTL || v.Encoding == encListpackTTL {
		base = v.Int64()
	}
	read := readPair
	switch v.Encoding {
	case encPlain:
		v.BeginCounted()
	case encZipmap:
		v.BeginPacked(rdb.Zipmap, 2)
	case encZiplist:
		v.BeginPacked(rdb.Ziplist, 2)
	case encListpack:
		v.BeginPacked(rdb.Listpack, 2)
	case encEarlyListpackTTL, encListpackTTL:
		v.BeginPacked(rdb.Listpack, 3)
		read = readPackedExpiry
	case encEarlyTTL, encTTL:
		v.BeginCounted()
		read = func(v *rdb.Value, m *rdb.Member) { readTTL(v, m, base) }
		if v.Version == rdb.ValkeyVersion {
			read = readValkeyExpiry
		}
	}
	b := NewBuilder(cell)
	defer b.Finish()
	b.Expected = v.Likely()
	v.ReadAhead(read, func(names [][]byte) { Of(cell).Prefetch(new(value.Hint), names, 1) }, func(m *rdb.Member) bool {
		due := m.ExpireAt != 0 && m.ExpireAt < now
		return due || b.Add(m.Name, m.Data, m.ExpireAt)
	})
}

func readPair(v *rdb.Value, m *rdb.Member) { m.Name, m.Data = v.Item(), v.Item() }

func readTTL(v *rdb.Value, m *rdb.Member, base int64) {
	m.ExpireAt = 0
	if ttl := int64(v.Length()); ttl != 0 {
		m.ExpireAt = checkedExpiry(v, base+ttl-1)
	}
	readPair(v, m)
}

func readPackedExpiry(v *rdb.Value, m *rdb.Member) {
	readPair(v, m)
	m.ExpireAt = checkedExpiry(v, v.Pack().Int())
}

func readValkeyExpiry(v *rdb.Value, m *rdb.Member) {
	readPair(v, m)
	m.ExpireAt = rdb.Expiry(v.Int64())
}

func checkedExpiry(v *rdb.Value, ms int64) int64 {
	if ms < 0 || ms > maxStoredExpiry {
		v.Corrupt("field expiry out of range")
		return 0
	}
	return ms
}
