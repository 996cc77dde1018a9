package rdb

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"testing"
)

// A key is a record held in full, for comparing.
type key struct {
	Name string
	Meta
	Type     Type
	Elements []element
	State    *StreamState
}

type element struct {
	Member, Data string
	Score        float64
	ExpireAt     int64
	ID           StreamID
	Fields       []string
}

var noMeta = Meta{IdleSeconds: -1, Frequency: -1}

func collect(v *Value) (key, error) {
	k := key{Type: v.Type, Meta: noMeta}
	claimed := v.Len()
	for v.Next() {
		e := element{Member: string(v.Member)}
		switch v.Type {
		case Hash:
			e.Data, e.ExpireAt = string(v.Data), v.ExpireAt
		case SortedSet:
			e.Score = v.Score
		case Stream:
			e = element{ID: v.ID}
			for _, f := range v.Fields {
				e.Fields = append(e.Fields, string(f))
			}
		}
		k.Elements = append(k.Elements, e)
	}
	if v.Type == Stream {
		k.State, _ = v.StreamState() // Err repeats the error.
	}
	if v.Err() == nil && claimed >= 0 && claimed != len(k.Elements) {
		panic("Len disagrees with Next")
	}
	return k, v.Err()
}

func readDump(payload []byte) (key, error) {
	v, err := new(Dump).Open(payload)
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
	r, err := NewReader(in, 0)
	var batch Batch
	for err == nil {
		var rec *Record
		if rec, err = r.Next(); err != nil {
			break
		}
		switch rec.Kind {
		case KindFunction:
			f.Functions = append(f.Functions, string(rec.Data))
		case KindKey:
			if batch.Reset(); limit > 0 && r.Defer(&batch, 7, int32(limit)) {
				var decoder BatchReader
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

func (k *key) encoding() Encoding {
	if k.Type == Stream {
		return k.State.Encoding()
	}
	for _, e := range k.Elements {
		if e.ExpireAt != 0 {
			return EncHashTTL
		}
	}
	return map[Type]Encoding{String: EncString, List: EncList, Set: EncSet, SortedSet: EncSortedSet, Hash: EncHash}[k.Type]
}

func (k *key) entries(yield func(StreamID, [][]byte) bool) {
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
	case k.Type == Stream:
		return AppendStream(dst, k.entries, k.State)
	case enc == EncHashTTL:
		dst = AppendHashTTLHeader(dst, len(k.Elements))
	case enc != EncString:
		dst = AppendLength(dst, len(k.Elements))
	}
	for _, e := range k.Elements {
		n, _ := strconv.ParseInt(e.Member, 10, 64)
		switch {
		case enc == EncHashTTL:
			dst = AppendFieldTTL(dst, []byte(e.Member), []byte(e.Data), e.ExpireAt)
		case enc == EncHash:
			dst = AppendField(dst, []byte(e.Member), []byte(e.Data))
		case enc == EncSortedSet:
			dst = AppendScored(dst, []byte(e.Member), e.Score)
		case strconv.FormatInt(n, 10) == e.Member:
			dst = AppendInt(dst, n)
		default:
			dst = AppendString(dst, e.Member)
		}
	}
	return dst
}

func (k *key) dump() []byte {
	return AppendDumpFooter(k.appendValue(AppendDumpHeader(nil, k.encoding())), 0, k.encoding().Version())
}

func (f *file) encode() []byte {
	body, version := AppendAux(nil, "written-by", "a test"), BaseVersion
	for _, code := range f.Functions {
		body = AppendFunction(body, code)
	}
	body = AppendResize(AppendSelect(body, 0), len(f.Keys), 0)
	for _, k := range f.Keys {
		body = AppendSelect(body, k.DB)
		if k.IdleSeconds >= 0 {
			body = AppendIdle(body, k.IdleSeconds)
		}
		if k.Frequency >= 0 {
			body = AppendFrequency(body, uint8(k.Frequency))
		}
		body = k.appendValue(AppendKey(body, k.encoding(), []byte(k.Name), k.ExpireAt))
		version = max(version, k.encoding().Version())
	}
	return wrap(body, version)
}

func wrap(body []byte, version Version) []byte {
	var d Digest
	d.Add(body)
	return AppendTrailer(append(AppendHeader(nil, version), body...), version, d)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
