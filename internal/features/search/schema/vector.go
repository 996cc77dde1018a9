package schema

// VectorOptions are those of a VECTOR field. The ones that its Algorithm has are filled in with their defaults, and the others are zero.
type VectorOptions struct {
	Algorithm Algorithm
	Element   Element
	Metric    Metric
	Dim       int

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
