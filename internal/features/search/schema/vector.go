package schema

import (
	"math"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/words"
)

// MaxDim is the most numbers that a vector may have.
const MaxDim = 1 << 16

// VectorOptions are those of a VECTOR field. The ones that its Algorithm has are filled in with their defaults, and the others are zero.
type VectorOptions struct {
	Algorithm Algorithm
	Element   Element
	Metric    Metric
	Dim       int
	// Multi says that a path may yield several vectors.
	Multi bool

	// Of HNSW. For SVS-VAMANA they are GRAPH_MAX_DEGREE, CONSTRUCTION_WINDOW_SIZE and SEARCH_WINDOW_SIZE, which may be 0.
	M, EFConstruction, EFRuntime int
	// Epsilon is 0 unless it was given.
	Epsilon float64

	// Of SVS-VAMANA.
	Compression                   string // empty for none
	TrainingThreshold, ReducedDim int
}

// An Algorithm is the kind of vector index that was asked for.
type Algorithm uint8

// The algorithms.
const (
	FlatIndex Algorithm = iota
	HNSW
	Vamana
)

// An Element is the type of a vector's numbers. The values are those in Redis's dumps.
type Element uint8

// The element types.
const (
	Float32 Element = iota
	Float64
	BFloat16
	Float16
	Int8
	Uint8
)

// A Metric is a kind of distance. The values are those in Redis's dumps.
type Metric uint8

// The metrics.
const (
	L2 Metric = iota
	InnerProduct
	Cosine
)

var (
	algorithmNames = []string{"FLAT", "HNSW", "SVS-VAMANA"}
	elementNames   = []string{"FLOAT32", "FLOAT64", "BFLOAT16", "FLOAT16", "INT8", "UINT8"}
	metricNames    = []string{"L2", "IP", "COSINE"}
)

func (a Algorithm) String() string { return algorithmNames[a] }
func (e Element) String() string   { return elementNames[e] }
func (m Metric) String() string    { return metricNames[m] }

// Bytes is the size of one number.
func (e Element) Bytes() int { return [...]int{4, 8, 2, 2, 1, 1}[e] }

var compressions = []string{"LVQ4", "LVQ8", "LVQ4x4", "LVQ4x8", "LeanVec4x8", "LeanVec8x8"}

// choose reads one of some names, and returns its number.
func choose(r *words.Reader, names []string) int {
	option := r.Option
	i := slices.IndexFunc(names, r.Take)
	if r.Option = option; i < 0 && r.More() {
		r.Check(words.Unknown)
	} else if i < 0 {
		r.Check(words.Missing)
	}
	return max(i, 0)
}

func (v *VectorOptions) parse(r *words.Reader) {
	r.Option = "vector similarity algorithm"
	switch v.Algorithm = Algorithm(choose(r, algorithmNames)); v.Algorithm {
	case HNSW:
		v.M, v.EFConstruction, v.EFRuntime = 16, 200, 10
	case Vamana:
		v.M, v.EFConstruction = 32, 200
	}
	r.Option = "vector similarity number of parameters"
	count := r.Int(0, math.MaxInt)
	switch {
	case v.Algorithm == HNSW && count > len(r.Rest):
		r.Fail(fault.Arguments, "Bad arguments for vector similarity: not enough arguments")
	case v.Algorithm != HNSW && count%2 != 0:
		r.Fail(fault.Arguments, "Bad number of arguments for vector similarity index: got %d but expected even number "+
			"as algorithm parameters (should be submitted as named arguments)", count)
	}
	options, given := &words.Reader{Rest: r.Rest[:min(count, len(r.Rest))]}, map[string]bool{}
	for r.Rest = r.Rest[len(options.Rest):]; options.More(); {
		name := options.Text()
		given[strings.ToUpper(name)] = true
		v.parseOption(options, name)
	}
	r.Refuse(options.Err)
	if options.Position < count {
		r.Fail(fault.Arguments, "Expected %d parameters but got %d", count, options.Position)
	}
	for _, name := range []string{"TYPE", "DIM", "DISTANCE_METRIC"} {
		if !given[name] {
			r.Fail(fault.Arguments, "Missing mandatory parameter: cannot create %s index without specifying %s argument", v.Algorithm, name)
		}
	}
	v.completeCompression(r)
}

func (v *VectorOptions) parseOption(r *words.Reader, written string) {
	const blockSize = 1024
	name, hnsw, vamana := strings.ToUpper(written), v.Algorithm == HNSW, v.Algorithm == Vamana
	r.Option = "vector similarity " + v.Algorithm.String() + " index `" + name + "`"
	switch {
	case name == "TYPE":
		if v.Element = Element(choose(r, elementNames)); vamana && v.Element != Float32 && v.Element != Float16 {
			r.Fail(fault.Arguments, "Not supported data type is given. Expected: FLOAT16, FLOAT32")
		}
	case name == "DIM":
		v.Dim = r.Int(1, MaxDim)
	case name == "DISTANCE_METRIC":
		v.Metric = Metric(choose(r, metricNames))
	case name == "INITIAL_CAP" && !vamana:
		r.Int(0, math.MaxInt)
	case name == "BLOCK_SIZE" && v.Algorithm == FlatIndex:
		r.Int(1, math.MaxInt)
	case name == "M" && hnsw, name == "GRAPH_MAX_DEGREE" && vamana:
		v.M = r.Int(1, math.MaxInt32)
	case name == "EF_CONSTRUCTION" && hnsw, name == "CONSTRUCTION_WINDOW_SIZE" && vamana:
		v.EFConstruction = r.Int(1, math.MaxInt32)
	case name == "EF_RUNTIME" && hnsw, name == "SEARCH_WINDOW_SIZE" && vamana:
		v.EFRuntime = r.Int(1, math.MaxInt32)
	case name == "EPSILON" && (hnsw || vamana):
		if v.Epsilon = r.Float(); v.Epsilon < 0 {
			r.Check(words.OutOfBounds)
		}
	case name == "RERANK" && hnsw:
		if !r.Take("TRUE") {
			r.Fail(fault.Arguments, "Syntax error: RERANK only supports TRUE currently")
		}
	case name == "COMPRESSION" && vamana:
		v.Compression = compressions[choose(r, compressions)]
	case name == "REDUCE" && vamana:
		v.ReducedDim = r.Int(1, math.MaxInt32)
	case name == "TRAINING_THRESHOLD" && vamana:
		if v.TrainingThreshold = r.Int(1, math.MaxInt); v.TrainingThreshold < blockSize {
			r.Fail(fault.Arguments, "Invalid TRAINING_THRESHOLD: cannot be lower than DEFAULT_BLOCK_SIZE (%d)", blockSize)
		}
	default:
		r.Fail(fault.Arguments, "Bad arguments for algorithm %s: %s", v.Algorithm, written)
	}
}

func (v *VectorOptions) completeCompression(r *words.Reader) {
	switch {
	case v.Compression == "" && v.TrainingThreshold > 0:
		r.Fail(fault.Arguments, "TRAINING_THRESHOLD is irrelevant when compression was not requested")
	case v.Compression != "" && v.TrainingThreshold == 0:
		v.TrainingThreshold = 10240
	}
	switch reduces := strings.HasPrefix(v.Compression, "LeanVec"); {
	case !reduces && v.ReducedDim > 0:
		r.Fail(fault.Arguments, "REDUCE is irrelevant when compression is not of type LeanVec")
	case reduces && v.ReducedDim == 0:
		v.ReducedDim = v.Dim / 2
	}
}
