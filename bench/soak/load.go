package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// A form is a line of commands with semicolons between. In it # is one number below 200, so
// that the data stays bounded; @ is one that has never been used, so that whatever is
// kept by name and not forgotten piles up; and a word $ is a value of up to 4 KB.

const setUp = "FT.CREATE docs PREFIX 1 doc: SCHEMA colour TAG price NUMERIC; WAIT 1 0"

// writes leave data that is capped, deleted or expiring. Database 1 is a cache that outgrows maxmemory.
const writes = `SELECT 1; SET cache:@ $ EX 600; SET other:@ $ EX 600; SET third:@ $ EX 600; SELECT 0
	SELECT 1; HSET page:@ head $ body $; EXPIRE page:@ 600; RPUSH log:@ $ $; EXPIRE log:@ 600; SELECT 0
	SET session:@ $ PX 500; GETEX session:@ PX 700; INCR counter:#; INCRBYFLOAT float:# 0.5
	APPEND text:@ $; RENAME text:@ moved:@; COPY moved:@ copy:@; UNLINK moved:@; PEXPIRE copy:@ 300
	SETBIT bits:# 1#0 1; BITOP OR both bits:# bits:0; PFADD visitors @; PFCOUNT visitors
	HSET cart:# item# @; HINCRBY cart:# count 1; HSETEX tokens PX 900 FIELDS 1 token@ $
	LPUSH feed:# @; LTRIM feed:# 0 4; RPUSH history $; LTRIM history -100 -1; SORT feed:# STORE sorted
	SADD tags tag#; SADD ids # 1#; SINTERSTORE common ids ids; SADD draw a@ b@; SPOP draw 2
	ZADD board @ player@; ZREMRANGEBYRANK board 0 -301; ZUNIONSTORE top 1 board; GEOADD places 13.# 52.# place#
	XADD events MAXLEN ~ 300 * n @; XGROUP CREATE events g@ 0; XREADGROUP GROUP g@ c@ COUNT 3 STREAMS events >; XGROUP DESTROY events g@
	WATCH guarded:@; MULTI; SET guarded:@ v PX 100; INCR counter:#; EXEC
	EVAL return(redis.call('incr',KEYS[1])) 1 counter:#; EVAL redis.call('set',KEYS[1],cjson.encode({n=@}),'px',200) 1 scripted:@
	FUNCTION LOAD REPLACE library; FCALL touch 1 counter:#
	HSET doc:@ colour c@ price #; PEXPIRE doc:@ 800
	PUBLISH news $; PUBLISH room:@ hello; SPUBLISH shard hello
	RPUSH jobs @; ZADD due @ task@; XADD work MAXLEN 100 * n @`

const library = "#!lua name=soak\nredis.register_function('touch', function(keys) return redis.call('incr', keys[1]) end)"

const reads = `GET counter:#; MGET session:@ float:#; BITCOUNT both; HGETALL cart:#; HRANDFIELD tokens
	LRANGE feed:# 0 -1; SMEMBERS tags; ZRANGE board -10 -1 WITHSCORES; XREVRANGE events + - COUNT 5
	SCAN 0 COUNT 20; DUMP cart:#; GEOSEARCH places FROMLONLAT 13.5 52.5 BYRADIUS 9 km; EVAL_RO return(@) 0`

// waits take what the writes queue, or time out.
const waits = `BLPOP jobs never:@ 0.02; BZPOPMIN due 0.02; LTRIM jobs -100 -1; ZREMRANGEBYRANK due 0 -101
	BLMOVE jobs taken LEFT LEFT 0.02; DEL taken; XREAD BLOCK 20 STREAMS work +; XREAD BLOCK 5 STREAMS never:@ 0
	INCR counter:#; WAIT 1 20; WAITAOF 1 1 5; FT.SEARCH docs * LIMIT 0 3`

// visits are all that a connection sends. It then leaves, in the middle of something.
const visits = `CLIENT SETNAME guest@; GET counter:#
	SUBSCRIBE news room:@; PSUBSCRIBE room:@* __keyevent*:expired; SSUBSCRIBE shard shard:@
	HELLO 3; CLIENT TRACKING ON; GET counter:#; GET session:@
	HELLO 3; CLIENT TRACKING ON BCAST PREFIX cart: PREFIX p@
	WATCH counter:# guarded:@; MULTI; GET counter:#
	XREAD BLOCK 0 STREAMS never:@ nor:@ 0 0
	BLPOP never:@ 0
	WAIT 2 0
	MONITOR
	UNKNOWN@ $`

var (
	lastUnique atomic.Int64
	filler     = strings.Repeat("0123456789abcdef", 256)
)

// pick returns the commands of one of the forms.
func pick(forms string) (commands [][]string) {
	lines := strings.Split(forms, "\n")
	numbers := strings.NewReplacer("#", strconv.Itoa(rand.IntN(200)), "@", strconv.FormatInt(lastUnique.Add(1), 10))
	for command := range strings.SplitSeq(numbers.Replace(lines[rand.IntN(len(lines))]), ";") {
		args := strings.Fields(command)
		for i, arg := range args {
			switch arg {
			case "$":
				args[i] = filler[rand.IntN(len(filler)):]
			case "library":
				args[i] = library
			}
		}
		commands = append(commands, args)
	}
	return commands
}

// clients each work until the context ends.
func (p pair) clients() []func(context.Context) error {
	return []func(context.Context) error{
		p.master.repeat(writes, 8), p.master.repeat(writes, 8), p.master.repeat(reads, 2), p.replica.repeat(reads, 2),
		p.master.repeat(waits, 1), p.master.repeat(waits, 1),
		p.master.visit, p.replica.visit, p.master.listen, p.replica.listen,
	}
}

// paced runs a step fifty times a second at most.
func paced(ctx context.Context, step func() error) error {
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for ; ctx.Err() == nil; <-ticker.C {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// do fails on an error reply, but for the one that a replica gives during a full sync.
func do(conn *client.Conn, commands ...[]string) error {
	_ = conn.SetDeadline(time.Now().Add(time.Minute)) // It fails only where the commands do.
	replies, err := conn.Pipeline(commands...)
	for i, reply := range replies {
		if reply.Err() != nil && !strings.HasPrefix(reply.Text, "LOADING") {
			return fmt.Errorf("%.80q: %w", commands[i], reply.Err())
		}
	}
	return err
}

// repeat returns a client that sends so many of the forms at each step.
func (s *server) repeat(forms string, perStep int) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := s.Dial()
		if err != nil {
			return err
		}
		err = paced(ctx, func() error {
			var commands [][]string
			for range perStep {
				commands = append(commands, pick(forms)...)
			}
			return do(conn, commands...)
		})
		return errors.Join(err, conn.Close())
	}
}

// visit opens a connection at each step, and closes it at the next without reading a reply.
func (s *server) visit(ctx context.Context) error {
	leave := func() error { return nil }
	err := paced(ctx, func() error {
		if err := leave(); err != nil {
			return err
		}
		conn, err := s.Dial()
		if err != nil {
			return err
		}
		leave = conn.Close
		for _, command := range pick(visits) {
			conn.Send(command...)
		}
		return conn.Flush()
	})
	return errors.Join(err, leave())
}

// listen is a subscriber that stays.
func (s *server) listen(ctx context.Context) error {
	conn, err := s.Dial()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // That ends the read.
	for _, err = conn.Do("PSUBSCRIBE", "news", "room:*", "__keyevent@*__:evicted"); err == nil; {
		_, err = conn.Receive()
	}
	return err
}

const cycleSeconds = 15

// chore does what is due at a second of the run.
func (p pair) chore(second int) error {
	switch second % cycleSeconds {
	case 0: // The reading that follows shows the data without the cache, which would hide a leak under maxmemory.
		return p.master.run("SELECT 1; FLUSHDB SYNC; SELECT 0; WAIT 1 0")
	case 2:
		return errors.Join(p.master.run("BGSAVE SCHEDULE"), p.replica.run("BGSAVE SCHEDULE"))
	case 4:
		return p.master.run("CLIENT KILL TYPE replica")
	case 6:
		return p.replica.run("CLIENT KILL TYPE master")
	case 9: // A replica that has gone its own way needs a full sync.
		return p.replica.run(fmt.Sprint("REPLICAOF NO ONE; DEL tags; REPLICAOF 127.0.0.1 ", p.master.Port))
	}
	return nil
}

// run sends a form.
func (s *server) run(form string) error { return do(s.Conn, pick(form)...) }
