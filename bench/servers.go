package main

import (
	"fmt"
	"os/exec"
	"regexp"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

// A contender is a server program.
type contender struct{ name, program string }

var peerVersion = regexp.MustCompile(`^(\w+) server v=(\S+)`)

func (b *bench) enlist(program string, peers []string) (err error) {
	if program == "" {
		if program, err = rig.Build(b.dir); err != nil {
			return err
		}
	}
	b.contenders = []contender{{"Redstart", program}}
	for _, program := range peers {
		version, err := exec.Command(program, "--version").Output()
		if err != nil {
			return fmt.Errorf("%s --version: %w", program, err)
		}
		peer := contender{program, program}
		if match := peerVersion.FindStringSubmatch(string(version)); match != nil {
			peer.name = match[1] + " " + match[2]
		}
		b.contenders = append(b.contenders, peer)
	}
	return nil
}

// A server is a running contender, and the way that the load reaches it.
type server struct {
	*rig.Server
	dial      func() (*client.Conn, error)
	lacksData bool // it does not know a command that the fills use
}

func (b *bench) start(c contender, flags ...string) (*server, error) {
	s, err := rig.Start(c.program, rig.Options{CPUs: b.serverCPUs, Flags: flags})
	if err != nil {
		return nil, err
	}
	s.Name = c.name
	return &server{Server: s, dial: s.Dial}, nil
}

// A field is one server of each contender, in their order.
type field []*server

// withField starts every contender in the given way, and stops them after work.
func (b *bench) withField(start func(contender) (*server, error), work func(field) error) error {
	var f field
	for _, c := range b.contenders {
		s, err := start(c)
		if err != nil {
			return err
		}
		defer s.Stop()
		f = append(f, s)
	}
	return work(f)
}

// withFlags is the plain way to start a contender.
func (b *bench) withFlags(flags ...string) func(contender) (*server, error) {
	return func(c contender) (*server, error) { return b.start(c, flags...) }
}

// A fill is a step that is run a number of times, to load data.
type fill struct {
	times int
	step  string
}

// load sends the fills to every server, over one connection each, so that they hold the same data.
func (f field) load(fills ...fill) error {
	for _, fill := range fills {
		g, err := newGenerator(fill.step, loading)
		if err == nil {
			_, err = f.feed(g, fill.times)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", fill.step, err)
		}
	}
	return nil
}

// feed sends steps to every server, untimed, and counts each one's replies.
func (f field) feed(g *generator, steps int) ([]tally, error) {
	const stepsAtOnce = 100_000 // This bounds the client's memory.
	totals := make([]tally, len(f))
	for ; steps > 0; steps -= stepsAtOnce {
		work := g.encode(min(steps, stepsAtOnce))
		for i, s := range f {
			t, err := s.send(work)
			if i > 0 && isUnknownCommand(err) {
				s.lacksData = true
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", s.Name, err)
			}
			totals[i].add(t)
		}
	}
	return totals, nil
}

// send runs work on connections of its own.
func (s *server) send(work workload) (tally, error) {
	d, err := s.connect(shape{conns: len(work)})
	if err != nil {
		return tally{}, err
	}
	defer d.close()
	return d.drive(work)
}

func (f field) resident() (bytes []float64) {
	for _, s := range f {
		bytes = append(bytes, float64(s.Resident()))
	}
	return bytes
}
