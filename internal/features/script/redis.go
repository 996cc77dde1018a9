package script

import (
	"crypto/sha1"
	"encoding/hex"
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/version"
	"github.com/redstartdb/redstart/internal/lua/interp"
)

// The bits of redis.set_repl.
const (
	toJournal = 1 << iota
	toReplicas
)

// relayedMark is the field that Redis sets in the error of a command.
const relayedMark = "ignore_error_stats_update"

var logLevels = []string{"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"}

// basicLibrary returns the part of the redis library that also exists while a library of functions loads.
func (r *runtime) basicLibrary() *lua.LTable {
	t := interp.Functions{"log": r.log}.Table()
	for level, name := range logLevels {
		t.RawSetString(name, lua.LNumber(level))
	}
	packed := 0
	for part := range strings.SplitSeq(version.Redis, ".") {
		n, _ := number.ParseInt([]byte(part))
		packed = packed<<8 | int(n)
	}
	t.RawSetString("REDIS_VERSION", lua.LString(version.Redis))
	t.RawSetString("REDIS_VERSION_NUM", lua.LNumber(packed))
	return t
}

func (r *runtime) redisLibrary() *lua.LTable {
	t := interp.Functions{
		"call":          r.caller(true, true),
		"pcall":         r.caller(false, true),
		"acl_check_cmd": r.checkPermission, "set_repl": setReplication, "setresp": r.setProtocol,
		"error_reply": errorReply, "status_reply": statusReply, "sha1hex": sha1hex,
	}.AddTo(r.basicLibrary())
	r.vm.SetQuiet(t.RawGetString("call"), r.caller(true, false))
	t.RawSetString("REPL_NONE", lua.LNumber(0))
	t.RawSetString("REPL_AOF", lua.LNumber(toJournal))
	t.RawSetString("REPL_SLAVE", lua.LNumber(toReplicas))
	t.RawSetString("REPL_REPLICA", lua.LNumber(toReplicas))
	t.RawSetString("REPL_ALL", lua.LNumber(toJournal|toReplicas))
	return t
}

// tagged returns a table with one field, which is how Lua holds the replies it has no type for.
func tagged(tag lua.LString, value lua.LValue) *lua.LTable {
	t := interp.NewRecord(1)
	interp.Set(t, tag, value)
	return t
}

func errorTable(reply string) *lua.LTable { return tagged("err", lua.LString(reply)) }

func isRelayed(v lua.LValue) bool {
	t, ok := v.(*lua.LTable)
	return ok && lua.LVAsBool(interp.Field(t, relayedMark))
}

func throw(L *lua.LState, message string) { interp.Throw(L, errorTable("ERR "+message)) }

// collectArgs puts the arguments in r.args, or returns what is wrong with them.
func (r *runtime) collectArgs(L *lua.LState) (mistake string) {
	r.text, r.args = r.text[:0], r.args[:0]
	for i := range L.GetTop() {
		start := len(r.text)
		switch v := L.Get(i + 1).(type) {
		case lua.LString:
			r.text = append(r.text, v...)
		case lua.LNumber:
			r.text = appendExact(r.text, float64(v))
		default:
			return "Lua redis lib command arguments must be strings or integers"
		}
		r.args = append(r.args, r.text[start:len(r.text):len(r.text)])
	}
	if len(r.args) == 0 {
		return "Please specify at least one argument for this redis lib call"
	}
	return ""
}

// appendExact keeps every digit of a number, unlike tostring.
func appendExact(dst []byte, n float64) []byte {
	switch {
	case n == 0:
		return append(dst, '0')
	case math.IsNaN(n):
		return interp.AppendNumber(dst, n, interp.Digits)
	}
	return number.AppendFloat(dst, n)
}

// caller returns redis.call if errors are raised, and otherwise redis.pcall.
func (r *runtime) caller(raise, wantResult bool) lua.LGFunction {
	return func(L *lua.LState) int {
		result, failed := r.call(L, wantResult)
		if failed && raise {
			interp.Throw(L, result)
		}
		if !wantResult {
			return 0
		}
		L.Push(result)
		return 1
	}
}

// call runs a command. Its result is nil if that is neither wanted nor an error.
func (r *runtime) call(L *lua.LState, wantResult bool) (result lua.LValue, failed bool) {
	if mistake := r.collectArgs(L); mistake != "" {
		return errorTable("ERR " + mistake), true
	}
	r.reply.Reset()
	r.vm.InHost = true
	r.host.Call(r.args, &r.reply)
	r.vm.InHost = false
	if failed = r.reply.Tokens[0].Kind == '-'; failed || wantResult {
		replies := replyReader{vm: r.vm, reply: &r.reply}
		result = replies.value()
	}
	return result, failed
}

func (r *runtime) checkPermission(L *lua.LState) int {
	if mistake := r.collectArgs(L); mistake != "" {
		throw(L, mistake)
	}
	permitted, err := r.host.Permits(r.args)
	if err != nil {
		interp.Throw(L, errorTable(err.Error()))
	}
	return interp.Return(L, lua.LBool(permitted))
}

// soleInteger returns the only argument of a function, or zero if that is not a number.
func soleInteger(L *lua.LState, function string) int64 {
	if L.GetTop() != 1 {
		throw(L, "redis."+function+"() requires one argument.")
	}
	n, _ := interp.ToNumber(L.Get(1))
	return interp.Truncate(n)
}

// setReplication only checks its argument: one journal serves the disk and the replicas, and it gets every write.
func setReplication(L *lua.LState) int {
	if soleInteger(L, "set_repl")&^(toJournal|toReplicas) != 0 {
		throw(L, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	return 0
}

func (r *runtime) setProtocol(L *lua.LState) int {
	protocol := soleInteger(L, "setresp")
	if protocol != 2 && protocol != 3 {
		throw(L, "RESP version must be 2 or 3.")
	}
	r.reply.RESP3 = protocol == 3
	return 0
}

func (r *runtime) log(L *lua.LState) int {
	n, isNumber := interp.ToNumber(L.Get(1))
	level := int(interp.Truncate(n))
	switch {
	case L.GetTop() < 2:
		throw(L, "redis.log() requires two arguments or more.")
	case !isNumber:
		throw(L, "First argument must be a number (log level).")
	case level < 0 || level >= len(logLevels):
		throw(L, "Invalid log level.")
	}
	var words []string
	for i := 2; i <= L.GetTop(); i++ {
		if word, ok := interp.ToString(L.Get(i)); ok {
			words = append(words, word)
		}
	}
	r.logger.Log(level, strings.Join(words, " "))
	return 0
}

const badReplyArgument = "ERR wrong number or type of arguments"

// errorReply takes the first word as the error's code; a single word gets the code ERR.
func errorReply(L *lua.LState) int {
	arg, ok := L.Get(1).(lua.LString)
	if !ok || L.GetTop() != 1 {
		return interp.Return(L, errorTable(badReplyArgument))
	}
	code, message, hasCode := strings.Cut(strings.TrimPrefix(interp.BeforeNUL(string(arg)), "-"), " ")
	if !hasCode {
		code, message = "ERR", code
	}
	return interp.Return(L, errorTable(code+" "+strings.Trim(message, "\r\n")))
}

func statusReply(L *lua.LState) int {
	if L.Get(1).Type() != lua.LTString || L.GetTop() != 1 {
		return interp.Return(L, errorTable(badReplyArgument))
	}
	return interp.Return(L, tagged("ok", L.Get(1)))
}

func sha1hex(L *lua.LState) int {
	if L.GetTop() != 1 {
		throw(L, "wrong number of arguments")
	}
	text, _ := interp.ToString(L.Get(1))
	return interp.Return(L, lua.LString(digest([]byte(text))))
}

func digest(text []byte) string {
	sum := sha1.Sum(text)
	return hex.EncodeToString(sum[:])
}
