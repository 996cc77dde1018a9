package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// maxReplyDepth is where the reply of a table that contains itself ends.
const maxReplyDepth = 2000

// A replyReader turns a command's captured reply into a Lua value.
type replyReader struct {
	vm    *interp.VM
	reply *resp.Writer
	next  int
}

func (r *replyReader) value() lua.LValue {
	token := r.reply.Tokens[r.next]
	r.next++
	switch text := r.reply.Text(token); token.Kind {
	case '$':
		return r.vm.String(text)
	case ':':
		return interp.Number(float64(token.Int))
	case '_':
		if r.reply.RESP3 {
			return lua.LNil
		}
		return lua.LFalse
	case '+':
		return tagged("ok", r.vm.String(text))
	case '-':
		t := errorTable(string(text))
		interp.Set(t, lua.LString(relayedMark), lua.LTrue)
		return t
	case '#':
		return lua.LBool(token.Int != 0)
	case ',':
		return tagged("double", lua.LNumber(token.Float))
	case '(':
		return tagged("big_number", lua.LString(text))
	case '=':
		format, body, _ := strings.Cut(string(text), ":")
		t := tagged("string", lua.LString(body))
		interp.Set(t, lua.LString("format"), lua.LString(format))
		return tagged("verbatim_string", t)
	case '%':
		return tagged("map", r.entries(token.Int, r.value))
	case '~':
		return tagged("set", r.entries(token.Int, func() lua.LValue { return lua.LTrue }))
	case '|': // Scripts do not see attributes.
		r.entries(token.Int, r.value)
		return r.value()
	}
	t := r.vm.TakeList(int(token.Int))
	for i := range int(token.Int) {
		t.RawSetInt(i+1, r.value())
	}
	return t
}

func (r *replyReader) entries(n int64, value func() lua.LValue) *lua.LTable {
	t := r.vm.TakeRecord(int(n))
	for range n {
		interp.Set(t, r.value(), value())
	}
	return t
}

// A replier turns a script's result into a reply.
type replier struct {
	out      *resp.Writer
	booleans bool // The script has chosen RESP3.
	// limit is the length of out at which tables are no longer entered. A few
	// tables that refer to each other could otherwise make a reply without end.
	limit int
}

func newReplier(out *resp.Writer, resp3 bool) *replier {
	return &replier{out, resp3, len(out.Buf) + interp.MaxString}
}

func (r *replier) value(v lua.LValue, depth int) {
	switch v := v.(type) {
	case lua.LString:
		r.out.String(string(v))
	case lua.LNumber:
		r.out.Int64(interp.Truncate(float64(v)))
	case lua.LBool:
		if r.booleans {
			r.out.Bool(bool(v))
		} else if v {
			r.out.Int(1)
		} else {
			r.out.Null()
		}
	case *lua.LTable:
		if depth >= maxReplyDepth || len(r.out.Buf) > r.limit {
			r.limit = 0
			r.out.Error("ERR reached lua stack limit")
		} else if !r.tagged(v, depth+1) {
			r.array(v, depth+1)
		}
	default:
		r.out.Null()
	}
}

func (r *replier) array(t *lua.LTable, depth int) {
	length := 0
	for t.RawGetInt(length+1) != lua.LNil {
		length++
	}
	r.out.Array(length)
	for i := range length {
		r.value(t.RawGetInt(i+1), depth)
	}
}

func field[T lua.LValue](t *lua.LTable, name string) (T, bool) {
	value, ok := interp.Field(t, name).(T)
	return value, ok
}

func isError(t *lua.LTable) bool { return interp.Field(t, "err").Type() == lua.LTString }

// tagged writes a table that stands for something other than an array, if it does.
func (r *replier) tagged(t *lua.LTable, depth int) bool {
	if isError(t) {
		r.out.Error(errorText(t))
	} else if status, ok := field[lua.LString](t, "ok"); ok {
		r.out.Status(interp.BeforeNUL(string(status)))
	} else if n, ok := field[lua.LNumber](t, "double"); ok {
		r.out.Float(float64(n))
	} else if digits, ok := field[lua.LString](t, "big_number"); ok {
		r.out.BigNumber(strings.NewReplacer("\r", " ", "\n", " ").Replace(string(digits)))
	} else if format, text, ok := verbatim(t); ok {
		r.out.Verbatim(format, text)
	} else if entries, ok := field[*lua.LTable](t, "map"); ok {
		r.out.Map(count(entries))
		for key, value := range interp.Entries(entries) {
			r.value(key, depth)
			r.value(value, depth)
		}
	} else if members, ok := field[*lua.LTable](t, "set"); ok {
		r.out.Set(count(members))
		for member := range interp.Entries(members) {
			r.value(member, depth)
		}
	} else {
		return false
	}
	return true
}

func verbatim(t *lua.LTable) (format, text string, ok bool) {
	inner, ok := field[*lua.LTable](t, "verbatim_string")
	if !ok {
		return "", "", false
	}
	name, hasFormat := field[lua.LString](inner, "format")
	body, hasBody := field[lua.LString](inner, "string")
	return (interp.BeforeNUL(string(name)) + "   ")[:3], string(body), hasFormat && hasBody
}

func count(t *lua.LTable) (n int) {
	for range interp.Entries(t) {
		n++
	}
	return n
}
