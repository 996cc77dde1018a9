// Package transfer moves whole data sets over the network, as a client: it is behind
// redstart-cli's backup, restore, precheck and move-in. It treats a server, a group and a cluster alike, as shards.
//
//	deployment.go, shards.go   finding the shards, and talking to their leaders through failovers
//	backup.go, snapshot.go     taking a backup
//	manifest.go, verify.go     what a backup is, and whether one is whole
//	restore.go, target.go      loading one
//	movein.go, precheck.go     leaving a live Redis
package transfer

import (
	"context"

	"github.com/redstartdb/redstart/internal/protocol/client"
	_ "github.com/redstartdb/redstart/internal/types/all" // They tell where a value ends.
)

// A Site is a way to reach a server, a group or a cluster.
type Site struct {
	// Address is that of any of its servers.
	Address string
	// Dial returns a RESP2 connection that has logged in.
	Dial func(ctx context.Context, address string) (*client.Conn, error)
}

// A Progress is told how far the work has come. Expect and Advance may be called concurrently.
type Progress interface {
	// Begin starts a stage, which has no bytes yet.
	Begin(stage string)
	Expect(bytes int64)
	Advance(bytes int64)
}

// A meter is a writer that only reports progress.
type meter struct{ Progress }

func (m meter) Write(p []byte) (int, error) {
	m.Advance(int64(len(p)))
	return len(p), nil
}
