package cli

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

const maxRedirections = 16

// reportCommands answer with a page of text, which is printed as it is in every style.
var reportCommands = []string{
	"info", "lolwut", "client list", "client info", "cluster info", "cluster nodes", "memory doctor",
	"memory malloc-stats", "latency doctor", "latency graph", "debug htstats", "debug htstats-key",
}

// repeat runs a user's command a number of times, or forever if that is negative.
func (s *session) repeat(ctx context.Context, args []string, times int) error {
	for i := 0; i != times; i++ {
		if i > 0 {
			if err := pace.Sleep(ctx, s.opts.interval); err != nil {
				return err
			}
		}
		if s.interactive && i == 0 || s.opts.interval > 0 {
			if err := s.dropIfClosed(); err != nil {
				return err
			}
		}
		if err := s.execute(ctx, args); err != nil {
			return err
		}
	}
	return nil
}

// execute runs a user's command and prints all that comes of it.
func (s *session) execute(ctx context.Context, args []string) error {
	name := strings.ToLower(args[0])
	reply, err := s.follow(ctx, args)
	if err == errClosed && name == "shutdown" {
		return nil
	}
	if err != nil {
		return err
	}
	s.track(args, reply)
	if reply.Kind == client.Error || s.inMulti {
		return s.show(reply)
	}
	switch name {
	case "subscribe", "psubscribe", "ssubscribe", "monitor":
		return s.stream(ctx, reply, forever)
	case "unsubscribe", "punsubscribe", "sunsubscribe":
		return s.stream(ctx, reply, max(len(args)-2, 0)) // One reply for each channel.
	}
	if len(args) > 1 && !slices.Contains(reportCommands, name) {
		name += " " + strings.ToLower(args[1])
	}
	if slices.Contains(reportCommands, name) && !reply.IsAggregate() {
		s.out.print(reply.Text)
		return s.out.flush()
	}
	return s.show(reply)
}

// follow sends a command and, with -c, takes it to wherever the cluster points.
// A transaction cannot move, so inside one a redirection is an ordinary error.
func (s *session) follow(ctx context.Context, args []string) (client.Value, error) {
	asking := false
	for range maxRedirections {
		reply, err := s.attempt(ctx, args, asking)
		if err != nil || !s.opts.cluster || s.inMulti || s.watching {
			return reply, err
		}
		to, ok := parseRedirection(reply)
		if !ok {
			return reply, nil
		}
		if to.host == "" { // The node does not know its own name.
			to.host, _, _ = net.SplitHostPort(s.address)
		}
		s.moveTo(to.host, to.port)
		asking = to.ask
		if s.interactive {
			s.out.printf("-> Redirected to slot [%s] located at %s\n", to.slot, s.address)
		}
	}
	return client.Value{}, fmt.Errorf("gave up after %d redirections", maxRedirections)
}

func (s *session) attempt(ctx context.Context, args []string, asking bool) (client.Value, error) {
	if err := s.connect(ctx); err != nil {
		return client.Value{}, err
	}
	defer s.closeOnCancel(ctx)()
	if asking {
		if reply, err := s.do("ASKING"); err != nil {
			return reply, err
		}
	}
	return s.roundTrip(args)
}

type redirection struct {
	slot, host, port string
	ask              bool
}

// parseRedirection reads "MOVED slot host:port" or "ASK slot host:port". An IPv6 host has no brackets.
func parseRedirection(reply client.Value) (redirection, bool) {
	if reply.Kind != client.Error {
		return redirection{}, false
	}
	words := strings.Fields(reply.Text)
	if len(words) != 3 || words[0] != "MOVED" && words[0] != "ASK" || !strings.Contains(words[2], ":") {
		return redirection{}, false
	}
	colon := strings.LastIndexByte(words[2], ':')
	return redirection{words[1], words[2][:colon], words[2][colon+1:], words[0] == "ASK"}, true
}

// stream prints a reply and a number of further ones.
func (s *session) stream(ctx context.Context, reply client.Value, more int) (err error) {
	if more == forever && s.out.isTerminal {
		s.out.styled(grey, "Listening; press Ctrl-C to stop.\n")
	}
	if s.conn == nil { // Interrupted just as the first reply came.
		return ctx.Err()
	}
	defer s.closeOnCancel(ctx)()
	for ; ; more-- {
		if err := s.show(reply); err != nil || more == 0 {
			return err
		}
		if reply, err = s.receive(); err != nil {
			return err
		}
	}
}

func (s *session) show(reply client.Value) error {
	text := s.opts.format.reply(reply)
	if reply.Kind == client.Error {
		return s.fail(reply.Text, text)
	}
	s.sawError = s.sawError || holdsError(reply)
	s.out.print(text)
	return s.out.flush()
}

// holdsError finds the failed commands in a reply to EXEC.
func holdsError(reply client.Value) bool {
	return slices.ContainsFunc(reply.Elems, func(v client.Value) bool { return v.Kind == client.Error })
}

// fail prints a command's failure among the replies and carries on, unless -e was given.
func (s *session) fail(message, formatted string) error {
	s.sawError = true
	if s.opts.stopOnError && !s.interactive {
		warn(message)
		return errReported
	}
	s.out.print(formatted)
	return s.out.flush()
}
