package value_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

var extended, otherExtended = value.NewType(), value.NewType()

func TestCellAgreesWithAModel(t *testing.T) {
	type stored struct {
		bytes        []byte
		expireAt     int64
		typ          value.Type
		form         value.Form
		fieldsExpire bool
	}
	keys := []string{"", "a", strings.Repeat("k", 127), strings.Repeat("k", 128), strings.Repeat("k", 256)}
	rapid.Check(t, func(t *rapid.T) {
		store, model := valuetest.New(t), map[string]stored{}
		for step := range 200 {
			key := rapid.SampledFrom(keys).Draw(t, "key")
			fresh := bytes.Repeat([]byte{byte(step)}, rapid.IntRange(0, 300).Draw(t, "length"))
			cell := store.Cell(key)
			m, exists := model[key]
			switch op := rapid.IntRange(0, 6).Draw(t, "op"); {
			case !exists || op == 0:
				typ := rapid.SampledFrom([]value.Type{value.String, value.Hash, extended, otherExtended}).Draw(t, "type")
				form := value.Form(rapid.IntRange(0, 2).Draw(t, "form"))
				copy(cell.Put(typ, form, len(fresh)), fresh)
				model[key] = stored{fresh, m.expireAt, typ, form, false}
			case op == 1:
				at := rapid.SampledFrom([]int64{0, 1, 1<<48 - 1, 1 << 48, math.MaxInt64}).Draw(t, "expiry")
				cell.SetExpireAt(at)
				m.expireAt = at
				model[key] = m
			case op == 4 && m.typ != value.String:
				m.fieldsExpire = !m.fieldsExpire
				cell.SetFieldsExpire(m.fieldsExpire)
				model[key] = m
			case op == 2:
				cell.Delete()
				delete(model, key)
			case op == 3 && key != "a":
				store.Cell("a").MoveFrom(cell)
				model["a"] = m
				delete(model, key)
			default:
				at := rapid.IntRange(0, len(m.bytes)).Draw(t, "at")
				remove := rapid.IntRange(0, len(m.bytes)-at).Draw(t, "remove")
				copy(cell.Splice(at, remove, len(fresh))[at:], fresh)
				m.bytes = slices.Replace(m.bytes, at, at+remove, fresh...)
				model[key] = m
			}
			expiring, withFields := 0, 0
			for _, key := range keys {
				want, exists := model[key]
				got := store.Cell(key)
				if got.Exists() != exists || !bytes.Equal(got.Packed(), want.bytes) || got.ExpireAt() != want.expireAt {
					t.Fatalf("%q holds %v until %d, want %v", key, got.Packed(), got.ExpireAt(), want)
				}
				if got.Type() != want.typ || got.Form() != want.form || got.FieldsExpire() != want.fieldsExpire {
					t.Fatalf("%q is a %v of form %d, whose fields expire: %v; want %v", key, got.Type(), got.Form(), got.FieldsExpire(), want)
				}
				if want.fieldsExpire {
					withFields++
				}
				expiring += int(min(want.expireAt, 1))
			}
			if store.ExpiringHashes() != withFields {
				t.Fatalf("fields expire in %d values, want %d", store.ExpiringHashes(), withFields)
			}
			if got, _ := store.Expiring(); got != expiring || store.Len() != len(model) {
				t.Fatalf("%d keys and %d expiring, want %d and %d", store.Len(), got, len(model), expiring)
			}
		}
	})
}

func TestPuttingAValueOfTheSameShapeMarksItsKey(t *testing.T) {
	store := valuetest.New(t)
	store.Cell("k").Put(value.String, 0, 3)
	store.UnmarkAll()
	if store.Cell("k").Put(value.String, 0, 3); !store.Cell("k").Marked() {
		t.Error("a snapshot would take the new value for the old")
	}
}

func TestCodedNamesAreInvisible(t *testing.T) {
	const keys = 20_000
	forms := []string{"user:%d", "myapp:production:%032x:state", strings.Repeat("long:", 40) + "%d"}
	nameOf := func(i int) string { return fmt.Sprintf(forms[i%len(forms)], i) }
	store, wanted := valuetest.New(t), map[string]string{}
	for i := range keys {
		name := nameOf(i)
		wanted[name] = strings.Repeat("v", i%2*300) + strconv.Itoa(i) // Half are wide.
		copy(store.Cell(name).Put([]value.Type{value.String, extended}[i/2%2], 0, len(wanted[name])), wanted[name])
	}
	for i := 0; i < keys; i += 5 {
		store.Cell(nameOf(i)).SetExpireAt(1)
		store.Cell(nameOf(i+1)).Splice(0, len(wanted[nameOf(i+1)])-1, 0)
		wanted[nameOf(i+1)] = strconv.Itoa((i + 1) % 10)
		store.Cell(nameOf(i + 2)).Delete()
		delete(wanted, nameOf(i+2))
	}
	store.Compact()
	var cell value.Cell
	coded := 0
	for entry := range store.All {
		store.Peek(&cell, entry)
		name := string(cell.AppendName(nil))
		opened := store.Cell(name)
		if string(cell.Name()) != name || cell.NameHash() != opened.Hash() || string(cell.Packed()) != wanted[name] || string(opened.Packed()) != wanted[name] {
			t.Fatalf("%q, or %q, holds %q and %q", name, cell.Name(), cell.Packed(), opened.Packed())
		}
		if cell.Size() < len(name)+len(wanted[name]) {
			coded++
		}
	}
	if store.Len() != len(wanted) || coded < len(wanted)/4 {
		t.Errorf("%d keys, want %d; %d are smaller than their bytes", store.Len(), len(wanted), coded)
	}
}
