package bridge

import (
	"bytes"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/storage/journal"
)

func TestFillerHasEverySize(t *testing.T) {
	for _, first := range []int{minFillerBytes, 9900, 99900} {
		for size := first; size < first+1100; size++ {
			filler := appendFiller(nil, size)
			parser := resp.Parser{MaxBulkBytes: size}
			if _, parsed, _ := parser.Parse(filler, nil); parsed != size || len(filler) != size {
				t.Fatalf("a filler of %d has %d bytes, and its first command %d", size, len(filler), parsed)
			}
		}
	}
}

func TestOnlyTheGroupsStateIsHidden(t *testing.T) {
	state := resp.AppendCommand(nil, "group", "setstate", "user:ann", "secret")
	write := resp.AppendCommand(nil, "SET", "group", string(state))
	got, err := appendPublic(nil, bytes.Join([][]byte{write, state, write}, nil))
	if want := bytes.Join([][]byte{write, appendFiller(nil, len(state)), write}, nil); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPiecesThatANewTermDropsKeepTheirLength(t *testing.T) {
	var rounds consensus.Rounds
	piece, dropped := make([]byte, 1<<20), 0
	add := func(term uint64, data []byte) []byte {
		return rounds.Add(journal.Entry{Term: term, Kind: journal.Effects, Data: data}, 0, func(bytes int) { dropped += bytes })
	}
	if add(1, piece) != nil || len(add(1, []byte("end"))) != len(piece)+3 || dropped != 0 {
		t.Fatal("a round of two pieces did not come whole")
	}
	add(1, piece)
	add(1, piece)
	if got := add(2, []byte("next")); string(got) != "next" || dropped != 2*len(piece) {
		t.Errorf("got %d bytes, and %d were dropped", len(got), dropped)
	}
}
