package concurrency

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/workload"
)

var (
	stormRounds = flag.Int("rounds", testpeer.Effort(1, 3), "how often the storm blows and the server restarts")
	stormSeed   = flag.Uint64("seed", 1, "the seed of the storm's commands")
)

const (
	stormClients  = 4
	stormEpisodes = 4 // for each client and round

	// inflate makes the value under a random key large enough to be saved in pieces.
	inflate = `local k = redis.call('RANDOMKEY') if not k then return end
		local t, pad = redis.call('TYPE', k).ok, string.rep('x', 300)
		for i = 1, 500 do
			if t == 'string' then redis.call('APPEND', k, pad)
			elseif t == 'list' then redis.call('RPUSH', k, pad)
			elseif t == 'set' then redis.call('SADD', k, pad .. i, i)
			elseif t == 'zset' then redis.call('ZADD', k, i, pad .. i)
			elseif t == 'hash' then redis.call('HSET', k, pad .. i, i)
			else redis.call('XADD', k, '*', 'f', pad) end
		end`
	// doom gives a random key, or some of its fields, a moment to live.
	doom = `local k = redis.call('RANDOMKEY') if not k then return end
		if redis.call('TYPE', k).ok ~= 'hash' then return redis.call('PEXPIRE', k, ARGV[1]) end
		for _, f in ipairs(redis.call('HRANDFIELD', k, 5)) do redis.call('HPEXPIRE', k, ARGV[1], 'FIELDS', 1, f) end`
)

// In these, KEY is a key of the workload, PLAYER a client that sends it, and N a small number.
var (
	disturbances = []string{
		"EVAL DOOM 0 N", "EVAL DOOM 0 N", "EVAL DOOM 0 N", "EVAL DOOM 0 N", "EVAL DOOM 0 N", "EVAL INFLATE 0",
		"RENAME KEY KEY", "COPY KEY KEY REPLACE", "MOVE KEY 1", "UNLINK KEY", "SWAPDB 0 1; SCAN 0 COUNT 100; SWAPDB 0 1",
		"CLIENT UNBLOCK PLAYER", "CLIENT UNBLOCK PLAYER", "CLIENT UNBLOCK PLAYER ERROR",
		"BGSAVE", "MEMORY PURGE", "INFO everything", "CLIENT LIST", "CLIENT PAUSE 1 WRITE", "CLIENT KILL TYPE pubsub",
		"CONFIG SET maxmemory 700kb; EVAL INFLATE 0; CONFIG SET maxmemory 4mb",
		"MULTI; INFO; SCAN 0; BGSAVE; SELECT 1; FLUSHDB ASYNC; SELECT 0; MEMORY STATS; WAIT 0 0; EXEC",
	}
	waits = []string{
		"BLPOP KEY 0.002", "BLMOVE KEY KEY LEFT RIGHT 0.002", "BZPOPMIN KEY KEY 0.002", "BLMPOP 0.002 2 KEY KEY LEFT COUNT N",
		"XREAD BLOCK 2 STREAMS KEY $", "XGROUP CREATE x1 w 0 MKSTREAM; XREADGROUP GROUP w c BLOCK 2 CLAIM N STREAMS x1 >",
	}
	listeners = []string{
		"HELLO 3; CLIENT TRACKING on; MGET KEY KEY; PSUBSCRIBE *", "HELLO 3; CLIENT TRACKING on BCAST; SUBSCRIBE c", "MONITOR",
	}
)

// A storm is every feature at once, on the same few keys.
type storm struct {
	t       *testing.T
	addr    string
	keys    []string
	millis  atomic.Int64 // on the server's clock, since start
	players [stormClients]atomic.Int64
	blowing atomic.Bool
}

// TestStorm requires that the server survives, and that a restart brings back exactly what it held.
func TestStorm(t *testing.T) {
	generator, _ := workload.New(*stormSeed)
	s, start := &storm{t: t}, time.Now()
	options := redstart.Options{
		Dir:   t.TempDir(),
		Clock: func() time.Time { return start.Add(time.Duration(s.millis.Load()) * time.Millisecond) },
		Args: []string{"--save", "", "--appendfsync", "no", "--notify-keyspace-events", "KEA",
			"--maxmemory-policy", "allkeys-lru", "--proto-max-bulk-len", "1mb"},
	}
	var held workload.Contents
	for round := 0; ; round++ {
		server, err := redstart.Start(options)
		if err != nil {
			t.Fatalf("start %d: %v", round, err)
		}
		s.addr = server.Addr()
		if difference := held.Diff(s.contents()); difference != "" {
			t.Errorf("start %d: %s", round, difference)
		}
		last := round == *stormRounds || t.Failed()
		if !last {
			s.blow(generator, round)
			held = s.contents()
			t.Logf("round %d ends with %d answers", round, len(held))
		}
		if err := server.Close(); err != nil {
			t.Fatal(err)
		}
		if last {
			return
		}
	}
}

func (s *storm) contents() workload.Contents {
	contents, err := workload.ReadAll(s.addr)
	if err != nil {
		s.t.Fatal(err)
	}
	return contents
}

func (s *storm) blow(generator *workload.Generator, round int) {
	episodes := make([]workload.Episode, stormClients*stormEpisodes)
	s.keys = nil
	for i := range episodes {
		episodes[i] = generator.Episode(round*len(episodes) + i)
		for _, command := range episodes[i].Commands() {
			if len(command.Args) > 1 && len(command.Args[1]) <= 4 {
				s.keys = append(s.keys, command.Args[1])
			}
		}
	}
	random := func(n int) *rand.Rand { return rand.New(rand.NewPCG(*stormSeed, uint64(round<<8+n))) }
	var clients, others sync.WaitGroup
	s.blowing.Store(true)
	others.Go(func() { s.repeat(random(0), disturbances) })
	others.Go(func() { s.repeat(random(1), waits) })
	others.Go(func() { s.repeat(random(2), waits) })
	others.Go(func() { s.listen(random(3)) })
	for n := range stormClients {
		clients.Go(func() {
			for i, episode := range episodes[n*stormEpisodes:][:stormEpisodes] {
				if n == 0 && i == 1 {
					s.once("BGREWRITEAOF")
				}
				s.play(n, random(4+n*stormEpisodes+i), episode)
			}
		})
	}
	clients.Wait()
	s.blowing.Store(false)
	others.Wait()
	// With the clock set back, nothing expires while the data is compared.
	s.millis.Store(0)
	s.once("CONFIG SET maxmemory 0")
}

func (s *storm) dial() *client.Conn {
	conn, err := client.Dial(s.t.Context(), "tcp", s.addr, nil)
	if err != nil {
		panic(err)
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

// send runs commands that are separated by semicolons. Any reply will do.
func (s *storm) send(conn *client.Conn, r *rand.Rand, commands string) error {
	for command := range strings.SplitSeq(commands, ";") {
		args := strings.Fields(command)
		for i, arg := range args {
			switch arg {
			case "KEY":
				args[i] = s.keys[r.IntN(len(s.keys))]
			case "N":
				args[i] = strconv.Itoa(1 + r.IntN(5))
			case "PLAYER":
				args[i] = strconv.FormatInt(s.players[r.IntN(stormClients)].Load(), 10)
			case "DOOM":
				args[i] = doom
			case "INFLATE":
				args[i] = inflate
			}
		}
		conn.Send(args...)
		if err := conn.Flush(); err != nil {
			return err
		}
		if _, err := conn.Receive(); err != nil {
			return err
		}
	}
	return nil
}

func (s *storm) once(commands string) {
	conn := s.dial()
	defer func() { _ = conn.Close() }()
	if err := s.send(conn, nil, commands); err != nil {
		s.t.Errorf("%s: %v", commands, err)
	}
}

func (s *storm) repeat(r *rand.Rand, choices []string) {
	conn := s.dial()
	defer func() { _ = conn.Close() }()
	for s.blowing.Load() {
		s.millis.Add(1)
		choice := choices[r.IntN(len(choices))]
		if err := s.send(conn, r, choice); err != nil {
			s.t.Errorf("%s: %v", choice, err)
			return
		}
	}
}

// listen keeps clients coming and going that get pushes, and that may be killed.
func (s *storm) listen(r *rand.Rand) {
	for s.blowing.Load() {
		conn := s.dial()
		_ = conn.SetDeadline(time.Now().Add(20 * time.Millisecond))
		for err := s.send(conn, r, listeners[r.IntN(len(listeners))]); err == nil; {
			_, err = conn.Receive()
		}
		_ = conn.Close()
	}
}

// play sends an episode in short pipelines, with some arguments swapped for others of the command or its neighbour.
func (s *storm) play(player int, r *rand.Rand, episode workload.Episode) {
	conn, err := workload.Dial(s.addr)
	if err != nil {
		panic(err)
	}
	defer conn.Close()
	if replies, err := conn.Do(workload.Cmd("CLIENT", "ID")); err == nil {
		id, _ := strconv.ParseInt(replies[0].Text, 10, 64)
		s.players[player].Store(id)
	}
	for steps := range slices.Chunk(episode, 8) {
		commands := workload.Episode(steps).Commands()
		for i, command := range commands {
			args, donor := slices.Clone(command.Args), commands[max(i-r.IntN(2), 0)].Args
			if len(args) > 1 && r.IntN(4) == 0 {
				args[1+r.IntN(len(args)-1)] = donor[r.IntN(len(donor))]
			}
			commands[i] = workload.Cmd(args...)
		}
		if replies, err := conn.Do(commands...); err != nil {
			s.t.Errorf("%.200s: %v", commands[len(replies)], err)
			return
		}
	}
}
