package cluster

import (
	"encoding/json"
	"testing"
)

func TestStateKeepsItsStoredNames(t *testing.T) {
	const want = `{"Group":"g","Map":null,"Imported":1,"Held":2,"Litter":3}`
	if got, err := json.Marshal(state{Group: "g", Imported: 1, Held: 2, Leftovers: 3}); err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
