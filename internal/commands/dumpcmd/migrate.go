package dumpcmd

import (
	"errors"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config/tlsconf"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// A migrator runs MIGRATE. Unlike any other command, that holds its shards while
// it waits for the network, so that no write falls between a key's copy and its deletion.
type migrator struct{ links linkCache }

// Indexes in MIGRATE's arguments.
const (
	migrateKey     = 3
	migrateOptions = 6
)

const (
	defaultTimeout = time.Second
	maxTimeout     = 365 * 24 * time.Hour
	flushBytes     = 64 << 10

	errWriting engine.Error = "IOERR error or timeout writing to target instance"
	errReading engine.Error = "IOERR error or timeout reading to target instance"
)

type migrateArgs struct {
	keep, replace     bool
	authFrom, authTo  int // the arguments for AUTH
	firstKey, lastKey int
}

func parseMigrate(args [][]byte) (a migrateArgs, err error) {
	a.firstKey, a.lastKey = migrateKey, migrateKey
	for i := migrateOptions; i < len(args); i++ {
		switch n := credentialsAfter(args[i]); {
		case engine.Is(args[i], "copy"):
			a.keep = true
		case engine.Is(args[i], "replace"):
			a.replace = true
		case n > 0 && i+n < len(args):
			a.authFrom, a.authTo = i+1, i+1+n
			i += n
		case !engine.Is(args[i], "keys"):
			return a, engine.ErrSyntax
		case len(args[migrateKey]) > 0:
			return a, engine.Error("ERR When using MIGRATE KEYS option, the key argument must be set to the empty string")
		default:
			a.firstKey, a.lastKey = i+1, len(args)-1
			return a, nil
		}
	}
	return a, nil
}

func credentialsAfter(option []byte) int {
	switch {
	case engine.Is(option, "auth"):
		return 1
	case engine.Is(option, "auth2"):
		return 2
	}
	return 0
}

func migrateKeys(args [][]byte, dst []int) ([]int, bool) {
	a, _ := parseMigrate(args) // The handler reports errors.
	for i := a.firstKey; i <= a.lastKey; i++ {
		dst = append(dst, i)
	}
	return dst, true
}

// migrateSecret goes by the neighbouring words alone, so that a malformed command shows no password either.
func migrateSecret(args [][]byte, i int) bool {
	return i > migrateOptions && credentialsAfter(args[i-1]) > 0 || i > migrateOptions+1 && credentialsAfter(args[i-2]) > 1
}

// A migration is one MIGRATE.
type migration struct {
	migrateArgs
	call    *engine.Call
	db      int64
	timeout time.Duration
	keys    []*engine.Key // those that exist

	largest int // of their payloads, roughly

	answered bool
	accepted []*engine.Key
	refusal  error // the target's first error
}

func (m *migrator) migrate(c *engine.Call) error {
	g, err := newMigration(c)
	if err != nil {
		return err
	}
	if len(g.keys) == 0 {
		c.Reply.Status("NOKEY")
		return nil
	}
	if err = m.transfer(g); !g.keep {
		g.deleteAccepted()
	}
	if g.refusal != nil {
		return g.refusal
	}
	c.Reply.OK()
	return err
}

func newMigration(c *engine.Call) (*migration, error) {
	args, err := parseMigrate(c.Args)
	if err != nil {
		return nil, err
	}
	g := &migration{migrateArgs: args, call: c, timeout: defaultTimeout}
	millis, err := c.Int(5)
	if err != nil {
		return nil, err
	}
	if millis > 0 {
		g.timeout = time.Duration(min(millis, maxTimeout.Milliseconds())) * time.Millisecond
	}
	if g.db, err = c.Int(4); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for i := g.firstKey; i <= g.lastKey; i++ {
		k, err := c.Read(i, engine.AnyType)
		if err != nil {
			return nil, err
		}
		if k.Exists() && !seen[string(k.Name())] {
			g.keys, seen[string(k.Name())] = append(g.keys, k), true
			g.largest = max(g.largest, rdb.DumpBytes(&k.Cell))
		}
	}
	const copies = 3 // The link's buffer doubles to take the payload.
	return g, c.Reserve(copies * g.largest)
}

// connect returns nil if it fails.
func (g *migration) connect(to target) *link {
	if !to.secure {
		return dial(to, nil, g.timeout)
	}
	secure, err := tlsconf.Client(g.call.Settings, string(g.call.Args[1]))
	if err != nil {
		g.call.Engine.Log.Warn("MIGRATE cannot use TLS", "error", err)
		return nil
	}
	return dial(to, secure, g.timeout)
}

// transfer sends the keys over a cached link, or over a new one if there is none or the target has closed it.
func (m *migrator) transfer(g *migration) error {
	args := g.call.Args
	to := target{address: net.JoinHostPort(string(args[1]), string(args[2])), secure: g.call.Settings.TLSCluster}
	for _, credential := range args[g.authFrom:g.authTo] {
		to.credentials += strconv.Quote(string(credential))
	}
	for l := m.links.take(to); ; l = nil {
		cached := l != nil
		if !cached {
			if l = g.connect(to); l == nil {
				return errWriting
			}
		}
		reply, cause := g.exchange(l)
		if cause == nil {
			m.links.put(to, l)
			return nil
		}
		if l.close(); !cached || g.answered || errors.Is(cause, os.ErrDeadlineExceeded) {
			return reply
		}
	}
}

// exchange runs the whole conversation. If the link fails, it returns what to tell the client, and the cause.
func (g *migration) exchange(l *link) (reply engine.Error, cause error) {
	l.socket.SetIdleTimeout(g.timeout)
	// Keys follow only once the database is selected, or they could land in another.
	opening := 1
	if g.authTo > g.authFrom {
		l.SendBytes(append([][]byte{[]byte("AUTH")}, g.call.Args[g.authFrom:g.authTo]...)...)
		opening++
	}
	l.Send("SELECT", strconv.FormatInt(g.db, 10))
	if err := l.Flush(); err != nil {
		return errWriting, err
	}
	if err := g.receive(l, make([]*engine.Key, opening)); err != nil || g.refusal != nil {
		return errReading, err
	}
	if err := g.sendKeys(l); err != nil {
		return errWriting, err
	}
	return errReading, g.receive(l, g.keys)
}

func (g *migration) sendKeys(l *link) error {
	var ttl []byte
	payload := make([]byte, 0, g.largest)
	queued := 0
	for _, k := range g.keys {
		var millis int64
		if k.ExpireAt() != 0 {
			millis = max(k.ExpireAt()-g.call.Now, 1)
		}
		ttl, payload = number.AppendInt(ttl[:0], millis), rdb.AppendUnlinkedDump(payload[:0], &k.Cell)
		request := [][]byte{[]byte("RESTORE"), k.Name(), ttl, payload}
		if g.replace {
			request = append(request, []byte("REPLACE"))
		}
		l.SendBytes(request...)
		if queued += len(payload); queued >= flushBytes {
			if err := l.Flush(); err != nil {
				return err
			}
			queued = 0
		}
	}
	return l.Flush()
}

// receive reads a reply for each key, which is nil for a request about none.
func (g *migration) receive(l *link, keys []*engine.Key) error {
	for _, k := range keys {
		reply, err := l.Receive()
		if err != nil {
			return err
		}
		switch g.answered = true; {
		case reply.Text != "OK" && g.refusal == nil:
			g.refusal = engine.Errorf("ERR Target instance replied with error: %s", reply.Text)
		case reply.Text == "OK" && k != nil:
			g.accepted = append(g.accepted, k)
		}
	}
	return nil
}

func (g *migration) deleteAccepted() {
	if len(g.accepted) == 0 {
		return
	}
	effect := g.call.Effect("DEL")
	for _, k := range g.accepted {
		effect.Bytes(k.Name())
	}
	for _, k := range g.accepted {
		k.WillChange()
		k.Remove()
	}
}
