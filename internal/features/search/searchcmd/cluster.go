package searchcmd

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// In a cluster every group has every definition, and indexes its own keys. The member that a client talks to sends a change
// of definitions to all groups, and asks all for their parts of a query (gather.go). It adds one argument to the client's: the
// version of the protocol, a fingerprint of the index as it knows it, so that groups that disagree fail rather than mix their answers,
// and perhaps a note for the part.

const errDefinitionsDiffer engine.Error = "TRYAGAIN The groups of the cluster differ in the definition of the index." +
	" If that lasts, repeat its last change, or drop it and create it again"

// A spreader has the two halves of a command that concerns every group.
type spreader struct {
	// part runs in each group, with the client's arguments, and a Reply of its own in the client's protocol.
	part func(c *engine.Call, note []byte) ([]byte, error)
	// begin runs first, on the member that was asked. What it returns must not refer to the call.
	begin func(*engine.Call) (round, error)
}

// A round is one question to all groups. Its merge may return an engine.FollowUp, whose last argument is only the note.
type round struct {
	note  string
	merge func(parts [][]byte, w *resp.Writer) error
}

// localCommands need only what every group has.
var localCommands = []string{"ft.explain", "ft.explaincli", "ft.syndump", "ft.synadd", "ft._list", "ft.dictdump", "ft.config", "ft.cursor"}

// spread makes the commands work across a cluster.
func (h *handlers) spread(commands []*engine.Command) {
	for _, cmd := range commands {
		if cmd.Keys != nil || slices.Contains(localCommands, cmd.Name) {
			continue
		}
		local, s := cmd.Run, h.spreaderOf(cmd)
		cmd.Part = func(c *engine.Call) ([]byte, error) { return h.answer(c, s) }
		cmd.Run = func(c *engine.Call) error {
			if c.Session.Replaying() || !c.Spread() {
				return local(c)
			}
			if s.begin == nil {
				return engine.Errorf("ERR %s cannot span the groups of a cluster", strings.ToUpper(cmd.Name))
			}
			first, err := s.begin(c)
			if err != nil {
				return err
			}
			trailer := binary.LittleEndian.AppendUint64([]byte{2}, h.fingerprint(c.Args[1]))
			if c.Reply.RESP3 {
				trailer[0] = 3
			}
			return c.Gather(append(slices.Clone(c.Args), slices.Concat(trailer, []byte(first.note))), func(parts [][]byte, w *resp.Writer) error {
				err := first.merge(parts, w)
				if next, asksAgain := err.(*engine.FollowUp); asksAgain {
					next.Last = slices.Concat(trailer, next.Last)
				}
				return err
			})
		}
	}
}

func (h *handlers) spreaderOf(cmd *engine.Command) spreader {
	if cmd.Flags.Has(engine.Write) {
		return h.broadcast(cmd.Run)
	}
	if q, is := h.spreadQueries()[cmd.Name]; is {
		return spreadRequests(func(c *engine.Call, use func(spreadQuery, *request) error) error {
			return h.query(func(r *request) error { return use(q, r) })(c)
		})
	}
	switch cmd.Name {
	case "ft.profile":
		return spreadRequests(h.withProfiledQuery)
	case "ft.info":
		return h.mergeReplies(cmd.Run, mergeInfo)
	case "ft.tagvals":
		return h.mergeReplies(cmd.Run, mergeSets)
	case "ft.get", "ft.mget":
		return h.mergeReplies(cmd.Run, mergeDocuments)
	}
	return spreader{}
}

const fingerprintBytes = 8

// fingerprint is equal for indexes that give the same answers, but for synonyms. It is 0 if there is none of that name.
func (h *handlers) fingerprint(name []byte) uint64 {
	x := h.find(name)
	if x == nil {
		return 0
	}
	d := *x.Definition
	d.Aliases, d.Synonyms, d.SkipInitialScan = nil, nil, false
	return xxh3.Hash(schema.Encode([]*schema.Definition{&d}))
}

// answer is Command.Part.
func (h *handlers) answer(c *engine.Call, s spreader) ([]byte, error) {
	args, trailer := c.Args[:len(c.Args)-1], c.Args[len(c.Args)-1]
	if s.part == nil || len(trailer) < 1+fingerprintBytes || c.Command.CheckArity(len(args)) != nil {
		return nil, engine.ErrSyntax
	}
	if !c.Flags.Has(engine.Write) && h.fingerprint(args[1]) != binary.LittleEndian.Uint64(trailer[1:]) {
		return nil, errDefinitionsDiffer
	}
	defer func(args [][]byte, reply *resp.Writer) { c.Args, c.Reply = args, reply }(c.Args, c.Reply)
	c.Args, c.Reply = args, &resp.Writer{RESP3: trailer[0] == 3, MayGrow: func(bytes int) bool { return c.Reserve(2*bytes) == nil }}
	part, err := s.part(c, trailer[1+fingerprintBytes:])
	if err == nil && c.Reply.Overflowed {
		return nil, engine.ErrOutOfMemory
	}
	return part, err
}

// alreadyDone are the starts of the errors of a change that a group has made before.
var alreadyDone = []string{string(fault.IndexExists), string(fault.NoIndex), string(fault.DuplicateField), "Alias does not exist"}

// broadcast runs a change in every group. It succeeds if it does in one, and the others have made it before. So a change
// that has failed halfway is completed by sending it again. A part is the fingerprint afterwards, and the reply.
func (h *handlers) broadcast(local engine.Handler) spreader {
	merge := func(parts [][]byte, w *resp.Writer) error {
		var success, failure []byte
		agree := true
		for _, part := range parts {
			if len(part) <= fingerprintBytes {
				return errDefinitionsDiffer
			}
			agree = agree && bytes.HasPrefix(parts[0], part[:fingerprintBytes])
			if reply := part[fingerprintBytes:]; reply[0] == '-' {
				failure = reply
			} else if cmp.Or(len(reply)-len(success), bytes.Compare(reply, success)) > 0 { // The greatest count.
				success = reply
			}
		}
		if failure != nil && (success == nil || !agree) {
			return engine.Error(bytes.TrimSpace(failure[1:]))
		}
		writeRaw(w, success)
		return nil
	}
	return spreader{
		part: func(c *engine.Call, _ []byte) ([]byte, error) {
			if err := local(c); err != nil {
				if !slices.ContainsFunc(alreadyDone, func(start string) bool { return strings.HasPrefix(err.Error(), start) }) {
					return nil, err
				}
				c.Reply.Reset()
				c.Reply.Error(err.Error())
			}
			return append(binary.LittleEndian.AppendUint64(nil, h.fingerprint(c.Args[1])), c.Reply.Buf...), nil
		},
		begin: func(*engine.Call) (round, error) { return round{merge: merge}, nil },
	}
}

// writeRaw passes on a reply that a group has written.
func writeRaw(w *resp.Writer, reply []byte) {
	if w.Grow(len(reply)) {
		w.Buf = append(w.Buf, reply...)
	}
}

// export is State.Export.
func (h *handlers) export(*engine.Call) []byte {
	var definitions []*schema.Definition
	for _, x := range slices.SortedFunc(slices.Values(h.catalog.All()), func(a, b *index.Index) int { return strings.Compare(a.Name, b.Name) }) {
		definitions = append(definitions, x.Definition)
	}
	if definitions == nil {
		return nil
	}
	return schema.Encode(definitions)
}

// adopt is State.Adopt.
func (h *handlers) adopt(c *engine.Call, exported []byte) (err error) {
	var definitions []*schema.Definition
	if len(exported) > 0 {
		if definitions, err = schema.Decode(exported); err != nil {
			return err
		}
	}
	for _, x := range h.catalog.All() {
		if err := h.remove(c, x, false); err != nil {
			return err
		}
	}
	for _, d := range definitions {
		for _, command := range d.Commands() {
			var args [][]byte
			for _, word := range command {
				args = append(args, []byte(word))
			}
			if err := h.replayCommand(c, args); err != nil {
				return err
			}
		}
	}
	return nil
}
