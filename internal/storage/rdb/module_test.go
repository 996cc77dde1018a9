package rdb_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"testing"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// A gauge is a module type that keeps a number of 8 bytes and a label.
var gauge = value.NewType()

func init() {
	value.Describe(gauge, value.Traits{Name: "gauge"})
	rdb.Register(gauge, rdb.Codec{
		Forms: []rdb.Form{{Encoding: rdb.EncModule, Module: "DMSk-TYPE"}},
		Append: func(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
			w := rdb.BeginModule(dst, "DMSk-TYPE", 3).Unsigned(binary.LittleEndian.Uint64(cell.Packed()))
			return w.Double(math.Pi).Text(cell.Packed()[8:]).End(), rdb.EncModule
		},
		Load: func(cell *value.Cell, v *rdb.Value, _, _ int64) {
			r := v.Module()
			packed := binary.LittleEndian.AppendUint64(nil, r.Unsigned())
			if v.ModuleVersion != 3 || r.Double() != math.Pi {
				v.Corrupt("not a gauge")
			}
			packed = append(packed, r.Text()...)
			r.End()
			copy(cell.Put(gauge, 0, len(packed)), packed)
		},
	})
}

func TestModuleTypesAreFoundByName(t *testing.T) {
	const packed = "\x01\x02\x03\x04\x05\x06\x07\x08label"
	cell := scratch().Cell()
	copy(cell.Put(gauge, 0, len(packed)), packed)
	record, _ := rdb.Common.AppendCell(nil, cell)
	dumped := rdb.AppendDump(nil, cell)
	if id := "\x07\x81\x0c\xc4\xa4\xf9\x36\x0f\x10\x03"; !bytes.HasPrefix(dumped, []byte(id)) {
		t.Errorf("the payload is %q", dumped)
	}
	expectGauge := func(v *rdb.Value) {
		t.Helper()
		cell := scratch().Cell()
		check(t, v.Load(cell, 9, 0))
		if cell.Type() != gauge || string(cell.Packed()) != packed || cell.ExpireAt() != 9 {
			t.Errorf("loaded a %v of %q", cell.Type(), cell.Packed())
		}
	}
	v, err := new(rdb.Dump).Open(dumped)
	check(t, err)
	expectGauge(v)

	// The first key is passed over, the second loaded in place, and the third by way of a batch.
	r, err := rdb.NewReader(buffered(wrap(bytes.Repeat(record, 3), rdb.BaseVersion)), 0)
	check(t, err)
	next := func() *rdb.Record {
		rec, err := r.Next()
		check(t, err)
		return rec
	}
	next()
	expectGauge(&next().Value)
	next()
	var batch rdb.Batch
	var decoder rdb.BatchReader
	if !r.Defer(&batch, 0, 1000) {
		t.Fatal("it cannot be put in a batch")
	}
	decoder.Begin(&batch, nil)
	expectGauge(&decoder.Next().Value)
	if _, err := r.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("the file ends with %v", err)
	}
}

func TestATypeThatIsNotRegisteredIsNeverSaved(t *testing.T) {
	cell := scratch().Cell()
	cell.Put(value.MaxTypes-1, 0, 1)
	defer func() {
		if recover() == nil {
			t.Error("it was saved as something")
		}
	}()
	rdb.AppendDump(nil, cell)
}
