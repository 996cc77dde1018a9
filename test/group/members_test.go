package group

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config/tlsconf/tlstest"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

func TestMembers(t *testing.T) {
	program := testpeer.BuildRedstart(t)
	for name, test := range map[string]func(*testing.T, string){
		"add, replace and remove": testChanges, "from a single server": testFromSingle, "lost majority": testLostMajority,
		"secret": testSecret, "mutual TLS": testMutualTLS, "renewal": testRenewedCertificates,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, program)
		})
	}
}

// awaitVoters waits until the group has that many members, and no learner.
func awaitVoters(t *testing.T, g *grouptest.Group, n int) {
	t.Helper()
	grouptest.Eventually(t, "the members", func() bool {
		members := g.Leader().Try("GROUP MEMBERS")
		return len(members.Elems) == n && !strings.Contains(show(members), "learner") && !strings.Contains(show(members), "reachable 0")
	})
}

func awaitLog(t *testing.T, m *grouptest.Member, text string) {
	t.Helper()
	grouptest.Eventually(t, "the log to say "+text, func() bool { return strings.Contains(m.Log(), text) })
}

func testChanges(t *testing.T, program string) {
	g := grouptest.Start(t, program, 3, steady...)
	leader := g.Leader()
	wiped, leaving := g.Others(leader)[0], g.Others(leader)[1]
	expect(t, leader, "SET k v", "OK")
	awaitVoters(t, g, 3)

	wiped.Wipe()
	wiped.Start()
	await(t, wiped, "READONLY; GET k", "v")
	awaitVoters(t, g, 3)

	added := g.NewMember()
	expect(t, leader, "GROUP ADD "+added.Addr, "ERR cannot reach")
	added.Start()
	awaitLog(t, added, "send GROUP ADD")
	expect(t, leader, "GROUP ADD "+added.Addr, "OK")
	expect(t, leader, "GROUP ADD "+added.Addr, "ERR it is a member already")
	awaitVoters(t, g, 4)

	expect(t, leader, "GROUP ADD nonsense", "ERR")
	expect(t, leader, "GROUP REMOVE 127.0.0.1:1", "ERR it is not a member")
	expect(t, leader, "GROUP REMOVE "+leader.Addr, "ERR it is the leader")
	expect(t, leader, "GROUP REMOVE "+leaving.Addr, "OK")
	expect(t, leader, "GROUP ADD "+leaving.Addr, "ERR "+leaving.Addr+" has data of its own")

	leaving.Kill()
	leader.Kill()
	expect(t, g.Leader(), "GET k", "v") // From the two that began without it.
}

func testFromSingle(t *testing.T, program string) {
	g := grouptest.New(t, program, 3, steady...)
	rival, single := g.Members[1], g.Members[2]
	for _, m := range []*grouptest.Member{rival, single} {
		m.Start("--group", "")
		expect(t, m, "SET k "+m.Addr, "OK")
		m.Kill()
	}
	for _, m := range g.Members {
		m.Start()
	}
	awaitLog(t, single, "only one may bring any")
	expect(t, single, "GET k", "CLUSTERDOWN")
	rival.Wipe()
	g.StartAll()
	expect(t, g.Leader(), "GET k", single.Addr)
	awaitVoters(t, g, 3)
	checkSameData(t, g)

	single.Kill()
	if output, err := single.Command("--group", "").CombinedOutput(); err == nil || !strings.Contains(string(output), "start with --group") {
		t.Errorf("a single server in a member's directory: %v: %s", err, output)
	}
}

func testLostMajority(t *testing.T, program string) {
	testpeer.SkipUnlessThorough(t)
	g := grouptest.Start(t, program, 3, steady...)
	survivor := g.Others(g.Leader())[0]
	expect(t, g.Leader(), "SET k v; WAIT 2 0", "2")
	if err := exec.Command(program, "recover-group", survivor.Dir).Run(); err == nil {
		t.Error("recover-group ran on a member that is running")
	}
	for _, m := range g.Others(survivor) {
		m.Wipe()
	}
	for _, m := range g.Others(survivor) {
		m.Start()
	}
	await(t, survivor, "GET k", "CLUSTERDOWN")
	survivor.Kill()
	if output, err := exec.Command(program, "recover-group", survivor.Dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	g.StartAll()
	expect(t, survivor, "GET k", "v")
	for _, m := range g.Others(survivor) {
		expect(t, survivor, "GROUP ADD "+m.Addr, "OK")
	}
	awaitVoters(t, g, 3)
	checkSameData(t, g)
}

// checkOutsider starts a group, whose last member has other credentials at first.
func checkOutsider(t *testing.T, g *grouptest.Group, outsider ...string) {
	g.Members[0].Start()
	g.Members[1].Start()
	g.Members[2].Start(outsider...)
	awaitLog(t, g.Members[2], "cannot reach")
	expect(t, g.Members[0], "SET k v", "CLUSTERDOWN")
	g.Members[2].Kill()
	g.StartAll()
	expect(t, g.Leader(), "SET k v; WAIT 2 0", "2")
}

func testSecret(t *testing.T, program string) {
	checkOutsider(t, grouptest.New(t, program, 3, "--group-secret", "the secret of the group"), "--group-secret", "that of another group")
}

func testMutualTLS(t *testing.T, program string) {
	checkOutsider(t, grouptest.New(t, program, 3, append(tlstest.New(t).Flags(), "--group-tls", "yes")...), tlstest.New(t).Flags()...)
}

func testRenewedCertificates(t *testing.T, program string) {
	testpeer.SkipUnlessThorough(t)
	g := grouptest.Start(t, program, 3, append(tlstest.New(t).Flags(), "--group-tls", "yes")...)
	renewed, foreign := tlstest.New(t).Flags(), tlstest.New(t).Flags()
	for _, m := range g.Members {
		expect(t, m, "CONFIG SET "+strings.ReplaceAll(" "+strings.Join(renewed, " "), " --", " "), "OK")
	}
	member := g.Others(g.Leader())[0]
	member.Kill()
	member.Start(renewed...)
	expect(t, member, "SET k v; WAIT 2 0", "2")

	member.Kill()
	fileOf := func(flag string) string { return foreign[slices.Index(foreign, flag)+1] }
	member.Start(append(renewed, "--tls-client-cert-file", fileOf("--tls-cert-file"), "--tls-client-key-file", fileOf("--tls-key-file"))...)
	await(t, member, "SET k v", "READONLY This member is a follower, and cannot forward")
}
