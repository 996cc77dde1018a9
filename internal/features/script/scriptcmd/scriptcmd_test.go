package scriptcmd_test

import (
	"bufio"
	"bytes"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/commands"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newEngine(t testing.TB, flags ...string) *engine.Engine {
	e := enginetest.Bare(t, time.Now, flags...)
	must(t, commands.Install(e, commands.Mode{}))
	return e
}

func encode(args ...string) string {
	var request resp.Writer
	request.Strings(args...)
	return string(request.Buf)
}

// do runs a command in a session of its own and returns the reply as it would be sent.
func do(e *engine.Engine, args ...string) string {
	s := e.NewSession()
	s.Feed([]byte(encode(args...)))
	return string(s.Reply.Buf)
}

func expect(t *testing.T, reply, prefix string) {
	t.Helper()
	if !strings.HasPrefix(reply, prefix) {
		t.Fatalf("got %q, want it to start with %q", reply, prefix)
	}
}

// transcript has a command on each line, with | between arguments and ¶ for a line break.
const transcript = `eval|return {KEYS,ARGV}|1|k|a|b
eval|return 1|x
eval|return 1|-1
eval|return 1|1
evalsha|abc|x
evalsha|0000000000000000000000000000000000000000|0
script|load|return 'é'
script|load|x x
eval|return 1|0
script|exists|e0e1f9fabfc9d4800c877a703b823ac0578ff8db|E0E1F9FABFC9D4800C877A703B823AC0578FF8DB|0
evalsha_ro|E0E1F9FABFC9D4800C877A703B823AC0578FF8DB|0
script|flush|now
script|flush|async
evalsha|e0e1f9fabfc9d4800c877a703b823ac0578ff8db|0
script|kill
script|debug|maybe
eval|return redis.call('nosuch')|0
eval|return redis.call('get')|0
eval|return redis.call('multi')|0
eval|return redis.call('set','k','v')|0
eval|return cjson.encode(redis.pcall('incr','k').err)|0
eval|return {pcall(redis.call,'incr','k')}|0
eval|redis.call('select',1) return redis.call('get','k')|0
eval|return {redis.call('get','k'),redis.call('blpop','q',0)}|0
eval|redis.setresp(3) redis.call('sadd','s','m') return {redis.call('smembers','s').set.m,type(redis.call('get','absent'))}|0
eval|return {redis.acl_check_cmd('get','k'),select(2,pcall(redis.acl_check_cmd,'get')),select(2,pcall(redis.acl_check_cmd,'x'))}|0
eval_ro|return redis.call('del','k')|0
eval|#!lua|0
eval|#!js¶|0
eval|#!lua x¶|0
eval|#!lua "¶|0
eval|#!lua flags=x¶|0
eval|#!lua flags=¶error('here')|0
eval|#!lua flags=no-writes,allow-oom¶return redis.call('del','k')|0
eval_ro|#!lua¶return 1|0
function|load|return 1
function|load|#!lua
function|load|#!lua¶
function|load|#!lua a=b¶
function|load|#!lua name=a name=b¶
function|load|#!lua name=a-¶
function|load|#!js name=a¶
function|load|now|#!lua name=a¶
function|load|#!lua name=a¶
function|load|#!lua name=a¶x x
function|load|#!lua name=a¶redis.call('ping')
function|load|#!lua name=a¶return math
function|load|#!lua name=a¶redis.register_function('f')
function|load|#!lua name=a¶redis.register_function('f',1)
function|load|#!lua name=a¶redis.register_function{function_name='f'}
function|load|#!lua name=a¶redis.register_function{function_name='f',callback=function() end,flags={'x'}}
function|load|#!lua name=a¶local n=0 redis.register_function('count',function(keys,args) n=n+args[1] return {n,keys,math.pi} end)
fcall|count|1|k|2
fcall|COUNT|0|3
fcall|count|0
fcall|count|x
fcall_ro|count|0|1
fcall|nosuch|0
function|load|#!lua name=a¶redis.register_function('f',function() end)
function|load|#!lua name=b¶redis.register_function('count',function() end)
function|load|replace|#!lua name=a¶error()
fcall|count|0|1
function|load|replace|#!lua name=a¶redis.register_function{function_name='f',description='d',flags={'allow-stale','no-writes'},callback=function() redis.call('del','k') end}
fcall|count|0|1
fcall|f|0
function|list|withcode|libraryname|A*
function|list|libraryname|b
function|list|libraryname
function|list|x
function|stats
function|kill
function|restore|x
function|restore|x|y
function|flush|x
function|flush|sync|sync
function|delete|a
function|delete|a`

func dialRedis(t *testing.T) *client.Conn {
	conn, err := client.Dial(t.Context(), "tcp", testpeer.Redis.Start(t).Addr, nil)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func parse(t *testing.T, reply string) client.Value {
	value, err := client.ReadValue(bufio.NewReader(strings.NewReader(reply)))
	must(t, err)
	return value
}

func TestRepliesMatchRedis(t *testing.T) {
	e, redis := newEngine(t), dialRedis(t)
	for line := range strings.SplitSeq(transcript, "\n") {
		args := strings.Split(strings.ReplaceAll(line, "¶", "\n"), "|")
		want, _ := redis.Do(args...)
		if got := do(e, args...); !reflect.DeepEqual(parse(t, got), want) {
			t.Errorf("%s\n got %q\nwant %v", line, got, want)
		}
	}
}

func library(name, function, body string) string {
	return "#!lua name=" + name + "\nredis.register_function('" + function + "', function() " + body + " end)"
}

func TestLibrariesMoveToAndFromRedis(t *testing.T) {
	e, redis := newEngine(t), dialRedis(t)
	do(e, "function", "load", library("ours", "one", "return 1"))
	_, err := redis.Do("function", "restore", parse(t, do(e, "function", "dump")).Text)
	must(t, err)
	_, err = redis.Do("function", "load", library("theirs", "two", "return 2"))
	must(t, err)
	both, err := redis.Do("function", "dump")
	must(t, err)

	expect(t, do(e, "function", "restore", both.Text), "-ERR Library ours already exists")
	expect(t, do(e, "fcall", "two", "0"), "-ERR Function not found")
	expect(t, do(e, "function", "restore", both.Text, "replace"), "+OK")
	expect(t, do(e, "fcall", "one", "0")+do(e, "fcall", "two", "0"), ":1\r\n:2")
}

func TestSnapshotsReplaceAllLibrariesOrNone(t *testing.T) {
	saved, loaded := newEngine(t), newEngine(t)
	do(saved, "function", "load", library("new", "f", "return 'new'"))
	do(loaded, "function", "load", library("old", "f", "return 'old'"))
	load := func(more ...[]byte) (err error) {
		var state *engine.SavedState
		saved.System(engine.WholeKeyspace, func(c *engine.Call) { state = c.SaveState() })
		state.Libraries = append(state.Libraries, more...)
		loaded.System(engine.WholeKeyspace, func(c *engine.Call) { err = c.LoadState(state) })
		return err
	}
	if load([]byte("damaged")) == nil {
		t.Error("a damaged library was accepted")
	}
	expect(t, do(loaded, "fcall", "f", "0"), "$3\r\nold")
	must(t, load())
	expect(t, do(loaded, "fcall", "f", "0"), "$3\r\nnew")
}

// records is a journal in memory.
type records [][]byte

func (r *records) Append(_ int, _ uint64, _, _ int, effects []byte) uint64 {
	*r = append(*r, bytes.Clone(effects))
	return uint64(len(*r))
}

func (*records) Wait(uint64) error { return nil }

func (*records) Holds(uint64) bool { return true }

func TestTheJournalGetsAScriptsWritesAsOneRecord(t *testing.T) {
	e, journal := newEngine(t), new(records)
	e.SetJournal(journal)
	do(e, "eval", "return redis.call('get','a')", "0")
	do(e, "eval", "redis.call('rpush','a',1) redis.call('select',3) redis.call('rpush','b',2) error('late')", "0")
	source := library("a", "f", "")
	do(e, "function", "load", source)
	want := records{
		[]byte(encode("MULTI") + encode("rpush", "a", "1") + encode("SELECT", "3") + encode("rpush", "b", "2") + encode("EXEC")),
		[]byte(encode("function", "load", source)),
	}
	if !reflect.DeepEqual(*journal, want) {
		t.Errorf("got %q, want %q", *journal, want)
	}
}

// startSlow starts a command and returns once it has made the engine busy.
func startSlow(e *engine.Engine, args ...string) <-chan string {
	reply := make(chan string, 1)
	go func() { reply <- do(e, args...) }()
	for len(reply) == 0 && !strings.HasPrefix(do(e, "get", "k"), "-BUSY") {
	}
	return reply
}

func TestOnlyTheMatchingKillEndsABusyProgram(t *testing.T) {
	e := newEngine(t, "--busy-reply-threshold", "1")
	const forever = "while true do pcall(redis.call, 'get', 'k') end"
	do(e, "function", "load", library("a", "spin", forever))

	reply := startSlow(e, "eval", forever, "0")
	expect(t, do(e, "function", "kill"), "-BUSY Redis is busy running a script. You can only call SCRIPT KILL")
	expect(t, do(e, "script", "kill"), "+OK")
	expect(t, <-reply, "-ERR Script killed by user with SCRIPT KILL... script: ")

	reply = startSlow(e, "fcall", "spin", "0")
	expect(t, parse(t, do(e, "function", "stats")).Get("running_script").Get("name").Text, "spin")
	expect(t, do(e, "script", "kill"), "-BUSY Redis is busy running a script. You can only call FUNCTION KILL")
	expect(t, do(e, "function", "kill"), "+OK")
	expect(t, <-reply, "-ERR Script killed by user with SCRIPT KILL... script: spin, on @user_function:2.")

	expect(t, do(e, "eval", "for i=1,2 do end return 1", "0"), ":1")
}

func TestAScriptThatHasWrittenCannotBeKilled(t *testing.T) {
	e, finish := newEngine(t, "--busy-reply-threshold", "1"), make(chan struct{})
	wrote := make(chan struct{})
	e.Observe(&engine.Observer{Ran: func(c *engine.Call, _ error) {
		if c.Command.Name == "set" {
			close(wrote)
			<-finish
		}
	}})
	reply := startSlow(e, "eval", "return redis.call('set','k','v')", "0")
	<-wrote
	expect(t, do(e, "script", "kill"), "-UNKILLABLE")
	close(finish)
	expect(t, <-reply, "+OK")
}
