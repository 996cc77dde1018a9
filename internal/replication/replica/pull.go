package replica

import (
	"context"
	"io"
	"strconv"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

// A Pull is a connection to a master, for one who applies the stream in a way of its own. Read gives the stream.
type Pull struct {
	// ID and Offset say where the stream begins.
	ID     string
	Offset int64
	// Full means that a snapshot comes first.
	Full bool

	engine *engine.Engine
	conn   *client.Conn
}

// OpenPull asks a master for its stream after an offset or, if id is empty, for everything. The connection ends with ctx.
func OpenPull(ctx context.Context, e *engine.Engine, master config.HostPort, id string, offset int64) (*Pull, error) {
	settings := e.Config.Load()
	socket, err := dialMaster(ctx, settings, master)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() }) // The reason is reported where it arose.
	socket.SetIdleTimeout(settings.ReplTimeout)
	conn := client.New(socket)
	if _, err := introduce(conn, settings); err != nil {
		return nil, err
	}
	request := []string{"PSYNC", "?", "-1"}
	if id != "" {
		request = []string{"PSYNC", id, strconv.FormatInt(offset+1, 10)}
	}
	o, err := exchangePSync(conn, request, streamPoint{id: id, offset: offset})
	return &Pull{ID: o.id, Offset: o.offset, Full: o.full, engine: e, conn: conn}, err
}

// WithSnapshot lets use read the snapshot, and keeps the link alive meanwhile.
// With whole, as much of it as there is room for has arrived by then.
func (p *Pull) WithSnapshot(ctx context.Context, whole bool, use func(io.Reader) error) error {
	header, err := readLine(p.conn)
	if err != nil {
		return err
	}
	in, err := newTransfer(header, p.conn.Reader)
	if err != nil {
		return err
	}
	defer keepAlive(ctx, p.conn)()
	var source io.Reader = in
	if whole {
		file := newSpool(ctx, p.engine.Config.Load().Dir, p.engine.Memory, false)
		defer file.close()
		rest, err := fill(file, in)
		if err != nil {
			return err
		}
		source = io.MultiReader(file, rest)
	}
	if err := use(source); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, in)
	return err
}

func (p *Pull) Read(b []byte) (int, error) { return p.conn.Read(b) }

// Acknowledge tells the master that its stream is applied and synced up to an offset. One goroutine may call it while another reads.
func (p *Pull) Acknowledge(offset int64) error {
	at := strconv.FormatInt(offset, 10)
	p.conn.Send("REPLCONF", "ACK", at, "FACK", at)
	return p.conn.Flush()
}
