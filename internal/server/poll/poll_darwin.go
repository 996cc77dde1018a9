package poll

import (
	"errors"

	"golang.org/x/sys/unix"
)

// A Poller is safe for concurrent use.
type Poller struct{ queue int }

// Events holds the outcome of one wait.
type Events struct {
	Len int
	raw [maxEvents]unix.Kevent_t
}

// At returns an event. The descriptor is negative for a Wake.
func (e *Events) At(i int) (fd int, news News) {
	switch event := &e.raw[i]; {
	case event.Filter == unix.EVFILT_USER:
		return -1, 0
	case event.Flags&(unix.EV_EOF|unix.EV_ERROR) != 0:
		news = Readable | Writable | HungUp
	case event.Filter == unix.EVFILT_READ:
		news = Readable
	default:
		news = Writable
	}
	return int(e.raw[i].Ident), news
}

// New returns a Poller.
func New() (*Poller, error) {
	queue, err := unix.Kqueue()
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(queue)
	p := &Poller{queue}
	if err := p.change(unix.Kevent_t{Filter: unix.EVFILT_USER, Flags: unix.EV_ADD | unix.EV_CLEAR}); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Poller) change(event unix.Kevent_t) error {
	_, err := unix.Kevent(p.queue, []unix.Kevent_t{event}, nil, nil)
	return err
}

// Close frees the Poller, which nobody may be using.
func (p *Poller) Close() error { return unix.Close(p.queue) }

// Add watches a socket for input, until it is closed.
func (p *Poller) Add(fd int) error {
	return p.change(unix.Kevent_t{Ident: uint64(fd), Filter: unix.EVFILT_READ, Flags: unix.EV_ADD | unix.EV_CLEAR})
}

// WatchWrites says whether room to write is news too.
func (p *Poller) WatchWrites(fd int, on bool) error {
	event := unix.Kevent_t{Ident: uint64(fd), Filter: unix.EVFILT_WRITE, Flags: unix.EV_DELETE}
	if on {
		event.Flags = unix.EV_ADD | unix.EV_CLEAR
	}
	return p.change(event)
}

// Wake ends one wait, now or when it begins.
func (p *Poller) Wake() {
	_ = p.change(unix.Kevent_t{Filter: unix.EVFILT_USER, Fflags: unix.NOTE_TRIGGER}) // It fails only after Close.
}

// Poll takes the events that there are.
func (p *Poller) Poll(events *Events) { p.wait(events, new(unix.Timespec)) }

// Linger waits a moment for events.
func (p *Poller) Linger(events *Events) {
	p.wait(events, &unix.Timespec{Nsec: LingerTime.Nanoseconds()})
}

// LingerAlone is Linger for the only goroutine that waits.
func (p *Poller) LingerAlone(events *Events) { p.Linger(events) }

// Sleep waits for events. Here it cannot tell whether other goroutines had the chance to run.
func (p *Poller) Sleep(events *Events) (slept bool) {
	p.wait(events, nil)
	return false
}

func (p *Poller) wait(events *Events, timeout *unix.Timespec) {
	n, _ := unix.Kevent(p.queue, nil, events.raw[:], timeout) // It fails only when a signal has come.
	events.Len = max(n, 0)
}
