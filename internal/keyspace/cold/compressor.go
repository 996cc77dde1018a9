package cold

import "cmp"

// An Urgency says which values are worth compressing.
type Urgency uint8

const (
	// Leisurely waits for a dictionary, and takes any clear gain.
	Leisurely Urgency = iota
	// Pressed is for when a client waits. It does without a dictionary if there is
	// none yet, and spends no time on a class of values that do not shrink by half.
	Pressed
	// Needed is Pressed for any clear gain.
	Needed
	// Total takes every value, even if it grows.
	Total
)

const (
	// minBytes is the length below which nothing could be gained.
	minBytes = 24
	// selfSufficientBytes is the length from which bytes repeat themselves enough not to wait for a dictionary.
	selfSufficientBytes = 16 << 10
	// PartOf is added to the kind of a value for that of its parts.
	PartOf = 1 << 7
)

// A Compressor makes Blocks, and counts its work. It is not safe for concurrent use.
type Compressor struct {
	Library *Library
	Urgency Urgency
	// Now is the time in seconds. Idle is how long the key at hand has gone unused, and Unused says whether that is long.
	Now, Idle int64
	Unused    bool

	// WorkBytes is how much has been looked at, and SavedBytes how much shorter the Blocks are than that.
	WorkBytes, SavedBytes int
	// Sampled counts the values that have served only as samples, and should be offered again.
	Sampled int

	block Block
}

// stepBytes take up to a few hundred microseconds.
const stepBytes = 16 << 10

// Spent reports whether it is time to let go of the lock, and to zero WorkBytes.
func (c *Compressor) Spent() bool { return c.WorkBytes >= stepBytes }

// Pass counts the work of looking at something that is left as it is.
func (c *Compressor) Pass() { c.WorkBytes += 16 }

// Takes reports whether bytes of that length could be compressed.
func (c *Compressor) Takes(length int) bool {
	return length <= MaxBytes && (length >= minBytes || c.Urgency == Total && length > 0)
}

// Compress returns a Block for bytes of a kind of value, or nil if that is not worth it. It is
// valid until the next call, and counted already: the caller must store it, or Release it.
func (c *Compressor) Compress(kind uint8, src []byte) Block {
	if c.Pass(); !c.Takes(len(src)) {
		return nil
	}
	class, ratio := c.Library.classOf(kind, len(src)), worthwhileRatio
	if c.Urgency == Pressed {
		ratio = 2
	}
	d, trained := class.offer(src, ratio, c.Now)
	if d == nil && (c.Urgency == Total || !trained && (c.Urgency != Leisurely || len(src) >= selfSufficientBytes)) {
		d = c.Library.takePlain()
	}
	if d == nil {
		if !trained {
			c.Sampled++
			c.WorkBytes += len(src) / 8
		}
		return nil
	}
	defer d.release()
	const framingBytes = 4 // that a place for a Block takes at most
	most := len(src) - len(src)/8 - framingBytes
	if c.Urgency == Total {
		most = MaxBytes
	}
	b := c.encode(d, src, most)
	if trained {
		class.record(len(src), cmp.Or(len(b), len(src)), c.Now)
	}
	return b
}

// CompressLike is Compress with the dictionary of another Block, whatever it gains.
func (c *Compressor) CompressLike(other Block, src []byte) Block {
	d, _, _, _ := other.parse()
	return c.encode(d, src, MaxBytes)
}

func (c *Compressor) encode(d *dictionary, src []byte, mostBytes int) Block {
	const callBytes = 64 // that take as long as starting on a value
	c.WorkBytes += callBytes + len(src)
	e := d.takeEncoder()
	defer d.returnEncoder(e)
	b := e.encode(src)
	if len(b) > mostBytes || !e.restores(b, src) {
		return nil
	}
	c.block = append(c.block[:0], b...)
	c.block.Retain()
	c.SavedBytes += len(src) - len(b)
	return c.block
}

// IsStale reports whether a Block of a kind of value should be made anew: with a dictionary, or to free its own.
func (c *Compressor) IsStale(kind uint8, b Block) bool {
	d, _, length, _ := b.parse()
	if c.Urgency == Pressed || c.Urgency == Needed || !d.isPlain() && !d.isDwindling() {
		return false
	}
	class := c.Library.classOf(kind, length)
	class.mu.Lock()
	defer class.mu.Unlock()
	return class.dictionary != nil && class.ratio >= worthwhileRatio
}
