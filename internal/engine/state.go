package engine

import (
	"bytes"
	"errors"
	"slices"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A State is stored data that is not a key, such as functions or the definitions of indexes.
// Once added to the Engine it is in every snapshot, and so on every replica and follower.
// Its functions run with the gate held exclusively.
type State struct {
	Name string
	// Module is the state's entry in SavedState.Modules, if it has one.
	Module string
	// Save adds the state to a snapshot, at the cut.
	Save func(c *Call, to *SavedState)
	// Load replaces the state with a snapshot's, after the keys. It is given an empty one when the data is about to go.
	Load func(c *Call, from *SavedState) error
	// Loaded, if set, runs once the journal has been replayed too, before clients see the data.
	Loaded func(*Call)

	// Export and Adopt are set if all groups of a cluster have the same state. Export returns it, as no bytes if it is
	// empty and as equal bytes if it is equal. Adopt replaces it with another group's, and gives the journal the change.
	Export func(*Call) []byte
	Adopt  func(c *Call, exported []byte) error

	// Replay, if set, is given what Record was. A state whose commands replay as they were sent needs none.
	Replay func(c *Call, args [][]byte) error
	// A record is an ECHO of the Name, CR LF and one argument. Redis passes over that, and no
	// client can forge it, as a client's ECHO is never recorded. But if Words is set, a
	// record is those two and Args arguments. The first names a command of the Table.
	Words [2]string
	Args  int

	carrier, command *Command
}

// A SavedState is what a snapshot holds beside its keys.
type SavedState struct {
	// Fields are its auxiliary fields.
	Fields map[string]string
	// Modules has data in the form of Redis's modules, by their nine-letter names. See rdb.BeginModuleAux.
	Modules map[string][]byte
	// Libraries are the sources of its functions.
	Libraries [][]byte
	// Add asks Load to keep what it can of the current state, and Replace to prefer the snapshot's where names clash.
	Add, Replace bool
}

// FunctionState names the State that has the Libraries.
const FunctionState = "functions"

type stateList []*State

// AddState registers a state. Call it before SetCommands.
func (e *Engine) AddState(s *State) { e.states = append(e.states, s) }

// ReadsModule reports whether a state takes a module's data from snapshots.
func (e *Engine) ReadsModule(name string) bool {
	return slices.ContainsFunc(e.states, func(s *State) bool { return s.Module == name })
}

// bind gives each state the command that its records run, which clients cannot reach.
func (l stateList) bind(table *Table) {
	for _, s := range l {
		name := "echo"
		if s.Words[0] != "" {
			name = s.Words[0]
		}
		if s.carrier = table.Lookup([]byte(name)); s.carrier != nil && s.Replay != nil {
			s.command = &Command{Name: s.carrier.Name, FullName: s.carrier.Name, ID: s.carrier.ID, Flags: Write | Exclusive, Run: s.replay}
		}
	}
}

// commandFor returns the command of the state that a recorded request is a record of, or else cmd.
func (l stateList) commandFor(cmd *Command, args [][]byte) *Command {
	for _, s := range l {
		if s.command != nil && (cmd == s.carrier || cmd.Parent == s.carrier) && s.argumentsOf(args) != nil {
			return s.command
		}
	}
	return cmd
}

// argumentsOf returns what Record was given, or nil if a call of the carrier is no record of the state.
func (s *State) argumentsOf(args [][]byte) [][]byte {
	if s.Words[0] == "" {
		if name, rest, ok := bytes.Cut(args[1], []byte("\r\n")); ok && string(name) == s.Name {
			return [][]byte{rest}
		}
	} else if len(args) == len(s.Words)+s.Args && Is(args[1], s.Words[1]) {
		return args[len(s.Words):]
	}
	return nil
}

func (s *State) replay(c *Call) error {
	if err := s.Replay(c, s.argumentsOf(c.Args)); err != nil {
		return err
	}
	c.ChangedServer()
	return nil
}

func (s *State) request(args []string) []string {
	if s.Words[0] == "" {
		return []string{"ECHO", s.Name + "\r\n" + args[0]}
	}
	return slices.Concat(s.Words[:], args)
}

// Record gives the journal a change of the state, as an Effect of the call. If that is Exclusive, call ChangedServer too.
func (s *State) Record(c *Call, args ...string) {
	words := s.request(args)
	effect := c.Effect(words[0])
	for _, word := range words[1:] {
		effect.String(word)
	}
}

// AppendRecord appends the effect that Record would make.
func (s *State) AppendRecord(dst []byte, args ...string) []byte {
	return resp.AppendCommand(dst, s.request(args)...)
}

// named returns the states with those names, or all if there are none.
func (l stateList) named(names []string) stateList {
	return slices.DeleteFunc(slices.Clone(l), func(s *State) bool { return len(names) > 0 && !slices.Contains(names, s.Name) })
}

// SaveState returns the named states, or all. It needs the gate exclusively.
func (c *Call) SaveState(names ...string) *SavedState {
	saved := &SavedState{Fields: map[string]string{}, Modules: map[string][]byte{}}
	for _, s := range c.Engine.states.named(names) {
		s.Save(c, saved)
	}
	return saved
}

// LoadState replaces the named states, or all. It needs the gate exclusively.
func (c *Call) LoadState(from *SavedState, names ...string) (err error) {
	for _, s := range c.Engine.states.named(names) {
		err = errors.Join(err, s.Load(c, from))
	}
	return err
}

// ExportState returns, by their names, the states that all groups of a cluster share. It needs the gate exclusively.
func (c *Call) ExportState() map[string][]byte {
	exported := map[string][]byte{}
	for _, s := range c.Engine.states {
		if s.Export == nil {
			continue
		}
		if state := s.Export(c); len(state) > 0 {
			exported[s.Name] = state
		}
	}
	return exported
}

// AdoptState replaces those states with what ExportState has returned in another group. It needs the gate exclusively.
func (c *Call) AdoptState(exported map[string][]byte) (err error) {
	for _, s := range c.Engine.states {
		if s.Adopt != nil && !bytes.Equal(s.Export(c), exported[s.Name]) {
			err = errors.Join(err, s.Adopt(c, exported[s.Name]))
		}
	}
	return err
}

// HasData reports whether the server holds a key, a function, or a state that groups share. It needs the gate exclusively.
func (c *Call) HasData() bool {
	for db := range c.Engine.Keyspace.Databases() {
		if d := c.Engine.Keyspace.Existing(db); d != nil {
			for id := range d {
				if d[id].Len() > 0 {
					return true
				}
			}
		}
	}
	return len(c.SaveState(FunctionState).Libraries) > 0 || len(c.ExportState()) > 0
}

// StateLoaded says that a load is complete. It needs the gate exclusively.
func (c *Call) StateLoaded() {
	for _, s := range c.Engine.states {
		if s.Loaded != nil {
			s.Loaded(c)
		}
	}
}
