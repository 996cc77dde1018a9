package consensus

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/redstartdb/redstart/internal/storage/vfs"
)

var (
	seeds     = flag.Uint64("seeds", 30, "how many simulations to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first")
)

const (
	epochs        = 6
	epochSteps    = 400
	settleSteps   = 3000
	smallestGroup = 3
	largestGroup  = 6
)

// A world is a group with its network, disks and clients, all driven by one seed.
//
// Messages are lost, doubled, delayed and cut off in one direction or both. Clocks stop. Hosts pause,
// die at any file operation, and lose what was not synced. One at a time may lose its
// whole disk. Meanwhile members are added and removed, and leaders hand over.
type world struct {
	t      *testing.T
	random *rand.Rand
	hosts  []*host
	homes  map[uint64]*host // of every id there has been
	now    int
	net    []parcel
	cut    map[[2]*host]bool
	loss   float64
	delay  int

	shown     string            // the most data that any reply has shown
	applied   map[uint64]string // the data after each entry
	counts    map[string]int
	submitted map[string]bool // the effects of each round
}

type parcel struct {
	due      int
	from, to *host
	message  *pb.Message
	file     string
}

func (w *world) must(err error) {
	if w.t.Helper(); err != nil {
		w.t.Fatalf("step %d: %v", w.now, err)
	}
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }
func (w *world) newID() uint64         { return 1 + w.random.Uint64N(1<<62) }
func (w *world) anyHost() *host        { return w.hosts[w.random.IntN(len(w.hosts))] }

// acknowledge checks that a reply is linearizable: it extends, or is part of, the
// one history that replies show, and misses nothing that was shown before its request.
func (w *world) acknowledge(r reply) {
	switch w.counts["replies"]++; {
	case len(r.shows) < r.known:
		w.t.Fatalf("step %d: a reply shows %d bytes after another had shown %d", w.now, len(r.shows), r.known)
	case strings.HasPrefix(r.shows, w.shown):
		w.shown = r.shows
	case !strings.HasPrefix(w.shown, r.shows):
		w.t.Fatalf("step %d: two replies show different histories", w.now)
	}
}

// agree checks that all hosts have the same data after an entry.
func (w *world) agree(index uint64, data string) {
	if known, ok := w.applied[index]; ok && known != data {
		w.t.Fatalf("step %d: two hosts have different data after entry %d", w.now, index)
	}
	w.applied[index] = data
}

func (w *world) post(from *host, m *pb.Message) {
	p := parcel{from: from, to: w.homes[m.GetTo()], message: m}
	if m.GetType() == pb.MsgSnap {
		p.file = from.read(from.store.OpenOffered(m))
	}
	for copies := 1; copies == 1 || w.chance(w.loss/2); copies++ {
		if p.due = w.now + w.random.IntN(1+w.delay); w.chance(w.loss / 4) {
			p.due += w.random.IntN(10 * ElectionTicks)
		}
		w.net = append(w.net, p)
	}
}

func (w *world) deliver(p parcel) {
	arrives := p.to.node != nil && !w.cut[[2]*host{p.from, p.to}] && !w.chance(w.loss)
	if p.message.GetType() != pb.MsgSnap {
		if arrives {
			p.to.node.Step(p.message)
			p.to.collect()
		}
		return
	}
	if arrives {
		var draft Snapshot
		if draft, arrives = p.to.draft(p.file); arrives {
			w.counts["snapshots"]++
			p.to.node.StepSnapshot(p.message, draft)
			p.to.collect()
		}
	}
	if p.from.node != nil {
		p.from.node.ReportSnapshot(p.message.GetTo(), arrives)
		p.from.collect()
	}
}

// step is one tick of every clock. Each host does some of what it could.
func (w *world) step(clients bool) {
	w.now++
	parcels := w.net
	w.net = nil
	for _, p := range parcels {
		if p.due > w.now || p.to.paused {
			w.net = append(w.net, p)
		} else {
			w.deliver(p)
		}
	}
	for _, h := range w.hosts {
		for _, work := range []func(){h.tick, h.writeToDisk, h.keepData, h.keepData} {
			if h.running() && w.chance(0.8) {
				work()
			}
		}
		if h.running() && clients && w.chance(0.5) {
			h.serve()
		}
		if h.running() && w.chance(0.01) {
			h.compact()
		}
	}
}

func (h *host) tick() {
	if !h.stalled {
		h.node.Tick()
	}
	if h.collect(); h.leadership != nil && len(h.replies) > 0 && h.replies[len(h.replies)-1].position > h.position {
		h.submit()
	}
}

// leader returns a host that thinks it leads, or nil.
func (w *world) leader() *host {
	if i := slices.IndexFunc(w.hosts, func(h *host) bool { return h.running() && h.leadership != nil }); i >= 0 {
		return w.hosts[i]
	}
	return nil
}

func (w *world) injectFault() {
	victim := w.anyHost()
	if leader := w.leader(); leader != nil && w.chance(0.5) {
		victim = leader
	}
	switch w.random.IntN(13) {
	case 0:
		if victim.node != nil {
			victim.crash()
		}
	case 1:
		if victim.node != nil {
			victim.opsLeft = 1 + w.random.IntN(30)
		}
	case 2:
		victim.paused = victim.node != nil
	case 3:
		w.isolate(victim)
	case 4:
		w.cut[[2]*host{victim, w.anyHost()}] = true
	case 5:
		w.loss, w.delay = w.random.Float64()/4, w.random.IntN(6)
	case 6:
		clear(w.cut)
	case 7: // A leader that goes on answering reads, and never notices that it is alone.
		w.isolate(victim)
		victim.stalled, victim.readOnly = true, true
	case 8:
		for _, h := range w.hosts {
			if h.node != nil {
				h.crash()
			}
		}
		w.revive()
	default:
		w.revive()
	}
}

func (w *world) isolate(h *host) {
	for _, other := range w.hosts {
		w.cut[[2]*host{h, other}], w.cut[[2]*host{other, h}] = true, true
	}
}

func (w *world) revive() {
	for _, h := range w.hosts {
		if h.paused, h.stalled, h.readOnly, h.opsLeft = false, false, false, 0; h.node == nil {
			h.boot()
		}
	}
}

func (w *world) addHost() *host {
	h := &host{world: w, address: fmt.Sprint("host", len(w.hosts))}
	w.hosts = append(w.hosts, h)
	h.newDisk()
	return h
}

func (h *host) newDisk() {
	*h = host{world: h.world, address: h.address, fs: vfs.NewSim()}
	h.boot()
	h.homes[h.id()] = h
}

func (h *host) id() uint64 { return h.store.current().ID }

// administer asks the leader for a change, which it may well refuse.
func (w *world) administer() {
	leader := w.leader()
	if leader == nil {
		return
	}
	var err error
	peers, what := leader.node.Status().Roster.Peers, []string{"adds", "removals", "handovers"}[w.random.IntN(3)]
	switch peer := peers[w.random.IntN(len(peers))]; {
	case what == "adds" && len(peers) < largestGroup:
		h := w.addHost()
		err = leader.node.Add(h.id(), h.address)
	case what == "removals":
		err = leader.node.Remove(peer.ID)
	default:
		what, err = "handovers", leader.node.HandOver(peer.ID)
	}
	if leader.collect(); err == nil {
		w.counts[what]++
	}
}

// settled returns the leader if all its members have a vote and its whole log, and the data to match.
func (w *world) settled() *host {
	leader := w.leader()
	if leader == nil || leader.leadership.Over || len(leader.replies) > 0 {
		return nil
	}
	want := leader.node.Status()
	for _, p := range want.Roster.Peers {
		h := w.homes[p.ID]
		if got := h.node.Status(); p.Learner || got.ID != p.ID || got.Term != want.Term || got.Applicable != want.Last || h.data != leader.data {
			return nil
		}
	}
	return leader
}

// settle ends all faults, and demands that the group recovers with every acknowledged write.
func (w *world) settle(meanwhile func()) *host {
	clear(w.cut)
	w.loss, w.delay = 0, 1
	w.revive()
	for range settleSteps {
		w.step(false)
		if meanwhile(); w.settled() != nil && w.confirms(w.settled()) {
			return w.settled()
		}
	}
	for _, h := range w.hosts {
		w.t.Logf("%s: %+v %+v", h.address, h.node.Status(), h.node.Status().Roster)
	}
	w.t.Fatalf("step %d: the group does not recover", w.now)
	return nil
}

// confirms has a leader answer a read, which is checked like any other.
func (w *world) confirms(leader *host) bool {
	replies := w.counts["replies"]
	leader.replies = append(leader.replies, reply{leader.position + 1, leader.data, len(w.shown)})
	for range ElectionTicks {
		w.step(false)
	}
	return w.counts["replies"] > replies && w.settled() == leader
}

// runEpoch either changes members at will, or replaces one that has lost its disk. Both at once could lose the majority.
func (w *world) runEpoch(leader *host) *host {
	administer := w.administer
	rejoin := func() {}
	if peers := leader.node.Status().Roster.Peers; len(peers) >= smallestGroup && w.chance(0.3) {
		h := w.homes[peers[w.random.IntN(len(peers))].ID]
		h.newDisk()
		w.counts["lost disks"]++
		id := h.id()
		rejoin = func() {
			if leader := w.leader(); leader != nil {
				_ = leader.node.Add(id, h.address) // It is refused until it is possible, and once it is done.
				leader.collect()
			}
		}
		administer = rejoin
	}
	for range epochSteps {
		if w.step(true); w.chance(0.04) {
			w.injectFault()
		}
		if w.chance(0.02) {
			administer()
		}
	}
	return w.settle(rejoin)
}

func simulate(t *testing.T, seed uint64) *world {
	cryptotest.SetGlobalRandom(t, seed) // Raft draws its timeouts from there.
	defer func(bytes int) { pieceBytes = bytes }(pieceBytes)
	pieceBytes = []int{3, 6, pieceBytes}[seed%3]
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)),
		homes: map[uint64]*host{}, cut: map[[2]*host]bool{}, applied: map[uint64]string{}, counts: map[string]int{},
		submitted: map[string]bool{"": true}}
	var peers []Peer
	for range smallestGroup + 2*(seed%2) {
		h := w.addHost()
		peers = append(peers, Peer{ID: h.id(), Address: h.address})
	}
	founder := w.hosts[0]
	w.shown = "the data of a single server"
	draft, _ := founder.draft(w.shown)
	w.must(founder.node.Found("group", peers, draft))
	leader := w.settle(func() {})
	for range epochs {
		leader = w.runEpoch(leader)
	}
	return w
}

func TestSimulation(t *testing.T) {
	total := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			for what, n := range simulate(t, seed).counts {
				total[what] += n
			}
		})
	}
	t.Log(total)
	for _, what := range []string{"replies", "crashes", "rebuilds", "snapshots", "adds", "removals", "handovers", "lost disks"} {
		if total[what] == 0 && *seeds >= 10 {
			t.Errorf("the simulations had no %s", what)
		}
	}
}

func TestSimulationRepeats(t *testing.T) {
	if a, b := simulate(t, 7), simulate(t, 7); a.shown != b.shown || !maps.Equal(a.counts, b.counts) {
		t.Errorf("one seed gave %v, then %v", a.counts, b.counts)
	}
}
