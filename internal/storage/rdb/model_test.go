package rdb_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	_ "github.com/redstartdb/redstart/internal/types/all"
	"github.com/redstartdb/redstart/internal/types/hash"
	"github.com/redstartdb/redstart/internal/types/list"
	"github.com/redstartdb/redstart/internal/types/set"
	"github.com/redstartdb/redstart/internal/types/str"
	"github.com/redstartdb/redstart/internal/types/stream"
	"github.com/redstartdb/redstart/internal/types/stream/streamrdb"
	"github.com/redstartdb/redstart/internal/types/zset"
)

// A key is a record held in full, for comparing.
type key struct {
	Name string
	rdb.Meta
	Type     value.Type
	Elements []element
	State    *streamrdb.State
}

type element struct {
	Member, Data string
	Score        float64
	ExpireAt     int64
	ID           stream.ID
	Fields       []string
}

var noMeta = rdb.Meta{IdleSeconds: -1, Frequency: -1}

// collect loads a value and reads it back. Of a stream it shows what is stored, before loading fills in any gaps.
func collect(v *rdb.Value) (key, error) {
	k := key{Type: v.Type, Meta: noMeta}
	if v.Type == value.Stream {
		v.MarkRead()
		k.State = streamrdb.Read(v, func(id stream.ID, fields [][]byte) {
			e := element{ID: id}
			for _, f := range fields {
				e.Fields = append(e.Fields, string(f))
			}
			k.Elements = append(k.Elements, e)
		})
		return k, v.Err()
	}
	cell := scratch().Cell()
	if err := v.Load(cell, 0, 0); err != nil || !cell.Exists() {
		return k, err
	}
	switch cell.Type() {
	case value.String:
		k.Elements = members(string(str.Of(cell).Element().Append(nil)))
	case value.List:
		for r := list.Of(cell).Read(list.Left, 0, list.Of(cell).Len()); r.Len() > 0; {
			k.Elements = append(k.Elements, element{Member: string(r.Next().Append(nil))})
		}
	case value.Set:
		for m := range set.Of(cell).All {
			k.Elements = append(k.Elements, element{Member: string(m.Append(nil))})
		}
	case value.ZSet:
		for m, score := range zset.Of(cell).All {
			k.Elements = append(k.Elements, element{Member: string(m), Score: score})
		}
	case value.Hash:
		for name, c := range hash.Of(cell).All {
			k.Elements = append(k.Elements, element{Member: string(name), Data: string(c.Value().Append(nil)), ExpireAt: c.ExpireAt()})
		}
	}
	k.sortMembers()
	return k, nil
}

// sortMembers also drops repeats, in the types that have no order of their own.
func (k *key) sortMembers() {
	if k.Type != value.List && k.Type != value.Stream {
		slices.SortFunc(k.Elements, func(a, b element) int { return strings.Compare(a.Member, b.Member) })
		k.Elements = slices.CompactFunc(k.Elements, func(a, b element) bool { return a.Member == b.Member })
	}
}

var scratch = sync.OnceValue(func() *value.Scratch {
	s, err := value.NewScratch()
	if err != nil {
		panic(err)
	}
	return s
})

// The encodings that the tests write.
const (
	encString    rdb.Encoding = 0
	encList      rdb.Encoding = 1
	encSet       rdb.Encoding = 2
	encHash      rdb.Encoding = 4
	encSortedSet rdb.Encoding = 5
	encHashTTL   rdb.Encoding = 24
)

func readDump(payload []byte) (key, error) {
	v, err := new(rdb.Dump).Open(payload)
	if err != nil {
		return key{}, err
	}
	return collect(v)
}

type file struct {
	Keys      []key
	Functions []string
}

// readFile decodes values of up to limit bytes by way of a Batch, and others in place.
func readFile(in *bufio.Reader, limit int) (f file, err error) {
	r, err := rdb.NewReader(in, 0)
	var batch rdb.Batch
	for err == nil {
		var rec *rdb.Record
		if rec, err = r.Next(); err != nil {
			break
		}
		switch rec.Kind {
		case rdb.KindFunction:
			f.Functions = append(f.Functions, string(rec.Data))
		case rdb.KindKey:
			if batch.Reset(); limit > 0 && r.Defer(&batch, 7, int32(limit)) {
				var decoder rdb.BatchReader
				if tags := decoder.Begin(&batch, nil); len(tags) != 1 || tags[0] != 7 {
					panic("the batch has lost its tag")
				}
				rec = decoder.Next()
			}
			var k key
			k, err = collect(&rec.Value)
			k.Name, k.Meta = string(rec.Key), rec.Meta
			f.Keys = append(f.Keys, k)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return f, err
}

func buffered(b []byte) *bufio.Reader { return bufio.NewReader(bytes.NewReader(b)) }

func (k *key) encoding() rdb.Encoding {
	if k.Type == value.Stream {
		return k.State.Encoding()
	}
	for _, e := range k.Elements {
		if e.ExpireAt != 0 {
			return encHashTTL
		}
	}
	return map[value.Type]rdb.Encoding{value.String: encString, value.List: encList, value.Set: encSet, value.ZSet: encSortedSet, value.Hash: encHash}[k.Type]
}

func (k *key) entries(yield func(stream.ID, [][]byte) bool) {
	for _, e := range k.Elements {
		var fields [][]byte
		for _, f := range e.Fields {
			fields = append(fields, []byte(f))
		}
		if !yield(e.ID, fields) {
			return
		}
	}
}

func (k *key) appendValue(dst []byte) []byte {
	enc := k.encoding()
	switch {
	case k.Type == value.Stream:
		return streamrdb.Append(dst, k.entries, k.State)
	case enc == encHashTTL:
		dst = rdb.AppendLength(rdb.AppendInt64(dst, 1), len(k.Elements))
	case enc != encString:
		dst = rdb.AppendLength(dst, len(k.Elements))
	}
	for _, e := range k.Elements {
		n, _ := strconv.ParseInt(e.Member, 10, 64)
		switch {
		case enc == encHashTTL:
			dst = rdb.AppendString(rdb.AppendString(rdb.AppendNumber(dst, uint64(e.ExpireAt)), e.Member), e.Data)
		case enc == encHash:
			dst = rdb.AppendString(rdb.AppendString(dst, e.Member), e.Data)
		case enc == encSortedSet:
			dst = rdb.AppendFloat64(rdb.AppendString(dst, e.Member), e.Score)
		case strconv.FormatInt(n, 10) == e.Member:
			dst = rdb.AppendInt(dst, n)
		default:
			dst = rdb.AppendString(dst, e.Member)
		}
	}
	return dst
}

func (k *key) dump() []byte {
	return rdb.AppendDumpFooter(k.appendValue([]byte{byte(k.encoding())}), 0, k.encoding().Version())
}

func (f *file) encode() []byte {
	body, version := rdb.AppendAux(nil, "written-by", "a test"), rdb.BaseVersion
	for _, code := range f.Functions {
		body = rdb.AppendFunction(body, code)
	}
	body = rdb.AppendResize(rdb.AppendSelect(body, 0), len(f.Keys), 0)
	for _, k := range f.Keys {
		body = rdb.AppendSelect(body, k.DB)
		if k.IdleSeconds >= 0 {
			body = rdb.AppendIdle(body, k.IdleSeconds)
		}
		if k.Frequency >= 0 {
			body = rdb.AppendFrequency(body, uint8(k.Frequency))
		}
		body = k.appendValue(rdb.AppendKey(body, k.encoding(), []byte(k.Name), k.ExpireAt))
		version = max(version, k.encoding().Version())
	}
	return wrap(body, version)
}

func wrap(body []byte, version rdb.Version) []byte {
	var d rdb.Digest
	d.Add(body)
	return rdb.AppendTrailer(append(rdb.AppendHeader(nil, version), body...), version, d)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
