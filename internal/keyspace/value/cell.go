package value

import (
	"encoding/binary"
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value/pattern"
)

// A Cell is a handle on one key, which may be missing. It goes stale when the
// key is changed through another Cell; other keys may change freely.
//
// Bytes that it returns point into the entry. Any change to the Cell may move
// the entry, so they must not be kept across one, or passed as new content to one.
type Cell struct {
	store    *Store
	key      []byte // nil if it is coded, and a peeked Cell has not been asked for it
	hash     uint64
	entry    mem.Ref
	value    mem.Ref
	valueLen int
	nameSize nameSize
	meta     meta
	kind     kind // zero if the key is missing

	// Occupy must be set before a key of a Vacant Store is created. It returns the Store that takes the key instead.
	Occupy func() *Store

	newFieldExpiry int64     // see TakeNewFieldExpiry
	copy           []byte    // of a compressed value, once it has been read
	spelled        *nameRoom // for the name of a peeked Cell
}

func (c *Cell) load(entry, name mem.Ref, size nameSize) {
	h := mem.As[header](entry)
	m := h.meta
	c.entry, c.meta, c.kind, c.valueLen = entry, m, kindOfTag[m&tagMask], h.valueLen()
	c.nameSize, c.value = size, name+mem.Ref(size.bytes()+m.expiryBytes())
	if m.extended() {
		c.kind, c.copy = *c.kindByte(), nil
		c.value++
	}
}

func (c *Cell) kindByte() *kind {
	return mem.As[kind](c.entry + mem.Ref(c.meta.headerBytes()+c.nameSize.bytes()))
}

// Heap is where the value's memory comes from.
func (c *Cell) Heap() *mem.Heap { return c.store.heap }

// Exists reports whether the key has a value.
func (c *Cell) Exists() bool { return c.kind != 0 }

// Type is None for a missing key.
func (c *Cell) Type() Type { return Type(c.kind % MaxTypes) }

// Form is zero for a missing key.
func (c *Cell) Form() Form { return c.meta.form() }

// Packed returns a packed value, which may be changed in place. It is empty for a missing key.
// The bytes may be a copy on Go's heap, so do not turn them into a mem.Ref.
func (c *Cell) Packed() []byte {
	if c.kind >= compressed {
		return c.expanded()
	}
	return c.value.Bytes(c.valueLen)
}

// Object returns the value if it is an Object, or else nil.
func (c *Cell) Object() Object {
	if c.Form() != ObjectForm {
		return nil
	}
	return c.store.objects[c.objectIndex()]
}

// PrefetchObject starts loading what Object reads. The value must be one.
func (c *Cell) PrefetchObject() { mem.PrefetchPointer(&c.store.objects[c.objectIndex()]) }

func (c *Cell) objectIndex() uint32 {
	return binary.LittleEndian.Uint32(c.value.Bytes(objectIndexBytes))
}

// Size is the bytes that the key and its value take.
func (c *Cell) Size() int {
	size := mem.RoundUp(c.entryBytes())
	if o := c.Object(); o != nil {
		size += o.Size()
	}
	return size
}

func (c *Cell) entryBytes() int { return int(c.value-c.entry) + c.valueLen }

// Room returns the longest packed value of a type that takes no more memory than one of n bytes.
func (c *Cell) Room(t Type, n int) int {
	nameBytes := c.likelyNameBytes()
	m := tagOfKind[t] | layoutFor(nameBytes, n, c.ExpireAt())
	before, limit := m.valueOffset(nameBytes), math.MaxUint8
	if m&isWide != 0 {
		limit = MaxPackedBytes
	}
	return min(mem.RoundUp(before+n)-before, limit)
}

// Put gives the key a packed value of n bytes, for the caller to fill, and keeps its expiry.
func (c *Cell) Put(t Type, f Form, n int) []byte { return c.PutExpiring(t, f, n, c.ExpireAt()) }

// PutExpiring is Put and SetExpireAt in one step.
func (c *Cell) PutExpiring(t Type, f Form, n int, expireAt int64) []byte {
	if c.kind == kind(t) && c.Form() == f && n == c.valueLen && f != ObjectForm && c.Marked() && expireAt == c.ExpireAt() {
		return c.stored()
	}
	c.forgetFieldExpiry()
	c.dropObject(maxDeletedAtOnce)
	c.reshape(kind(t), f, expireAt, 0, c.valueLen, n)
	return c.stored()
}

// Splice replaces remove bytes at offset at of an existing packed value with
// add bytes, for the caller to fill. It returns the whole value.
func (c *Cell) Splice(at, remove, add int) []byte {
	if c.IsCompressed() {
		c.expand()
	}
	if remove != add {
		c.reshape(c.kind, c.Form(), c.ExpireAt(), at, remove, add)
	}
	return c.stored()
}

// PutObject gives the key an Object, which it then owns, and keeps its expiry.
func (c *Cell) PutObject(t Type, o Object) {
	index := c.Put(t, ObjectForm, objectIndexBytes)
	binary.LittleEndian.PutUint32(index, c.store.adopt(o))
	if indexed, ok := o.(Indexed); ok {
		indexed.Enter(c)
	}
}

func (c *Cell) dropObject(maxAtOnce int) {
	if c.Form() == ObjectForm {
		c.store.discard(c.store.disown(c.objectIndex()), maxAtOnce)
	}
}

// Delete removes the key if it exists.
func (c *Cell) Delete() { c.delete(maxDeletedAtOnce) }

// Unlink is Delete, but leaves all but the smallest values to be freed in the background.
func (c *Cell) Unlink() { c.delete(maxUnlinkedAtOnce) }

func (c *Cell) delete(maxAtOnce int) {
	if c.Exists() {
		c.dropObject(maxAtOnce)
		c.removeEntry()
	}
}

func (c *Cell) removeEntry() {
	if c.IsCompressed() {
		c.releaseBlock()
	}
	c.forgetFieldExpiry()
	c.store.countExpiry(c.ExpireAt(), 0)
	c.store.table.Remove(c.Heap(), c.hash, c.entry)
	c.store.version.Add(1)
	c.Heap().Free(c.entry)
	c.Hide()
}

// Hide makes the key read as missing through this Cell, which must then not be changed.
func (c *Cell) Hide() { c.entry, c.value, c.valueLen, c.nameSize, c.meta, c.kind = 0, 0, 0, 0, 0, 0 }

// CopyFrom gives the key a copy of the value and expiry of another, existing key.
func (c *Cell) CopyFrom(source *Cell) {
	if o := source.Object(); o != nil {
		c.PutObject(source.Type(), o.Clone(c.Heap()))
		c.noteParts(source.IsCompressed())
	} else if source.IsCompressed() {
		c.Put(source.Type(), source.Form(), 0)
		cold.Block(source.stored()).Retain()
		c.recode(source.kind, source.stored())
	} else {
		copy(c.Put(source.Type(), source.Form(), source.valueLen), source.Packed())
	}
	c.SetExpireAt(source.ExpireAt())
	c.SetFieldsExpire(source.FieldsExpire())
}

// MoveFrom gives the key the value, expiry and access time of another, existing key, and removes that.
func (c *Cell) MoveFrom(source *Cell) {
	if source.Form() == ObjectForm {
		c.leaveVacant()
		source.store.moveLoan(source.Object(), c)
		c.PutObject(source.Type(), source.store.disown(source.objectIndex()))
		c.noteParts(source.IsCompressed())
		c.SetExpireAt(source.ExpireAt())
		c.SetFieldsExpire(source.FieldsExpire())
	} else {
		c.CopyFrom(source)
	}
	c.SetAccess(source.Access())
	source.removeEntry()
}

// ExpireAt is when the key expires, in Unix milliseconds, or zero for never.
func (c *Cell) ExpireAt() int64 {
	if c.meta&hasExpiry == 0 {
		return 0
	}
	// The eight bytes before the value lie within the entry in both layouts.
	at := binary.LittleEndian.Uint64((c.value - wideExpiryBytes).Bytes(wideExpiryBytes))
	if c.meta&isWide == 0 {
		at >>= 8 * (wideExpiryBytes - narrowExpiryBytes)
	}
	return int64(at)
}

// MayExpire reports whether anything in the key has an expiry.
func (c *Cell) MayExpire() bool { return c.meta&hasExpiry != 0 || c.FieldsExpire() }

// SetExpireAt sets the expiry of an existing key; zero removes it.
func (c *Cell) SetExpireAt(at int64) {
	if at != c.ExpireAt() {
		c.reshape(c.kind, c.Form(), at, c.valueLen, 0, 0)
	}
}

// Access returns the 24 bits that eviction keeps on the use of an existing key.
func (c *Cell) Access() uint32 {
	a := &mem.As[header](c.entry).access
	return uint32(a[0]) | uint32(a[1])<<8 | uint32(a[2])<<16
}

// SetAccess stores the low 24 bits of access.
func (c *Cell) SetAccess(access uint32) {
	mem.As[header](c.entry).access = [3]byte{byte(access), byte(access >> 8), byte(access >> 16)}
}

// Marked reports whether an existing key was created or marked since Store.UnmarkAll.
func (c *Cell) Marked() bool { return c.meta&markBit == c.store.marked }

// Mark marks an existing key.
func (c *Cell) Mark() {
	c.meta = c.meta&^markBit | c.store.marked
	mem.As[header](c.entry).meta = c.meta
}

func layoutFor(keyLen, valueLen int, expireAt int64) (m meta) {
	if expireAt != 0 {
		m |= hasExpiry
	}
	if keyLen > maxNarrowName || valueLen > math.MaxUint8 || uint64(expireAt)>>(8*narrowExpiryBytes) != 0 {
		m |= isWide
	}
	return m
}

func (c *Cell) leaveVacant() {
	if c.store.Vacant {
		c.store = c.Occupy()
	}
}

// reshape is the one way in which an entry is created or changes size. It
// splices the value, in place if the allocation still has the right size.
func (c *Cell) reshape(k kind, f Form, expireAt int64, at, remove, add int) {
	valueLen := c.valueLen - remove + add
	if valueLen > MaxPackedBytes {
		panic("value: too long to pack")
	}
	c.leaveVacant()
	var name []byte
	if c.entry == 0 {
		name = c.chooseName(new(pattern.Room))
	} else {
		name = c.storedName()
	}
	m := tagOfKind[k] | meta(f)<<formShift | layoutFor(len(name), valueLen, expireAt) | c.store.marked
	valueOffset := m.valueOffset(len(name))
	if (m|c.meta)&hasExpiry != 0 {
		c.store.countExpiry(c.ExpireAt(), expireAt)
	}
	if c.kind&^k >= compressed {
		c.releaseBlock()
	}
	old, oldValue := c.entry, c.stored()
	if old == 0 || valueOffset != int(c.value-old) || (m^c.meta)&isWide != 0 ||
		valueLen != c.valueLen && mem.RoundUp(valueOffset+valueLen) != mem.RoundUp(c.entryBytes()) {
		c.entry = c.Heap().Alloc(valueOffset + valueLen)
		copy((c.entry + mem.Ref(m.headerBytes())).Bytes(len(name)), name)
		copy((c.entry + mem.Ref(valueOffset)).Bytes(at), oldValue)
	}
	c.value, c.valueLen = c.entry+mem.Ref(valueOffset), valueLen
	if tail := oldValue[at+remove:]; len(tail) > 0 {
		copy(c.stored()[at+add:], tail)
	}
	c.writeHeader(m, k, expireAt)
	switch {
	case old == 0:
		c.SetAccess(c.store.NewAccess)
		c.store.table.Insert(c.Heap(), c.hash, c.entry)
		c.store.version.Add(1)
	case old != c.entry:
		mem.As[header](c.entry).access = mem.As[header](old).access
		c.store.table.Replace(c.hash, old, c.entry)
		c.store.version.Add(1)
		c.Heap().Free(old)
	}
}

func (c *Cell) writeHeader(m meta, k kind, expireAt int64) {
	h := mem.As[header](c.entry)
	c.meta, h.meta, c.kind = m, m, k
	if m.extended() {
		*c.kindByte() = k
	}
	if m&isWide != 0 {
		binary.LittleEndian.PutUint16(h.lengths[:], uint16(c.valueLen))
		binary.LittleEndian.PutUint32((c.entry + narrowHeaderBytes).Bytes(4), uint32(c.nameSize))
		if expireAt != 0 {
			binary.LittleEndian.PutUint64((c.value - wideExpiryBytes).Bytes(wideExpiryBytes), uint64(expireAt))
		}
		return
	}
	h.lengths = [2]byte{byte(c.nameSize), byte(c.valueLen)}
	if expireAt != 0 {
		expiry := (c.value - narrowExpiryBytes).Bytes(narrowExpiryBytes)
		binary.LittleEndian.PutUint32(expiry, uint32(expireAt))
		binary.LittleEndian.PutUint16(expiry[4:], uint16(expireAt>>32))
	}
}
