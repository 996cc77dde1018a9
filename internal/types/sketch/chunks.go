package sketch

// maxChunkBytes is the most that one SCANDUMP returns.
const maxChunkBytes = 16 << 20

// Chunks shows the tables of a filter as one run of bytes, as SCANDUMP and LOADCHUNK do.
type Chunks struct {
	Value
	HeaderBytes int // before each table
}

// find returns the table that has the byte at an offset, and where. It returns nil for one that is outside.
func (c Chunks) find(offset int64) (table []byte, at int) {
	for i := 0; i < c.Parts() && offset >= 0; i++ {
		table := c.Part(i)[c.HeaderBytes:]
		if offset < int64(len(table)) {
			return table, int(offset)
		}
		offset -= int64(len(table))
	}
	return nil, 0
}

// Read returns bytes from an offset on, within one table, or none at the end.
func (c Chunks) Read(offset int64) []byte {
	table, at := c.find(offset)
	return table[at:min(at+maxChunkBytes, len(table))]
}

// Write overwrites bytes, if they fit in the table where they start.
func (c Chunks) Write(offset int64, chunk []byte) (found, fits bool) {
	table, at := c.find(offset)
	if table == nil || len(chunk) > len(table)-at {
		return table != nil, false
	}
	c.WillChange(table, at, len(chunk))
	copy(table[at:], chunk)
	return true, true
}

// Bytes is the size of all tables.
func (c Chunks) Bytes() (size int) {
	for i := range c.Parts() {
		size += len(c.Part(i)) - c.HeaderBytes
	}
	return size
}
