package conncmd

import (
	"fmt"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/pubsub"
	"github.com/redstartdb/redstart/internal/features/tracking"
)

// DescriptionBytes is no less than the length of what Describe returns.
func DescriptionBytes(s *engine.Session) int {
	const fixedBytes = 512
	return fixedBytes + len(s.Name) + len(s.LibraryName) + len(s.LibraryVersion) + len(s.User.Name())
}

// replyDescriptions describes the sessions that pass a filter, or all if that is nil.
func replyDescriptions(c *engine.Call, sessions []*engine.Session, passes filter) error {
	const copies = 5 // Formatting makes two, the text doubles as it grows, and the reply makes one more.
	var lines strings.Builder
	err := c.Inspect(sessions, func(s *engine.Session) error {
		if passes != nil && !passes(s) {
			return nil
		}
		if err := c.Reserve(copies * DescriptionBytes(s)); err != nil {
			return err
		}
		lines.WriteString(Describe(s, c.Now))
		lines.WriteByte('\n')
		return nil
	})
	if err != nil {
		return err
	}
	c.Reply.Verbatim("txt", lines.String())
	return nil
}

// Describe returns the session's line in CLIENT LIST, without its line break.
func Describe(s *engine.Session, now int64) string {
	remote, local := s.Addresses()
	channels, patterns, shardChannels := pubsub.SubscriptionsOf(s).Counts()
	queued, queuedBytes := s.Queued()
	watches, _ := s.Watching()
	input, output, events := s.InputBytes.Load(), int64(0), "r"
	if s.Out != nil && s.Out.Queued() > 0 {
		output, events = s.Out.Queued(), "rw"
	}
	command, redirect, protocol := "NULL", int64(-1), 2
	descriptor := -1
	if socket, ok := s.Link.(interface{ Descriptor() int }); ok {
		descriptor = socket.Descriptor()
	}
	if s.LastCommand != nil {
		command = s.LastCommand.FullName
	}
	if tracked := tracking.StateOf(s); tracked.On {
		redirect = tracked.Redirect
	}
	if s.Reply.RESP3 {
		protocol = 3
	}
	// A connection owns no buffers, so the fields for their sizes are always zero.
	return fmt.Sprintf("id=%d addr=%s laddr=%s fd=%d name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d watch=%d "+
		"qbuf=%d qbuf-free=0 argv-mem=0 multi-mem=%d rbs=0 rbp=0 obl=0 oll=0 omem=%d tot-mem=%d events=%s cmd=%s user=%s "+
		"redir=%d resp=%d lib-name=%s lib-ver=%s io-thread=0 tot-net-in=%d tot-net-out=%d tot-cmds=%d",
		s.ID, remote, local, descriptor, s.Name, (now-s.CreatedAt)/1000, max(now-s.ActiveAt, 0)/1000, flagLetters(s), s.DB,
		channels, patterns, shardChannels, queued, watches,
		max(input-int64(queuedBytes), 0), queuedBytes, output, s.HeldBytes(), events, command, s.User.Name(),
		redirect, protocol, s.LibraryName, s.LibraryVersion, s.BytesIn.Load(), s.BytesOut.Load(), s.CommandsRun())
}

func flagLetters(s *engine.Session) string {
	queued, _ := s.Queued()
	_, watchBroken := s.Watching()
	tracked := tracking.StateOf(s)
	const letters = "OSMPxbtRBdcUreT"
	var set []byte
	for i, on := range [len(letters)]bool{
		s.Monitoring, s.Replica, s.Master, s.Subscribed, queued >= 0, s.Blocked() || s.Postponed(),
		tracked.On, tracked.RedirectBroken.Load(), tracked.Broadcast,
		watchBroken, s.Quitting, s.OnUnixSocket(), s.ReadsFollower, s.NoEvict, s.NoTouch,
	} {
		if on {
			set = append(set, letters[i])
		}
	}
	if set == nil {
		return "N"
	}
	return string(set)
}
