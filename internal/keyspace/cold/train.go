package cold

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"
)

const (
	maxContentBytes = 96 << 10
	// segmentBytes is the length of the stretches of samples that a dictionary is made of.
	segmentBytes = 512
	// A gram is a word's worth of bytes at any place. Their repetitions are counted.
	gramBytes = 8
	gramBits  = 18

	// One sample in heldOutShare is kept from training, to measure it.
	heldOutShare = 12
	// maxTableSampleBytes bounds the one step that cannot be interrupted, in which the library makes its tables.
	maxTableSampleBytes = 24 << 10
)

// A trainer makes dictionaries of samples. It calls goOn every fraction of a millisecond, and gives up once that has returned false.
type trainer struct {
	goOn             func() bool
	stopped          bool
	samples, heldOut [][]byte
}

func newTrainer(all [][]byte, goOn func() bool) *trainer {
	t := &trainer{goOn: goOn}
	for i, sample := range all {
		if i%heldOutShare == 0 {
			t.heldOut = append(t.heldOut, sample)
		} else {
			t.samples = append(t.samples, sample)
		}
	}
	return t
}

func (t *trainer) step() bool {
	t.stopped = t.stopped || !t.goOn()
	return !t.stopped
}

// measure returns by what factor a dictionary shrinks the samples that were held out. It is zero for nil.
func (t *trainer) measure(d *dictionary) float64 {
	if d == nil {
		return 0
	}
	e := d.takeEncoder()
	defer d.returnEncoder(e)
	before, after := 1, 1
	for _, sample := range t.heldOut {
		if !t.step() {
			return 0
		}
		before += len(sample)
		after += min(len(e.encode(sample)), len(sample))
	}
	return float64(before) / float64(after)
}

// best returns a new dictionary, which may be nil, and its measure.
func (t *trainer) best() (*dictionary, float64) {
	code, full := t.codeDictionary(), t.zstdDictionary()
	codeRatio, fullRatio := t.measure(code), t.measure(full)
	const worthSlowerCoding = 1.05
	if fullRatio > codeRatio*worthSlowerCoding {
		return full, fullRatio
	}
	return code, codeRatio
}

// codeDictionary makes a Huffman code for the bytes that occur in the samples.
func (t *trainer) codeDictionary() *dictionary {
	const textBytes = 32 << 10
	var counts [256]int
	total := 0
	for i := 0; i < len(t.samples) && t.step(); i++ {
		for _, b := range t.samples[i] {
			counts[b]++
		}
		total += len(t.samples[i])
	}
	var text []byte // The library takes no counts, only something to count.
	for b, count := range counts {
		if count > 0 {
			text = append(text, bytes.Repeat([]byte{byte(b)}, max(count*textBytes/total, 1))...)
		}
	}
	var scratch huff0.Scratch
	if _, _, err := huff0.Compress1X(text, &scratch); err != nil {
		return nil
	}
	code, _, err := huff0.ReadTable(scratch.OutTable, nil)
	if err != nil {
		return nil
	}
	return &dictionary{code: code, codeDecoder: code.Decoder()}
}

func (t *trainer) zstdDictionary() *dictionary {
	content, others := t.chooseContent()
	if !t.step() {
		return nil
	}
	// The tables are to have room for every byte.
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	built, err := zstd.BuildDict(zstd.BuildDictOptions{
		ID: zstdID, History: content, Contents: append(others, everyByte), Offsets: [3]int{1, 4, 8}, Level: level,
	})
	if err != nil {
		return nil // Nothing in the samples repeats.
	}
	return &dictionary{zstd: built}
}

// chooseContent returns the stretches of samples that have most in common with the other samples, and a few samples that had no say.
//
// It follows Liao, Petri, Moffat and Wirth: the samples are dealt into as many runs as the content has segments, each
// gives the stretch whose grams are commonest, and a gram that has been taken counts no more.
func (t *trainer) chooseContent() (content []byte, others [][]byte) {
	samples := t.samples
	for size := 0; len(samples) > len(t.samples)/2 && size < maxTableSampleBytes; samples = samples[1:] {
		others, size = append(others, samples[0]), size+len(samples[0])
	}
	grams, total := new(gramTable), 0
	for i := 0; i < len(samples) && t.step(); i++ {
		grams.count(samples[i], i)
		total += len(samples[i])
	}
	const sampleBytesPerByte = 8
	count := min(maxContentBytes, total/sampleBytesPerByte) / segmentBytes
	var segments []segment
	var run []byte
	for i, taken := 0, 0; i < len(samples) && count > 0 && t.step(); i++ {
		run, taken = append(run, samples[i]...), taken+len(samples[i])
		for len(segments) < count*taken/total {
			segments = append(segments, grams.takeBest(run))
			if len(segments) == count*taken/total {
				run = run[:0]
			}
		}
	}
	// The end of the content is the cheapest to refer to.
	slices.SortStableFunc(segments, func(a, b segment) int { return cmp.Compare(a.score, b.score) })
	for _, s := range segments {
		content = append(content, s.text...)
	}
	return content, others
}

type segment struct {
	text  []byte
	score int
}

// A gramTable is indexed by the hash of a gram. Grams that collide count as one.
type gramTable [1 << gramBits]struct {
	samples uint16 // that have it
	// mark is one more than the last of those while they are counted; then it counts the gram within a stretch.
	mark uint16
}

// gramsIn is how many places of text can be hashed.
func gramsIn(text []byte) int { return max(len(text)-gramBytes+1, 0) }

func gramAt(text []byte, at int) uint32 {
	const oddMultiplier = 0x9E3779B97F4A7C15
	return uint32(binary.LittleEndian.Uint64(text[at:]) * oddMultiplier >> (64 - gramBits))
}

func (g *gramTable) count(sample []byte, number int) {
	for at := range gramsIn(sample) {
		if gram := &g[gramAt(sample, at)]; gram.mark != uint16(number+1) {
			gram.mark = uint16(number + 1)
			gram.samples++
		}
	}
}

// takeBest returns the stretch of text whose distinct grams occur in the most samples, and forgets those grams.
func (g *gramTable) takeBest(text []byte) segment {
	n := gramsIn(text)
	for at := range n {
		g[gramAt(text, at)].mark = 0
	}
	score, bestScore, bestEnd := 0, 0, 0
	for at := range n {
		if at >= segmentBytes {
			leaving := &g[gramAt(text, at-segmentBytes)]
			if leaving.mark--; leaving.mark == 0 {
				score -= max(int(leaving.samples)-1, 0)
			}
		}
		entering := &g[gramAt(text, at)]
		if entering.mark++; entering.mark == 1 {
			score += max(int(entering.samples)-1, 0)
		}
		if score > bestScore {
			bestScore, bestEnd = score, at+1
		}
	}
	if bestScore == 0 {
		return segment{}
	}
	start := max(bestEnd-segmentBytes, 0)
	for g[gramAt(text, start)].samples < 2 {
		start++
	}
	for at := start; at < bestEnd; at++ {
		g[gramAt(text, at)].samples = 0
	}
	return segment{bytes.Clone(text[start : bestEnd-1+gramBytes]), bestScore}
}
