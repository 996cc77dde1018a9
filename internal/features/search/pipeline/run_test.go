package pipeline

import "testing"

type countingChunk struct {
	Chunk
	made int
}

func (c *countingChunk) Column(in Input) (Column, bool) {
	if in.Kind != Field {
		return Column{}, false
	}
	c.made++
	return Column{Numbers: []float64{float64(in.Number)}}, true
}

// Otherwise a query that loads one field under many names would take a column's memory for each.
func TestAColumnIsMadeOnce(t *testing.T) {
	source := new(countingChunk)
	chunk := cachedChunk{Chunk: source}
	for i := range 10 {
		if got := chunk.column(Input{Kind: Field, Number: i % 2}).Numbers[0]; got != float64(i%2) {
			t.Errorf("field %d has the column of %v", i%2, got)
		}
	}
	if chunk.column(Input{Kind: Key}) != nil || source.made != 2 {
		t.Errorf("%d columns were made for two fields, or the key has one", source.made)
	}
}
