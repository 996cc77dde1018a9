package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

const (
	// patience is how long work is tried again through a failover or a move of slots.
	patience   = 30 * time.Second
	retryDelay = 100 * time.Millisecond
	// maxParallel is how many shards are worked on at a time.
	maxParallel = 16
)

// A fleet keeps a connection to the leader of each shard.
type fleet struct {
	Site
	*deployment
	conns []*conn // by shard; nil until needed
	// prepare, if set, runs on each new connection.
	prepare func(c *conn, address string) error
}

func openFleet(ctx context.Context, site Site) (*fleet, error) {
	d, err := site.discover(ctx, nil)
	if err != nil {
		return nil, err
	}
	return &fleet{Site: site, deployment: d, conns: make([]*conn, len(d.shards))}, nil
}

func (f *fleet) close() {
	for i, c := range f.conns {
		if c != nil {
			c.close()
			f.conns[i] = nil
		}
	}
}

// leaderOf connects to the first of a shard's servers that answers. Any member of a group will do.
func (f *fleet) leaderOf(ctx context.Context, i int) (c *conn, err error) {
	if f.conns[i] != nil {
		return f.conns[i], nil
	}
	for _, address := range f.shards[i].addresses {
		if c, err = f.connect(ctx, address); err != nil {
			continue
		}
		if f.prepare != nil {
			err = f.prepare(c, address)
		}
		if err != nil {
			c.close()
			return nil, err
		}
		f.conns[i] = c
		return c, nil
	}
	return nil, err
}

// inParallel runs work for each number below n, and joins the errors.
func inParallel(n int, work func(i int) error) error {
	errs, turns := make([]error, n), make(chan struct{}, maxParallel)
	var running sync.WaitGroup
	for i := range n {
		turns <- struct{}{}
		running.Go(func() {
			errs[i] = work(i)
			<-turns
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

// onEach runs work on every leader at once. Its errors name the server.
func (f *fleet) onEach(ctx context.Context, work func(i int, c *conn) error) error {
	return inParallel(len(f.shards), func(i int) error {
		c, err := f.leaderOf(ctx, i)
		if err == nil {
			err = work(i, c)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.shards[i].leader(), err)
		}
		return nil
	})
}

// everywhere is onEach, through failovers. The work must bear being repeated.
func (f *fleet) everywhere(ctx context.Context, work func(i int, c *conn) error) error {
	return f.persevere(ctx, func() error { return f.onEach(ctx, work) })
}

// persevere repeats work, with the shards found anew, for as long as it fails in a way that may pass.
func (f *fleet) persevere(ctx context.Context, work func() error) error {
	for deadline := (time.Time{}); ; {
		err := work()
		if deadline.IsZero() {
			deadline = time.Now().Add(patience)
		}
		if err == nil || f.kind == Server || !mayPass(err) || time.Now().After(deadline) {
			return err
		}
		f.close()
		if err := pace.Sleep(ctx, retryDelay); err != nil {
			return err
		}
		if d, err := f.discover(ctx, f.deployment); err == nil {
			f.deployment, f.conns = d, make([]*conn, len(d.shards))
		}
	}
}

var passingReplies = strings.Fields("MOVED ASK TRYAGAIN CLUSTERDOWN LOADING READONLY NOMASTERLINK")

// A passing error says itself that trying again may help.
type passing struct{ error }

func mayPass(err error) bool {
	switch e := err.(type) {
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(e.Unwrap(), func(err error) bool { return !mayPass(err) })
	case client.ReplyError:
		code, _, _ := strings.Cut(string(e), " ")
		return slices.Contains(passingReplies, code)
	case passing, *net.OpError:
		return true
	}
	if cause := errors.Unwrap(err); cause != nil {
		return mayPass(cause)
	}
	return err == io.EOF || err == io.ErrUnexpectedEOF || err == context.DeadlineExceeded
}
