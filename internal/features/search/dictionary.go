package search

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
)

// A dictionary gives a code to each text that a TAG field has, and knows the tags in it.
//
// Writers find common texts without a lock, and count no references: either would
// have all cores write to the same few cache lines. So unused texts stay until a sweep.
// All but codeOf needs the gate exclusively.
type dictionary struct {
	field *Field
	pool  *mem.Pool
	// recent is indexed by a hash of the text.
	recent [4096]atomic.Pointer[phrase]

	mu      sync.Mutex
	byText  map[string]*phrase
	byCode  []*phrase // nil where vacant
	vacant  []uint32
	tags    map[string]*tag
	charged int
}

// A phrase is the whole text of a field.
type phrase struct {
	text string
	code uint32
	tags []*tag
}

type tag struct {
	name    string
	phrases int32 // that have it
	// count is scratch memory for whoever holds the gate, and is left zero.
	count uint32
}

// mapEntryBytes is about what an entry of three words takes in a Go map, with its share of free slots.
const mapEntryBytes = 40

func (p *phrase) size() int {
	return mem.SizeOf[phrase]() + len(p.text) + 8*(1+len(p.tags)) + mapEntryBytes
}
func (t *tag) size() int { return mem.SizeOf[tag]() + len(t.name) + mapEntryBytes }

func newDictionary(field *Field, pool *mem.Pool) *dictionary {
	d := &dictionary{field: field, pool: pool, byText: map[string]*phrase{}, byCode: []*phrase{{}}, tags: map[string]*tag{}}
	d.charge(mem.SizeOf[dictionary]())
	return d
}

func (d *dictionary) charge(bytes int) {
	d.charged += bytes
	d.pool.Charge(bytes)
}

func (d *dictionary) slotOf(text []byte) *atomic.Pointer[phrase] {
	return &d.recent[table.Hash(text)%uint64(len(d.recent))]
}

func (d *dictionary) codeOf(text []byte) uint32 {
	slot := d.slotOf(text)
	p := slot.Load()
	if p == nil || p.text != string(text) {
		d.mu.Lock()
		if p = d.byText[string(text)]; p == nil {
			p = d.add(string(text))
		}
		d.mu.Unlock()
		slot.Store(p)
	}
	return p.code
}

func (d *dictionary) add(text string) *phrase {
	p, bytes := &phrase{text: text, code: uint32(len(d.byCode))}, 0
	if last := len(d.vacant) - 1; last >= 0 {
		p.code, d.vacant = d.vacant[last], d.vacant[:last]
	} else {
		d.byCode = append(d.byCode, nil)
	}
	d.byText[text], d.byCode[p.code] = p, p
	for _, name := range d.field.split(text) {
		t := d.tags[name]
		if t == nil {
			t = &tag{name: strings.Clone(name)}
			d.tags[t.name] = t
			bytes += t.size()
		}
		t.phrases++
		p.tags = append(p.tags, t)
	}
	d.charge(bytes + p.size())
	return p
}

// sweep removes texts whose code has no uses, and reports false if it stopped early to keep the pause short.
func (d *dictionary) sweep(uses []uint32) (done bool) {
	budget := 1 << 14
	for code, p := range d.byCode {
		if p == nil || code == 0 || uses[code] > 0 {
			continue
		}
		if d.remove(p); budget == 0 {
			return false
		}
		budget--
	}
	return true
}

func (d *dictionary) remove(p *phrase) {
	bytes := p.size()
	for _, t := range p.tags {
		if t.phrases--; t.phrases == 0 {
			delete(d.tags, t.name)
			bytes += t.size()
		}
	}
	d.slotOf(mem.StringBytes(p.text)).CompareAndSwap(p, nil)
	delete(d.byText, p.text)
	d.byCode[p.code], d.vacant = nil, append(d.vacant, p.code)
	d.charge(-bytes)
}
