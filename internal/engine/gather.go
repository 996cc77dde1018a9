package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A command whose reply draws on keys that it does not name is written in two halves. Command.Part answers
// for the keys of one group, and the handler gives Call.Gather the function that merges those answers.

// Groups is the cluster that a server is in.
type Groups interface {
	// Spread reports whether a command's answer needs other groups than the server's own.
	Spread(*Command) bool
	// Ask returns the answers of the groups' leaders. Those to a read cover each slot exactly once.
	Ask(context.Context, Question) ([][]byte, error)
}

// A Question is what each group runs a command's Part for.
type Question struct {
	Args [][]byte
	// Write says that it goes to every group, whether or not that has slots.
	Write bool
	// User and Rights are those of a restricted caller. Each group has users of its own, so the name would not do.
	User   string
	Rights []string
}

const errCannotGather Error = "Can not run multi sharded command inside a multi exec, lua, or when blocking is not allowed"

// Spread reports whether Gather would ask other groups.
func (c *Call) Spread() bool { return c.Engine.Groups != nil && c.Engine.Groups.Spread(c.Command) }

func cloneArgs(args [][]byte) [][]byte {
	own, text := make([][]byte, len(args)), bytes.Join(args, nil)
	for i, arg := range args {
		own[i], text = text[:len(arg):len(arg)], text[len(arg):]
	}
	return own
}

// Gather ends a handler. It runs the command's Part in each group, with the question as its Args, and has merge write the
// reply. If the command is Spread, merge runs later with no lock held, and must use neither the Call nor its Args.
func (c *Call) Gather(question [][]byte, merge func(parts [][]byte, reply *resp.Writer) error) error {
	if !c.Spread() {
		args := c.Args
		c.Args = question
		part, err := c.Command.Part(c)
		c.Args = args
		if err != nil {
			return err
		}
		return merge([][]byte{part}, c.Reply)
	}
	if !c.CanBlock() {
		return errCannotGather
	}
	q, groups := Question{Args: cloneArgs(question), Write: c.Flags.Has(Write)}, c.Engine.Groups
	q.Args[0] = []byte(cmp.Or(c.Command.Parent, c.Command).Name) // The client may know it under another.
	if user := c.Session.User; !user.Unrestricted() {
		isPassword := func(rule string) bool { return strings.HasPrefix(rule, "#") }
		q.User, q.Rights = user.Name(), slices.DeleteFunc(user.Rules(), isPassword)
	}
	return c.DetachToEnd(func(ctx context.Context, reply *resp.Writer) error {
		for {
			parts, err := groups.Ask(ctx, q)
			if err != nil {
				return err
			}
			err = merge(parts, reply)
			next, asksAgain := err.(*FollowUp)
			if !asksAgain {
				return err
			}
			q.Args, merge = append(q.Args[:len(q.Args)-1], next.Last), next.Merge
		}
	})
}

// A FollowUp is what the merge of a command that is Spread returns to ask the groups once more, with another last argument.
type FollowUp struct {
	Last  []byte
	Merge func(parts [][]byte, reply *resp.Writer) error
}

func (*FollowUp) Error() string { return "ERR The groups of the cluster must be asked again" }

// Answer runs the Part that a Question asks for, unless admit fails. Both run within one stay inside the gate.
func (e *Engine) Answer(q Question, admit func(*Call) error) (part []byte, err error) {
	cmd := e.commandAskedBy(q)
	if cmd == nil || cmd.Part == nil {
		return nil, Error("ERR A group of the cluster does not know the command: upgrade all members")
	}
	s := e.NewSession()
	if q.Rights != nil {
		if s.User, err = e.ACL.Visitor(q.User, q.Rights); err != nil {
			return nil, Error("ERR A group of the cluster does not understand the user's rules")
		}
	}
	w := e.takeWorker()
	defer w.release()
	w.system(s, Scope(cmd.Flags&(Roaming|Reaching|Exclusive)), func(c *Call) {
		c.Command, c.Args, c.Flags = cmd, q.Args, cmd.Flags
		if err = admit(c); err == nil {
			part, err = cmd.Part(c)
		}
	})
	return part, err
}

func (e *Engine) commandAskedBy(q Question) *Command {
	if len(q.Args) == 0 {
		return nil
	}
	cmd := e.Table.Lookup(q.Args[0])
	if cmd != nil && cmd.Subcommands != nil && len(q.Args) > 1 {
		return cmd.Subcommand(q.Args[1])
	}
	return cmd
}
