package script

import (
	"bytes"
	"strings"

	"github.com/redstartdb/redstart/internal/lua/vm"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// maxReplyDepth is where the reply of a table that contains itself ends.
const maxReplyDepth = 2000

// The fields of the tables that stand for replies which Lua has no type for.
var (
	nameOK, nameErr, nameDouble, nameBigNumber = vm.Name("ok"), vm.Name("err"), vm.Name("double"), vm.Name("big_number")
	nameMap, nameSet                           = vm.Name("map"), vm.Name("set")
	nameVerbatim, nameFormat, nameString       = vm.Name("verbatim_string"), vm.Name("format"), vm.Name("string")
	// nameRelayed is the field that Redis sets in the error of a command.
	nameRelayed = vm.Name("ignore_error_stats_update")
)

// tagged returns a table with one field.
func tagged(L *vm.State, name, value vm.Value) vm.Value {
	t := L.NewTable(0, 1)
	L.SetField(t, name, value)
	return t.Value()
}

// A replyReader turns a command's captured reply into a Lua value.
type replyReader struct {
	L     *vm.State
	reply *resp.Writer
	next  int
}

func (r *replyReader) value() vm.Value {
	L, token := r.L, &r.reply.Tokens[r.next]
	r.next++
	switch text := r.reply.Text(*token); token.Kind {
	case '$':
		return L.Bytes(text)
	case ':':
		return vm.Int(int(token.Int))
	case '_':
		if r.reply.RESP3 {
			return vm.Nil
		}
		return vm.False
	case '+':
		return tagged(L, nameOK, L.Bytes(text))
	case '-':
		t := tagged(L, nameErr, L.Bytes(text))
		L.SetField(t.Table(), nameRelayed, vm.True)
		return t
	case '#':
		return vm.Bool(token.Int != 0)
	case ',':
		return tagged(L, nameDouble, vm.Number(token.Float))
	case '(':
		return tagged(L, nameBigNumber, L.Bytes(text))
	case '=':
		format, body, _ := bytes.Cut(text, []byte(":"))
		t := tagged(L, nameString, L.Bytes(body))
		L.SetField(t.Table(), nameFormat, L.Bytes(format))
		return tagged(L, nameVerbatim, t)
	case '%':
		return tagged(L, nameMap, r.entries(token.Int, true))
	case '~':
		return tagged(L, nameSet, r.entries(token.Int, false))
	case '|': // Scripts do not see attributes.
		r.entries(token.Int, true)
		return r.value()
	}
	t := L.NewTable(int(token.Int), 0)
	for i := range int(token.Int) {
		L.SetAt(t, i+1, r.value())
	}
	return t.Value()
}

func (r *replyReader) entries(n int64, haveValues bool) vm.Value {
	t := r.L.NewTable(0, int(n))
	for range n {
		key, value := r.value(), vm.True
		if haveValues {
			value = r.value()
		}
		r.L.Set(t, key, value)
	}
	return t.Value()
}

// A replier turns a script's result into a reply. It stops once the Writer has overflowed.
type replier struct {
	out      *resp.Writer
	booleans bool // The script has chosen RESP3.
	// limit is the length of out at which tables are no longer entered. A few
	// tables that refer to each other could otherwise make a reply without end.
	limit int
}

// scalarBytes is room for any header or number.
const scalarBytes = 48

func (r *replier) value(v vm.Value, depth int) {
	if fits := r.out.Grow(scalarBytes); !fits {
		return
	}
	switch t := v.Table(); {
	case v.IsString():
		r.out.String(v.Text())
	case v.IsNumber():
		r.out.Int64(vm.Truncate(v.Float()))
	case r.booleans && v.Type() == vm.TypeBoolean:
		r.out.Bool(v == vm.True)
	case v == vm.True:
		r.out.Int(1)
	case t == nil:
		r.out.Null()
	case depth >= maxReplyDepth || len(r.out.Buf) > r.limit:
		r.limit = 0
		r.out.Error("ERR reached lua stack limit")
	default:
		if written := t.HasEntries() && r.tagged(t, depth+1); !written {
			r.array(t, depth+1)
		}
	}
}

func (r *replier) array(t *vm.Table, depth int) {
	length := 0
	for t.At(length+1) != vm.Nil {
		length++
	}
	r.out.Array(length)
	for i := range length {
		r.value(t.At(i+1), depth)
	}
}

func isError(t *vm.Table) bool { return t.Field(nameErr).IsString() }

// fit returns text if there is room for it in the reply, and for the copies that writing it takes.
func (r *replier) fit(text vm.Value) string {
	if fits := r.out.Grow(2*len(text.Text()) + scalarBytes); !fits {
		return ""
	}
	return text.Text()
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

// tagged writes a table that stands for something other than an array, if it does.
func (r *replier) tagged(t *vm.Table, depth int) bool {
	if isError(t) {
		r.out.Error(errorLine(r.fit(t.Field(nameErr))))
	} else if status := t.Field(nameOK); status.IsString() {
		r.out.Status(vm.BeforeNUL(r.fit(status)))
	} else if n := t.Field(nameDouble); n.IsNumber() {
		r.out.Float(n.Float())
	} else if digits := t.Field(nameBigNumber); digits.IsString() {
		r.out.BigNumber(lineBreaks.Replace(r.fit(digits)))
	} else if v := t.Field(nameVerbatim).Table(); v != nil && v.Field(nameFormat).IsString() && v.Field(nameString).IsString() {
		format := vm.BeforeNUL(v.Field(nameFormat).Text())
		r.out.Verbatim((format[:min(len(format), 3)] + "   ")[:3], r.fit(v.Field(nameString)))
	} else if entries := t.Field(nameMap).Table(); entries != nil {
		r.out.Map(entries.Count())
		for key, value, at := entries.Next(0); key != vm.Nil; key, value, at = entries.Next(at) {
			r.value(key, depth)
			r.value(value, depth)
		}
	} else if members := t.Field(nameSet).Table(); members != nil {
		r.out.Set(members.Count())
		for member, _, at := members.Next(0); member != vm.Nil; member, _, at = members.Next(at) {
			r.value(member, depth)
		}
	} else {
		return false
	}
	return true
}
