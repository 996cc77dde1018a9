package concurrency

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// meanwhile has each actor repeat work until stop is called.
func meanwhile(s *scene, actors int, work func(a actor, n int)) (stop func()) {
	var stopped atomic.Bool
	var all sync.WaitGroup
	for n := range actors {
		a := s.connect()
		all.Go(func() {
			for !stopped.Load() {
				work(a, n)
				runtime.Gosched()
			}
		})
	}
	return func() {
		stopped.Store(true)
		all.Wait()
	}
}

func pick(choices ...string) string { return choices[rand.IntN(len(choices))] }

func TestCountsShowNoHalfOfAnything(t *testing.T) {
	const writers = 4
	s := newScene(t)
	var names [writers]int
	for n := range names {
		s.connect().do(fmt.Sprintf("SET %d:0 v", n), "+OK")
	}
	defer meanwhile(s, writers, func(a actor, n int) {
		var commands []string
		for range 20 {
			names[n]++
			commands = append(commands, fmt.Sprintf(pick(
				"RENAME %s %s", "MULTI; DEL %s; SET %s v; EXEC",
				"EVAL redis.call('DEL',KEYS[1])for~i=1,999~do~end~return~redis.call('SET',KEYS[2],1) 2 %s %s",
				"EVAL redis.call('DEL',ARGV[1])for~i=1,999~do~end~return~redis.call('SET',ARGV[2],1) 0 %s %s",
			), fmt.Sprint(n, ":", names[n]-1), fmt.Sprint(n, ":", names[n])))
		}
		a.do(strings.Join(commands, ";"), "+OK")
	})()
	counter := s.connect()
	for range 500 {
		if got := <-counter.start("DBSIZE; RANDOMKEY"); !strings.HasPrefix(got, fmt.Sprint(":", writers, " ")) || strings.HasSuffix(got, "$-1") {
			t.Fatalf("DBSIZE and RANDOMKEY give %q", got)
		}
	}
}

func TestNobodyRobsAWaiter(t *testing.T) {
	for _, workers := range []int{1, 30} { // Many have the pusher take the reach lock.
		s := newScene(t)
		stop := meanwhile(s, 3, func(a actor, _ int) {
			thefts := pick("LPOP A; LPOP B; LPOP C", "MULTI; LPOP B; LPOP A; EXEC", "EVAL return~redis.call('LPOP',ARGV[1]) 0 B", "LMPOP 3 C B A LEFT")
			if got := <-a.start(thefts); strings.Contains(got, "job") {
				t.Errorf("%s got a job that was a waiter's", thefts)
			}
		})
		for i := range workers - 1 {
			s.connect().do(fmt.Sprintf("BLMOVE spare done%d LEFT LEFT 0", i), "")
		}
		mover, popper, pusher := s.connect(), s.connect(), s.connect()
		for range 150 {
			mover.do("BLMOVE A B LEFT LEFT 0", "")
			popper.do("BRPOP C B 0", "")
			var later []actor
			for i := range workers - 1 {
				later = append(later, s.connect())
				later[i].do(fmt.Sprintf("BLMOVE A done%d LEFT LEFT 0", i), "")
			}
			pusher.do(pick("LPUSH A job", "MULTI; SELECT 1; SELECT 0; LPUSH A job; EXEC", "SELECT 1; LPUSH own job; COPY own A DB 0; DEL own; SELECT 0",
				"EVAL return~redis.call('LPUSH',KEYS[1],'job') 1 A", "EVAL return~redis.call('LPUSH',ARGV[1],'job') 0 A"), ":1")
			mover.do("", "job")
			popper.do("", "job")
			for _, a := range later {
				a.session.Close()
			}
			if t.Failed() {
				break
			}
		}
		stop()
	}
}

func TestSubscriberGetsWholeTransactionsBetweenItsConfirmations(t *testing.T) {
	s := newScene(t)
	var sent atomic.Int64
	stop := meanwhile(s, 3, func(a actor, _ int) {
		replies := <-a.start(pick("MULTI; PUBLISH news first; SET A 1; PUBLISH news second; EXEC",
			"EVAL local~n=redis.call('PUBLISH','news','first')redis.call('GET',ARGV[1])return{n,redis.call('PUBLISH','news','second')} 0 A"))
		sent.Add(int64(strings.Count(replies, ":1")))
	})
	stream := regexp.MustCompile(`^\*3 subscribe news :1( \*3 message news first \*3 message news second)* \*3 unsubscribe news :0$`)
	subscriber, received := s.connect(), 0
	for range 3000 {
		got := <-subscriber.start("SUBSCRIBE news") + " " + <-subscriber.start("UNSUBSCRIBE")
		if !stream.MatchString(got) {
			t.Errorf("the subscriber got %q", got)
			break
		}
		received += strings.Count(got, "message")
	}
	stop()
	if int64(received) != sent.Load() {
		t.Errorf("%d messages arrived of %d that PUBLISH counted", received, sent.Load())
	}
}

func TestClientListBesideEverything(t *testing.T) {
	s := newScene(t)
	defer meanwhile(s, 4, func(a actor, _ int) {
		<-a.start(pick("CLIENT LIST", "CLIENT SETNAME n; HELLO 3; SELECT 1; SELECT 0", "SUBSCRIBE news; RESET", "CLIENT TRACKING on; GET A; RESET",
			"WATCH A; MULTI; INCR A; EXEC", "EVAL return~redis.call('INCR',ARGV[1]) 0 A", "LPUSH B job", "MULTI; CLIENT LIST; EXEC"))
	})()
	waiter, lister := s.connect(), s.connect()
	for range 500 {
		<-waiter.start("BLPOP B C 0")
		lister.do("CLIENT LIST TYPE normal; LPUSH C job", "cmd=client|list")
		<-waiter.start("")
	}
}
