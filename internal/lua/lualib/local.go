package lualib

import "github.com/redstartdb/redstart/internal/lua/vm"

// A local is what the libraries keep for one State.
//
// As on Redis, cjson's settings and the sequence of math.random pass from one script to the next. Scripts are atomic and
// yet run at once, so a run works on copies of both, which it takes when it first needs them and gives back at its end.
type local struct {
	patterns patternCache

	lib       *library      // that the copies are from; nil if there are none
	random    uint64        // zero until taken
	json      jsonSettings  // valid if jsonTaken is set
	jsonTaken *jsonSettings // as they were then
}

func localOf(L *vm.State) *local {
	l, ok := L.Library.(*local)
	if !ok {
		l = new(local)
		L.Library = l
	}
	return l
}

// EndRun lets later runs, in any State, see what this one has changed in the libraries.
func EndRun(L *vm.State) {
	l, ok := L.Library.(*local)
	if !ok || l.lib == nil {
		return
	}
	if l.random != 0 {
		l.lib.random.Store(l.random)
	}
	if l.jsonTaken != nil && l.json != *l.jsonTaken {
		l.lib.changeJSON(l.jsonTaken, &l.json)
	}
	l.lib, l.random, l.jsonTaken = nil, 0, nil
}

// jsonSettings returns the run's copy of the settings of the global cjson.
func (lib *library) jsonSettings(L *vm.State) *jsonSettings {
	l := localOf(L)
	if l.jsonTaken == nil {
		l.lib, l.jsonTaken = lib, lib.json.Load()
		l.json = *l.jsonTaken
	}
	return &l.json
}

// changeJSON stores only the settings that differ, as another run may have changed others.
func (lib *library) changeJSON(before, after *jsonSettings) {
	for stored := false; !stored; {
		current := lib.json.Load()
		merged := *current
		for name, value := range after {
			if value != before[name] {
				merged[name] = value
			}
		}
		stored = lib.json.CompareAndSwap(current, &merged)
	}
}
