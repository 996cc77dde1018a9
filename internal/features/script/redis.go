package script

import (
	"crypto/sha1"
	"encoding/hex"
	"math"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/version"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

// The bits of redis.set_repl.
const (
	toJournal = 1 << iota
	toReplicas
)

var logLevels = []string{"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"}

// addBasics adds the part of the redis library that also exists while a library of functions loads.
func addBasics(L *vm.State, t *vm.Table) *vm.Table {
	for level, name := range logLevels {
		L.Set(t, vm.Name(name), vm.Int(level))
	}
	L.Set(t, vm.Name("SERVER_NAME"), vm.Name("redstart"))
	addVersion(L, t, "REDIS_VERSION", version.Redis)
	addVersion(L, t, "VALKEY_VERSION", version.Valkey)
	return L.Register(t, vm.Functions{"log": log})
}

func addVersion(L *vm.State, t *vm.Table, name, release string) {
	packed := 0
	for part := range strings.SplitSeq(release, ".") {
		n, _ := number.ParseInt([]byte(part))
		packed = packed<<8 | int(n)
	}
	L.Set(t, vm.Name(name), vm.Name(release))
	L.Set(t, vm.Name(name+"_NUM"), vm.Int(packed))
}

func redisLibrary(L *vm.State) *vm.Table {
	t := L.NewLibrary(vm.Functions{
		"call": call, "pcall": protectedCall,
		"acl_check_cmd": checkPermission, "set_repl": setReplication, "setresp": setProtocol,
		"error_reply": errorReply, "status_reply": statusReply, "sha1hex": sha1hex,
	})
	L.Set(t, vm.Name("REPL_NONE"), vm.Int(0))
	L.Set(t, vm.Name("REPL_AOF"), vm.Int(toJournal))
	L.Set(t, vm.Name("REPL_SLAVE"), vm.Int(toReplicas))
	L.Set(t, vm.Name("REPL_REPLICA"), vm.Int(toReplicas))
	L.Set(t, vm.Name("REPL_ALL"), vm.Int(toJournal|toReplicas))
	return addBasics(L, t)
}

var scriptOnlyFunctions = vm.Functions{
	"replicate_commands": func(L *vm.State) int { return L.Return(vm.True) },
	// These answer as they do outside Redis's debugger.
	"breakpoint": func(L *vm.State) int { return L.Return(vm.False) },
	"debug":      func(*vm.State) int { return 0 },
}

func errorTable(L *vm.State, reply string) vm.Value { return tagged(L, nameErr, L.String(reply)) }

func throw(L *vm.State, message string) { L.Throw(errorTable(L, "ERR "+message)) }

// collectArgs copies the arguments to x.args, or returns what is wrong with them.
func (x *Execution) collectArgs(L *vm.State) (mistake string) {
	values, size := L.Values(1), vm.MaxNumberText
	if len(values) == 0 {
		return "Please specify at least one argument for this redis lib call"
	}
	for _, v := range values {
		switch {
		case v.IsString():
			size += len(v.Text())
		case v.IsNumber():
			size += vm.MaxNumberText
		default:
			return "Lua redis lib command arguments must be strings or integers"
		}
	}
	if size > cap(x.text) {
		L.Charge(size + size/4)
		x.text = make([]byte, 0, size+size/4)
	}
	if len(values) > cap(x.args) {
		L.Charge(2 * 24 * len(values))
		x.args = make([][]byte, 0, 2*len(values))
	}
	text := x.text[:0]
	x.args = x.args[:len(values)]
	for i, v := range values {
		start := len(text)
		if v.IsString() {
			text = append(text, v.Text()...)
		} else {
			text = appendExact(text, v.Float())
		}
		x.args[i] = text[start:len(text):len(text)]
	}
	return ""
}

// appendExact keeps every digit of a number, unlike tostring.
func appendExact(dst []byte, n float64) []byte {
	switch {
	case n == 0:
		return append(dst, '0')
	case math.IsNaN(n):
		return vm.AppendNumber(dst, n, vm.Digits)
	}
	return number.AppendFloat(dst, n)
}

func call(L *vm.State) int {
	result, failed := executionOf(L).call(L)
	if failed {
		return L.Raise(result)
	}
	return L.Return(result)
}

func protectedCall(L *vm.State) int {
	result, _ := executionOf(L).call(L)
	return L.Return(result)
}

// call runs a command. Its result is nil if that is neither wanted nor an error.
func (x *Execution) call(L *vm.State) (result vm.Value, failed bool) {
	if mistake := x.collectArgs(L); mistake != "" {
		return errorTable(L, "ERR "+mistake), true
	}
	x.reply.Reset()
	x.host.Call(x.args, &x.reply)
	failed = x.reply.Tokens[0].Kind == '-'
	if !failed && !L.Wanted() {
		return vm.Nil, false
	}
	replies := replyReader{L: L, reply: &x.reply}
	return replies.value(), failed
}

func checkPermission(L *vm.State) int {
	x := executionOf(L)
	if mistake := x.collectArgs(L); mistake != "" {
		throw(L, mistake)
	}
	permitted, err := x.host.Permits(x.args)
	if err != nil {
		return L.Raise(errorTable(L, err.Error()))
	}
	return L.Return(vm.Bool(permitted))
}

// soleInteger returns the only argument of a function, or zero if that is not a number.
func soleInteger(L *vm.State, function string) int64 {
	if L.Top() != 1 {
		throw(L, "redis."+function+"() requires one argument.")
	}
	n, _ := vm.ToNumber(L.Arg(1))
	return vm.Truncate(n)
}

// setReplication only checks its argument: one journal serves the disk and the replicas, and it gets every write.
func setReplication(L *vm.State) int {
	if soleInteger(L, "set_repl")&^(toJournal|toReplicas) != 0 {
		throw(L, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	return 0
}

func setProtocol(L *vm.State) int {
	protocol := soleInteger(L, "setresp")
	if protocol != 2 && protocol != 3 {
		throw(L, "RESP version must be 2 or 3.")
	}
	executionOf(L).reply.RESP3 = protocol == 3
	return 0
}

func log(L *vm.State) int {
	n, isNumber := vm.ToNumber(L.Arg(1))
	level := int(vm.Truncate(n))
	switch {
	case L.Top() < 2:
		throw(L, "redis.log() requires two arguments or more.")
	case !isNumber:
		throw(L, "First argument must be a number (log level).")
	case level < 0 || level >= len(logLevels):
		throw(L, "Invalid log level.")
	}
	message := L.Buffer()
	for i, word := range L.Values(2) {
		if i > 0 && word.IsText() {
			message = L.Append(message, " ")
		}
		message = L.AppendText(message, word)
	}
	L.Charge(errorCopies * len(message))
	executionOf(L).logger.Log(level, string(message))
	return 0
}

const badReplyArgument = "ERR wrong number or type of arguments"

// errorReply takes the first word as the error's code; a single word gets the code ERR.
func errorReply(L *vm.State) int {
	if !L.Arg(1).IsString() || L.Top() != 1 {
		return L.Return(errorTable(L, badReplyArgument))
	}
	code, message, hasCode := strings.Cut(strings.TrimPrefix(vm.BeforeNUL(L.Arg(1).Text()), "-"), " ")
	if !hasCode {
		code, message = "ERR", code
	}
	return L.Return(tagged(L, nameErr, L.Finish(L.Append(L.Append(L.Append(L.Buffer(), code), " "), strings.Trim(message, "\r\n")))))
}

func statusReply(L *vm.State) int {
	if !L.Arg(1).IsString() || L.Top() != 1 {
		return L.Return(errorTable(L, badReplyArgument))
	}
	return L.Return(tagged(L, nameOK, L.Arg(1)))
}

func sha1hex(L *vm.State) int {
	if L.Top() != 1 {
		throw(L, "wrong number of arguments")
	}
	return L.Return(L.String(digest(mem.StringBytes(L.ToString(L.Arg(1)).Text()))))
}

func digest(text []byte) string {
	sum := sha1.Sum(text)
	return hex.EncodeToString(sum[:])
}
