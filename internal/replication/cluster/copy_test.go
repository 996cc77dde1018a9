package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/commands/dumpcmd"
	"github.com/redstartdb/redstart/internal/commands/keycmd"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/storage/apply"
	"github.com/redstartdb/redstart/internal/types/set/setcmd"
	"github.com/redstartdb/redstart/internal/types/str/stringcmd"
)

// tap is a journal that shows a copier each record at once.
type tap struct{ *copier }

func (t tap) Append(_ int, _ uint64, _, _ int, effects []byte) uint64 {
	t.noteEffects(slices.Clone(effects))
	return 0
}

func (tap) Wait(uint64) error { return nil }
func (tap) Holds(uint64) bool { return true }

func newEngine(t *testing.T) *enginetest.Engine {
	return enginetest.New(t, slices.Concat(keycmd.Commands(keycmd.FlushAll), setcmd.Commands(), stringcmd.Commands()), dumpcmd.Commands)
}

// TestCopyWhileWriting runs writes between all steps of a walk. Their effects are right only on exactly the data that they ran on.
func TestCopyWhileWriting(t *testing.T) {
	const keys = 300
	writes := []string{
		"APPEND {in}text%d x%d", "RENAME {in}text%d {in}text%d", "COPY {in}text%d {in}text%d REPLACE", "DEL {in}text%d {in}set%d",
		"SUNIONSTORE {in}set%d {in}set%d", "SMOVE {in}set%d {in}set%d 0", "MULTI; SPOP {in}set%d; APPEND {in}text%d y; EXEC", "SET {out}%d %d",
	}
	source, target, random := newEngine(t), newEngine(t), rand.New(rand.NewPCG(1, 1))
	writer, reader, importer := source.Client(), target.Client(), apply.New(target.Engine, apply.Options{})
	defer importer.Close()
	for i := range keys {
		writer.Do(fmt.Sprintf("SET {in}text%d %[1]d EX 1%[1]d; SADD {in}set%[1]d 0 %[1]d; SET {out}%[1]d x", i))
	}
	moving := slot.Of([]byte("in"))
	p := &copier{slots: slot.Range{First: moving, Last: moving}, commands: source.Table}
	source.System(engine.WholeKeyspace, func(*engine.Call) {
		source.SetJournal(tap{p})
		p.begin(source.Engine)
	})
	err := source.WalkShards(pace.New(t.Context()), p.step, func() error {
		for range 3 {
			writer.Do(fmt.Sprintf(writes[random.IntN(len(writes))], random.IntN(keys), random.IntN(keys)))
		}
		commands, err := p.take()
		if err != nil {
			return err
		}
		return importer.Apply(t.Context(), commands)
	})
	if err != nil {
		t.Fatal(err)
	}
	for i := range keys {
		read := strings.ReplaceAll("GET {in}text#; PEXPIRETIME {in}text#; SMEMBERS {in}set#", "#", fmt.Sprint(i))
		reader.Expect(read, writer.Do(read))
	}
	reader.Expect("KEYS {out}*", "*0")
}
