package consensus

import "errors"

// ErrOldCopy means that the member's files hold less than it has told others that they do.
var ErrOldCopy = errors.New("the directory is an old copy, without entries that this member has stored: start it again, and it rejoins as a new member")

// A Mark is how far a member's files have come. They never go back from it, unless they are replaced by an old copy.
type Mark struct {
	Term uint64
	// Entry is committed, and in the log.
	Entry uint64
}

// Max returns the further of two Marks, in each respect.
func (m Mark) Max(other Mark) Mark { return Mark{max(m.Term, other.Term), max(m.Entry, other.Entry)} }

// Mark returns how far the member's files have come.
func (n *Node) Mark() Mark { return Mark{n.store.current().Term, n.status.Applicable} }

// Reaches reports whether the files of a Node that has just started hold all that a Mark says.
func (n *Node) Reaches(m Mark) bool { return n.status.Term >= m.Term && n.status.Last >= m.Entry }
