package engine

import "strings"

// A Handler runs a command. See the package's comment for the rules.
type Handler = func(*Call) error

// A Command is declared once. Dispatch, locking, ACL, COMMAND and the manual all derive from it.
type Command struct {
	Name  string // in lower case; for a subcommand, its own word
	Arity int    // arguments including the name; -n means at least n
	Flags Flags
	Keys  []KeySpec

	// Group is the family that COMMAND DOCS names, such as "string" or "sorted-set".
	// Subcommands inherit it. It implies the family's ACL category, unless Categories names another.
	Group string
	// Categories lists ACL categories, such as "keyspace dangerous", beyond those that Group and Flags imply.
	Categories string
	// Module is set by InModule. As in Redis, such a command is in @fast or @slow only if Categories says so,
	// and is in its group's category whatever else that names.
	Module Module
	// Capitals is set if that module spells the name in upper case.
	Capitals bool
	// Syntax describes the arguments after the name, as in "key value [NX | XX] [EX seconds] [field ...]".
	Syntax     string
	Summary    string
	Complexity string
	// Tips are COMMAND INFO's hints to cluster clients, separated by spaces.
	Tips string

	// Run is the handler. A command with Subcommands needs one only if it can be called bare.
	Run         Handler
	Subcommands []*Command
	// Part answers for one group, in bytes that only the command understands. See Call.Gather. It leaves out
	// Foreign keys and writes no reply. That of a Write command must bear being run twice.
	Part func(*Call) ([]byte, error)

	// Prefetch, if set, is called in stages before Run, with what is probably the first
	// key, unless that is short and packed. The value may be of any type and the
	// arguments invalid. It must change nothing. It reports whether it wants another stage.
	Prefetch PrefetchFunc
	// PrefetchObject takes its place for a command whose values are mostly packed. It is called
	// only in a window whose first such value is an Object, so it costs other windows nothing.
	PrefetchObject PrefetchFunc
	// FindKeys, if set, replaces Keys for finding the indexes of the keys in args.
	// It reports false if the arguments make no sense.
	FindKeys func(args [][]byte, dst []int) ([]int, bool)
	// FlagsFor, if set, returns the flags of one call. It runs before the gate is entered.
	FlagsFor func(*Call) Flags
	// Reaches, if set, reports whether a Reaching command with these arguments needs other keys than it declares.
	// It runs after the guards and before any shard is locked. For a queued command, the call is that of EXEC.
	Reaches func(c *Call, args [][]byte) bool
	// StoresLinks, if set, reports whether a Linking command with these arguments may store a value that already has links.
	StoresLinks func(args [][]byte) bool
	// KeyFlagsFor, if set, returns what one call does with a key that is declared with VariableFlags.
	KeyFlagsFor func(args [][]byte) KeyFlags
	// NeedsLeader, if set, reports whether a read uses what only a group's leader keeps. It runs inside the gate.
	NeedsLeader func(args [][]byte) bool
	// Secret, if set, reports whether argument i must be kept from SLOWLOG and MONITOR.
	Secret func(args [][]byte, i int) bool

	// The Engine sets the rest.

	ID       int // counts from zero over commands and subcommands
	Parent   *Command
	FullName string // as in "config|get"
	soleKey  int    // the index of the only key, or zero
	routine  bool   // it neither waits, nor needs more than the shards of its keys
	// firstKeyRoutine means that it is routine and has no subcommands, and that its only key is its first argument.
	firstKeyRoutine bool
}

// Flags describe a command. Those up to NoAsyncLoading have Redis's meanings, and COMMAND shows them.
type Flags uint32

// The flags.
const (
	Write Flags = 1 << iota
	ReadOnly
	DenyOOM
	Admin
	PubSub
	NoScript
	Blocking
	Loading
	Stale
	SkipMonitor
	SkipSlowlog
	Asking
	Fast
	NoAuth
	NoMandatoryKeys
	NoMulti
	AllowBusy
	NoAsyncLoading

	// MayReplicate marks a command that is not a Write but can have effects or reach replicas.
	MayReplicate
	// Exclusive commands own the whole keyspace while they run, and no other session is running.
	// In a script they own every shard and the reach lock, but commands that need neither go on.
	Exclusive
	// Reaching commands may open keys that they do not declare. One runs at a time, beside other commands.
	Reaching
	// Shareable commands run on several cores at once for one key, so they must write nothing to it, not even a cache.
	Shareable
	// ChangesListeners marks a command that begins or ends a subscription, and uses no keys. See Call.ReadListeners.
	ChangesListeners
	// Roaming commands declare no keys and visit shards one at a time with Call.Visit.
	Roaming
	// Immediate commands run at once inside MULTI.
	Immediate
	// WhileSubscribed commands are allowed to a RESP2 client that has subscriptions.
	WhileSubscribed
	// NoPrefetch marks a command whose keys are channels.
	NoPrefetch
	// Scripting commands load or run programs. Their arguments say nothing of what they store or journal,
	// so the engine charges for neither, and one that fails may have changed data through other commands.
	Scripting
	// KeepsParcel marks a command that can store a large argument where it arrived. See Call.Parcel.
	KeepsParcel
	// Linking commands may use the keys that their keys' values name. See Call.Claim.
	Linking
)

// SharedRead is the flags of most reads. Under the race detector, a test runs each such command on two cores at once.
const SharedRead = ReadOnly | Shareable

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// InGroup puts commands in a group, and returns them.
func InGroup(group string, commands ...*Command) []*Command {
	for _, cmd := range commands {
		cmd.Group = group
	}
	return commands
}

// CheckArity returns Redis's error if the command cannot have n arguments.
func (cmd *Command) CheckArity(n int) error {
	if cmd.takes(n) {
		return nil
	}
	return cmd.ArityError()
}

func (cmd *Command) takes(n int) bool { return n == cmd.Arity || cmd.Arity < 0 && n >= -cmd.Arity }

// ArityError is the error for a wrong number of arguments.
func (cmd *Command) ArityError() error {
	return Errorf("ERR wrong number of arguments for '%s' command", cmd.Spelling())
}

// Spelling is FullName as errors and COMMAND INFO show it.
func (cmd *Command) Spelling() string {
	if cmd.Capitals {
		return strings.ToUpper(cmd.FullName)
	}
	return cmd.FullName
}

// TipEveryNode is the Tips of a command that a cluster client should send to all nodes, and that must succeed on each.
const TipEveryNode = "request_policy:all_nodes response_policy:all_succeeded"

// TipEveryShard is TipEveryNode for a command that only the masters need.
const TipEveryShard = "request_policy:all_shards response_policy:all_succeeded"

// SecretFrom is the Secret of a command whose arguments are secret from an index on.
func SecretFrom(first int) func([][]byte, int) bool {
	return func(_ [][]byte, i int) bool { return i >= first }
}
