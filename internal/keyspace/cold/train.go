package cold

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace/cold/lz"
)

const (
	// segmentBytes is the length of the stretches of samples that a dictionary is made of.
	segmentBytes = 512
	// A gram is a word's worth of bytes at any place. Their repetitions are counted.
	gramBytes   = 8
	gramBits    = 18
	maxSegments = lz.MaxBytes / (segmentBytes + gramBytes)

	// One sample in heldOutShare is kept from training, to measure it.
	heldOutShare = 12
	// Of the others, the codes are fitted to one in codeShare, up to maxCodeSampleBytes, and the content is taken from the rest.
	codeShare, maxCodeSampleBytes = 3, 256 << 10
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

// train returns a new dictionary, or nil if it has been stopped.
func (t *trainer) train() *dictionary {
	content, others := t.chooseContent()
	model := lz.Train(content, others, t.step)
	if model == nil {
		return nil
	}
	return &dictionary{model: model, size: model.Size()}
}

// chooseContent returns the stretches of samples that have most in common with the other samples, and the samples that had no say.
//
// It follows Liao, Petri, Moffat and Wirth: the samples are dealt into as many runs as the content has segments, each
// gives the stretch whose grams are commonest, and a gram that has been taken counts no more.
func (t *trainer) chooseContent() (content []byte, others [][]byte) {
	samples := t.samples
	for size := 0; len(others) < len(t.samples)/codeShare && size < maxCodeSampleBytes; samples = samples[1:] {
		others, size = append(others, samples[0]), size+len(samples[0])
	}
	grams, total := new(gramTable), 0
	const gramsPerStep = 16 << 10
	for i := 0; i < len(grams) && t.step(); i += gramsPerStep {
		clear(grams[i : i+gramsPerStep]) // Else the first sample would wait for every page of it.
	}
	for i := 0; i < len(samples) && t.step(); i++ {
		grams.count(samples[i], i)
		total += len(samples[i])
	}
	const sampleBytesPerByte = 8
	count := min(maxSegments, total/sampleBytesPerByte/segmentBytes)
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
	// The encoder looks at the end of the content first.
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
