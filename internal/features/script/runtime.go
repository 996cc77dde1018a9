package script

import (
	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
	"github.com/redstartdb/redstart/internal/lua/lualib"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// maxIdleBytes is the most that a runtime keeps in each buffer between programs.
const maxIdleBytes = 1 << 20

// A runtime is a Lua state with Redis's libraries.
type runtime struct {
	vm         *interp.VM
	globals    *lua.LTable  // read-only
	keys, argv *interp.List // always the same tables, which compiled code refers to directly; nil where functions run
	host       Host         // nil while nothing runs
	logger     Logger

	// The command being called.
	args  [][]byte
	text  []byte
	reply resp.Writer
}

// newRuntime lets extend add to the globals and to the redis library before they are sealed.
func newRuntime(extend func(r *runtime, globals, redis *lua.LTable)) *runtime {
	globals := interp.NewTable(0, 0)
	r := &runtime{vm: interp.New(), globals: interp.Strict(globals), reply: resp.Writer{Capture: true}}
	r.vm.Fits, r.reply.MayGrow = r.fits, r.fits
	lualib.Open(r.vm, globals, r.globals)
	redis := r.redisLibrary()
	extend(r, globals, redis)
	globals.RawSetString("redis", interp.ReadOnly(redis))
	return r
}

func (r *runtime) fits(bytes int) bool { return r.host == nil || r.host.Fits(bytes) }

// fill appends strings to an empty table.
func (r *runtime) fill(t *lua.LTable, items [][]byte) *lua.LTable {
	for i, item := range items {
		t.RawSetInt(i+1, r.vm.String(item))
	}
	return t
}

// rest lets go of what a program has used, which may be large.
func (r *runtime) rest() {
	r.host, r.logger = nil, nil
	if r.keys != nil { // A script can keep nothing for the next one. A function can, in its library's variables.
		r.keys.Clear()
		r.argv.Clear()
		r.vm.Recycle()
	}
	if cap(r.text) > maxIdleBytes {
		r.text, r.args = nil, nil
	}
	if cap(r.reply.Buf)+cap(r.reply.Tokens) > maxIdleBytes {
		r.reply.Buf, r.reply.Tokens = nil, nil
	}
}
