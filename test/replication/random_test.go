package replication

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/workload"
)

var (
	episodes = flag.Int("episodes", testpeer.Effort(10, 40), "episodes of a few hundred commands for each pair of servers")
	seed     = flag.Uint64("seed", 1, "seed of the commands and of the mishaps")
)

// unrepeatable commands have outcomes that only their master can know. Each # becomes a small number.
// The last few are those that only one of the peers has.
var unrepeatable = strings.Split(`SADD u:set a# b# c# #|SPOP u:set|SPOP u:set #|SET u:ttl # EX 10000|EXPIRE u:set 10000|GETEX u:ttl PX 9000000|
	SETEX u:ttl# 10000 v|MSETEX 2 u:a # u:b # EX 10000|INCRBYFLOAT u:float 0.#|HINCRBYFLOAT u:hash f 1.#|HSET u:hash f# v g# v|
	HEXPIRE u:hash 10000 FIELDS 1 f#|HGETEX u:hash EX 10000 FIELDS 1 g#|HSETEX u:hash EX 10000 FIELDS 1 h# v|HGETDEL u:hash FIELDS 1 h#|
	XADD u:stream MAXLEN ~ 200 * f #|XGROUP CREATE u:stream g 0 MKSTREAM|XREADGROUP GROUP g c# COUNT 2 STREAMS u:stream >|
	XAUTOCLAIM u:stream g c# 0 0 COUNT 2|XTRIM u:stream MAXLEN ~ #|PFADD u:hll # a#|PFCOUNT u:hll|PUBLISH news #|
	EVAL redis.call('set','u:time',redis.call('time')[2])redis.call('spop','u:set') 0|
	SET u:brief# v PX 1|APPEND u:brief# x|HSETEX u:fleeting PX 1 FIELDS 1 f# v|HINCRBY u:fleeting f# 1|
	SET u:a # IFEQ #|SET u:a # IFEQ # GET|DELIFEQ u:a #|DELEX u:a IFEQ #|HSETEX u:hash XX FIELDS 1 f# w|HSETEX u:new# NX FNX PX 9000000 FIELDS 1 f v|
	XADD u:stream IDMPAUTO producer * f #|INCREX u:counter BYINT # EX 10000`, "|")

func sprinkle(random *rand.Rand) []workload.Command {
	commands := []workload.Command{workload.Cmd("SELECT", "3")}
	for range 40 {
		form := unrepeatable[random.IntN(len(unrepeatable))]
		for strings.Contains(form, "#") {
			form = strings.Replace(form, "#", strconv.Itoa(random.IntN(4)), 1)
		}
		commands = append(commands, workload.Cmd(strings.Fields(form)...))
	}
	// Nothing is left about to expire, and no hash with only fields that have.
	return append(commands, workload.Cmd("HSET", "u:fleeting", "lasting", "v"), workload.Cmd("DEBUG", "SLEEP", "0.003"))
}

// beyondValkey picks out the writes that Valkey lacks or refuses, and those that make a snapshot too new for it.
func beyondValkey(c workload.Command) bool {
	const words = `HEXPIRE HPEXPIRE HEXPIREAT HPEXPIREAT HSETEX HGETEX DELEX IFNE IFDEQ IFDNE DIFF DIFF1 ANDOR ONE
		IDMP IDMPAUTO XCFGSET XIDMPRECORD XNACK XDELEX XACKDEL KEEPREF DELREF ACKED ARSET ARMSET ARINSERT ARRING ARSEEK ARDEL ARDELRANGE
		VADD VREM VSETATTR`
	return has(c, strings.Fields(words)...) || has(c, "0X10") || has(c, "AGGREGATE") && has(c, "COUNT") || has(c, "BYSCORE", "ZREMRANGEBYSCORE") && has(c, "", "(")
}

func has(c workload.Command, words ...string) bool {
	return slices.ContainsFunc(c.Args, func(arg string) bool { return slices.Contains(words, strings.ToUpper(arg)) })
}

// misleadsReplicas picks out what a peer's stream does not convey. A BITFIELD that overflows can lengthen
// a string without a word to replicas, and Valkey takes counts for ENTRIESREAD that Redis would cut down.
func misleadsReplicas(master *server, c workload.Command) bool {
	return master.program != redstart && has(c, "BITFIELD") && has(c, "FAIL") ||
		master.isValkey() && (has(c, "ENTRIESREAD") || has(c, "FIELDS", "HGETDEL") && onlyValkeyAccepts(c.Args))
}

// withoutVectorUpdates removes an element before adding it, as Redis tells replicas of no VADD that replaces a vector.
func withoutVectorUpdates(commands []workload.Command) (safe []workload.Command) {
	for _, c := range commands {
		if i := slices.IndexFunc(c.Args, vectorElement.MatchString); i > 1 && strings.EqualFold(c.Args[0], "VADD") {
			safe = append(safe, workload.Cmd("VREM", c.Args[1], c.Args[i]))
		}
		safe = append(safe, c)
	}
	return safe
}

var vectorElement = regexp.MustCompile(`^e\d+$`)

// onlyValkeyAccepts picks out what stops the link: HGETDEL with another word for FIELDS,
// and field expiries with several conditions or many thousands of years away.
func onlyValkeyAccepts(args []string) bool {
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(arg, "HGETDEL") }); i >= 0 {
		return len(args) < i+3 || !strings.EqualFold(args[i+2], "FIELDS")
	}
	conditions := 0
	for _, arg := range args {
		if n, err := strconv.ParseInt(arg, 10, 64); err == nil && n >= 1<<47 {
			return true
		} else if slices.Contains([]string{"NX", "XX", "GT", "LT"}, strings.ToUpper(arg)) {
			conditions++
		}
	}
	return conditions > 1
}

func TestRandomLoadWithMishaps(t *testing.T) {
	ours := func(*testing.T) string { return redstart }
	redis := func(t *testing.T) string { return testpeer.Redis.Program(t, "server") }
	valkey := func(t *testing.T) string { return testpeer.Valkey.Program(t, "server") }
	dumps := []string{"--appendonly", "no", "--save", "3600 1"}
	for name, pair := range map[string]struct {
		master, replica           func(*testing.T) string
		masterFlags, replicaFlags []string
	}{
		"Redstart to Redstart":            {ours, ours, []string{"--repl-backlog-size", "16kb"}, nil},
		"Redstart to Redstart no journal": {ours, ours, dumps, dumps},
		"Redis to Redstart":               {redis, ours, dumps, nil},
		"Redis from disk to Redstart":     {redis, ours, append([]string{"--repl-diskless-sync", "no"}, dumps...), inMemory},
		"Valkey to Redstart":              {valkey, ours, dumps, nil},
		"Redstart to Valkey":              {ours, valkey, nil, append([]string{"--propagation-error-behavior", "panic"}, dumps...)},
		"Redstart to Redis":               {ours, redis, nil, append([]string{"--propagation-error-behavior", "panic"}, dumps...)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			master := start(t, pair.master(t), pair.masterFlags...)
			w := newWire(t, master)
			runWithMishaps(t, master, w, start(t, pair.replica(t), slices.Concat(pair.replicaFlags, w.replicaOf())...))
		})
	}
}

func runWithMishaps(t *testing.T, master *server, w *wire, replica *server) {
	random := rand.New(rand.NewPCG(*seed, 0))
	load, err := workload.New(*seed)
	must(t, err)
	replica.awaitLink("up")
	for n := range *episodes {
		// A fresh copy would hide a difference, so the data is compared before whatever could lead to one.
		mishap := func() {}
		if n%5 == 4 {
			replica.expectCopyOf(master)
			mishap = pickMishap(random, master, w, replica)
		}
		conn, err := workload.Dial(master.Addr)
		must(t, err)
		done := make(chan error)
		commands := append(load.Episode(n).Commands(), sprinkle(random)...)
		commands = slices.DeleteFunc(commands, func(c workload.Command) bool {
			return misleadsReplicas(master, c) || replica.isValkey() && beyondValkey(c)
		})
		if master.program != redstart {
			commands = withoutVectorUpdates(commands)
		}
		go func() {
			_, err := conn.Do(commands...)
			done <- err
		}()
		process := master.Process
		mishap()
		if err := <-done; master.Process == process {
			must(t, err)
		}
		conn.Close()
	}
	replica.expectCopyOf(master)
}

func pickMishap(random *rand.Rand, master *server, w *wire, replica *server) func() {
	restart := func(s *server, stop func(*testpeer.Process)) func() {
		return func() {
			stop(s.Process)
			s.start()
			w.leadTo(master.Addr)
		}
	}
	mishaps := []func(){
		func() { w.budget.Store(random.Int64N(20000)) },
		func() { w.leadTo(master.Addr) },
		func() { master.do("BGREWRITEAOF") },
		restart(replica, (*testpeer.Process).Kill),
		restart(replica, (*testpeer.Process).Terminate),
		restart(master, (*testpeer.Process).Terminate),
		func() {
			w.budget.Store(random.Int64N(5000)) // It falls in the snapshot.
			restart(master, (*testpeer.Process).Kill)()
		},
	}
	return mishaps[random.IntN(len(mishaps))]
}
