package keyspace

import (
	"slices"
	"testing"
)

func TestUsedCoversEveryDatabaseThatExists(t *testing.T) {
	k, err := New(1000, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer k.Close()
	k.Database(900)
	k.Flush(900, false)
	k.Database(900)
	k.Swap(900, 7)
	if got := k.Used(); !slices.Equal(got, []int{900, 7}) {
		t.Errorf("got %v", got)
	}
}
