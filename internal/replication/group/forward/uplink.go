package forward

import (
	"context"
	"time"
)

// An uplink is a follower's connection to one leader.
type uplink struct {
	*wire
	address string
	hangUp  context.CancelFunc

	// The Forwarder's lock guards the rest.
	closed      bool
	proxies     map[int64]*proxy // that the leader has guests for
	asked, next *round
}

// dial returns once there is an uplink to the leader, or that has failed.
func (f *Forwarder) dial(ctx context.Context, leader string) {
	ctx, hangUp := context.WithCancel(ctx)
	greeted := make(chan struct{})
	f.Engine.Go(func(context.Context) {
		defer hangUp()
		conn, err := f.Port.Dial(ctx, leader, Service)
		if err != nil {
			return
		}
		u, first := &uplink{wire: newWire(conn, f.Engine.Memory), address: leader, hangUp: hangUp, proxies: map[int64]*proxy{}}, true
		u.exchange(ctx, f.Period, func(m message) {
			f.mu.Lock()
			defer f.mu.Unlock()
			if first && ctx.Err() == nil {
				f.latest, first = u, false
				f.chooseUplink()
				close(greeted)
			}
			f.handle(u, m)
		})
		f.drop(u)
	})
	select {
	case <-greeted:
	case <-ctx.Done():
	case <-time.After(f.Period):
		hangUp()
	}
}

// handle needs mu.
func (f *Forwarder) handle(u *uplink, m message) {
	switch p := u.proxies[m.session]; {
	case m.kind == readIndex && u.asked != nil:
		u.asked.entry.Store(m.entry)
		u.asked.failed.Store(m.entry == 0)
		u.asked = nil
		u.ask()
		f.wakeSleepers()
	case p == nil || p.uplink != u:
	case m.kind == ran:
		p.answers = append(p.answers, m)
		p.sent = m.flags.has(blocked)
		p.session.Link.Wake()
	case m.kind == evict:
		p.evict()
	}
}

// ask sends the next round, unless one is under way. It needs mu.
func (u *uplink) ask() {
	if u.asked == nil && u.next != nil {
		u.asked, u.next = u.next, nil
		u.send(message{kind: askIndex}, nil)
	}
}

// joinRound returns a round that is yet to be sent, or is sent by this call.
func (f *Forwarder) joinRound(u *uplink) *round {
	f.mu.Lock()
	defer f.mu.Unlock()
	if u.next == nil {
		u.next = &round{uplink: u}
	}
	r := u.next
	u.ask()
	return r
}

// drop follows the end of an uplink.
func (f *Forwarder) drop(u *uplink) {
	f.mu.Lock()
	defer f.mu.Unlock()
	u.closed = true
	for _, p := range u.proxies {
		if p.uplink == u {
			p.loseUplink()
		}
	}
	if f.latest == u {
		f.latest = nil
		f.chooseUplink()
	}
	select {
	case f.changed <- struct{}{}:
	default:
	}
}
