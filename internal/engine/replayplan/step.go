package replayplan

// A Step is a parsed command of a batch.
type Step struct {
	Args       [][]byte
	Start, End uint32 // in the batch
	Strict     bool   // see resp.Request

	// Commands.Classify sets the rest.

	Kind    Kind
	Command int32  // its number, which the Plan only hands back
	Hash    uint64 // of the key of a OneKey step, or the database that one Selects
}

// A Kind says what a Step may touch.
type Kind uint8

// The kinds.
const (
	// A Barrier may touch anything, or cannot run. The plan ends before it.
	Barrier Kind = iota
	OneKey
	ManyKeys
	// A Keyless step neither reads nor changes data.
	Keyless
	Selects
	BeginsTransaction
	EndsTransaction
)

// A Task is a Step, and the database that it runs in.
type Task struct {
	*Step
	DB int
}

// Commands knows what commands do. It is called on several goroutines at once.
type Commands interface {
	// Classify fills in a Step from its Args. One that it leaves alone is a Barrier.
	Classify(*Step)
	// KeyIndexes appends the indexes of the keys of a ManyKeys step.
	KeyIndexes(s *Step, dst []int) []int
}
