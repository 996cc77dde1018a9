package replica

const (
	// maxSpools is how many replicas are sent a snapshot at once. The others wait their turn.
	maxSpools = 4
	// maxKeptReaders is how many replicas keep a file of the journal open. The others take turns to open one for each read.
	maxKeptReaders = 8
	// A replica has its link, and a spool for what it receives.
	filesOfReplica = 3 // with one for finding its master's address

	// MaxOpenFiles is the most that a Node opens, however many replicas it serves. Their connections count as clients.
	MaxOpenFiles = maxSpools + maxKeptReaders + 1 + filesOfReplica
)
