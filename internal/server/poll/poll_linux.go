package poll

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Poller is safe for concurrent use, but while one goroutine is in Sleep no other may wait.
//
// Sleep waits in Go's poller, for an outer epoll set that holds only the set of the
// sockets. While there is steady work the two are disconnected, or each request would wake an idle core.
type Poller struct {
	sockets, alarm, timer, outer int
	outerFile                    *os.File
	outerConn                    syscall.RawConn

	// pollsUntilDisconnect is not positive while the outer set is disconnected.
	pollsUntilDisconnect atomic.Int32

	timerRuns atomic.Bool

	sleeper    *Events
	slept      bool
	pollOrWait func(uintptr) bool
}

const steadyPolls = 16

// These stand for descriptors in events.
const alarmEvent, timerEvent = -1, -2

// Events holds the outcome of one wait.
type Events struct {
	Len int
	raw [maxEvents]unix.EpollEvent
}

// At returns an event. The descriptor is negative if it is about no socket.
func (e *Events) At(i int) (fd int, news News) {
	flags := e.raw[i].Events
	if flags&unix.EPOLLIN != 0 {
		news |= Readable
	}
	if flags&unix.EPOLLOUT != 0 {
		news |= Writable
	}
	if flags&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0 {
		news |= Readable | Writable | HungUp
	}
	return int(e.raw[i].Fd), news
}

// New returns a Poller.
func New() (*Poller, error) {
	p := new(Poller)
	p.pollOrWait = p.pollForSleeper
	var errs [4]error
	p.sockets, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.alarm, errs[1] = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	p.outer, errs[2] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.timer, errs[3] = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	err := errors.Join(errors.Join(errs[:]...),
		unix.EpollCtl(p.sockets, unix.EPOLL_CTL_ADD, p.alarm, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: alarmEvent}),
		unix.EpollCtl(p.sockets, unix.EPOLL_CTL_ADD, p.timer, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: timerEvent}),
		unix.EpollCtl(p.outer, unix.EPOLL_CTL_ADD, p.sockets, new(unix.EpollEvent)),
		unix.SetNonblock(p.outer, true))
	p.outerFile = os.NewFile(uintptr(p.outer), "epoll")
	if err == nil {
		p.outerConn, err = p.outerFile.SyscallConn()
	}
	if err != nil {
		_ = p.Close() // Some of its descriptors do not exist.
		return nil, err
	}
	return p, nil
}

// Close frees the Poller, which nobody may be using.
func (p *Poller) Close() error {
	return errors.Join(p.outerFile.Close(), unix.Close(p.sockets), unix.Close(p.alarm), unix.Close(p.timer))
}

const reading = unix.EPOLLIN | unix.EPOLLRDHUP | unix.EPOLLET

// Add watches a socket for input, until it is closed.
func (p *Poller) Add(fd int) error {
	return unix.EpollCtl(p.sockets, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: reading, Fd: int32(fd)})
}

// WatchWrites says whether room to write is news too.
func (p *Poller) WatchWrites(fd int, on bool) error {
	event := unix.EpollEvent{Events: reading, Fd: int32(fd)}
	if on {
		event.Events |= unix.EPOLLOUT
	}
	return unix.EpollCtl(p.sockets, unix.EPOLL_CTL_MOD, fd, &event)
}

// Wake ends one wait, now or when it begins.
func (p *Poller) Wake() {
	one := [8]byte{1}
	_, _ = unix.Write(p.alarm, one[:]) // The counter would take centuries to fill.
}

// Poll takes the events that there are.
func (p *Poller) Poll(events *Events) {
	p.noteWork()
	p.wait(events, 0)
}

// Linger waits a moment for events. It is the cheapest wait, but other goroutines cannot use the core meanwhile.
func (p *Poller) Linger(events *Events) {
	p.noteWork()
	p.wait(events, uintptr(LingerTime.Milliseconds()))
}

// LingerAlone is Linger for the only goroutine that waits. It may return sooner.
//
// A short timeout has the kernel program the hardware's timer for each wait, which in a virtual
// machine costs a quarter of a lone client's request. So one timer ends whichever wait it finds.
func (p *Poller) LingerAlone(events *Events) {
	if !p.timerRuns.Load() {
		p.Poll(events) // A server that always finds work needs no timer.
		if events.Len > 0 {
			return
		}
		if unix.TimerfdSettime(p.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(LingerTime.Nanoseconds())}, nil) != nil {
			p.Linger(events)
			return
		}
		p.timerRuns.Store(true)
	}
	const forever = ^uintptr(0)
	p.noteWork()
	p.wait(events, forever)
}

// Sleep waits for events while other goroutines run, and reports whether they had the chance.
func (p *Poller) Sleep(events *Events) (slept bool) {
	p.noteWork()
	p.sleeper, p.slept = events, false
	_ = p.outerConn.Read(p.pollOrWait) // It fails only after Close.
	return p.slept
}

func (p *Poller) pollForSleeper(uintptr) (done bool) {
	p.wait(p.sleeper, 0)
	if p.sleeper.Len > 0 {
		return true
	}
	if p.pollsUntilDisconnect.Swap(steadyPolls) <= 0 {
		p.connect(unix.EPOLLIN)
		// What came meanwhile wakes nobody, if the outer set still has the sockets listed as ready from before.
		p.wait(p.sleeper, 0)
	}
	p.slept = p.slept || p.sleeper.Len == 0
	return p.sleeper.Len > 0
}

func (p *Poller) noteWork() {
	if p.pollsUntilDisconnect.Load() > 0 && p.pollsUntilDisconnect.Add(-1) == 0 {
		p.connect(0)
	}
}

func (p *Poller) connect(flags uint32) {
	_ = unix.EpollCtl(p.outer, unix.EPOLL_CTL_MOD, p.sockets, &unix.EpollEvent{Events: flags}) // Changing an entry allocates nothing.
}

func (p *Poller) wait(events *Events, millis uintptr) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.sockets), mem.Address(mem.BytesOf(&events.raw)), maxEvents, millis, 0, 0)
	events.Len = int(n)
	if errno != 0 { // A signal has come.
		events.Len = 0
	}
	for i := range events.Len {
		if events.raw[i].Fd == timerEvent {
			p.timerRuns.Store(false)
		}
	}
}
