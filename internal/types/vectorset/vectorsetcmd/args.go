package vectorsetcmd

import (
	"math"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/vectorset"
)

const (
	errBadVector engine.Error = "ERR invalid vector specification"
	errNotFinite engine.Error = "ERR invalid vector specification: NaN, infinity or too large a length"
	errBadEF     engine.Error = "ERR invalid EF"

	maxBreadth = 1_000_000
)

// A workspace is the memory that a command works in.
type workspace struct {
	// input is the vector of the request, which may lie in that.
	input           []float32
	parsed, reduced []float32
	stored          []byte
	vector          vector.Vector
	plan            vector.Plan
	query           vector.Query
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func newWorkspace() *workspace { return workspaces.Get().(*workspace) }

func (w *workspace) release() {
	w.input, w.query = nil, vector.Query{}
	workspaces.Put(w)
}

// parseVector reads FP32 or VALUES at argument i into input, and returns the index of the next argument.
func (w *workspace) parseVector(c *engine.Call, i int) (next int, err error) {
	if i+1 >= len(c.Args) {
		return 0, errBadVector
	}
	if blob := c.Args[i+1]; c.Is(i, "fp32") && len(blob) > 0 && len(blob)%4 == 0 && len(blob) <= 4*vectorset.MaxDim {
		w.input = mem.Cast[float32](blob)
		return i + 2, nil
	}
	dim, err := c.IntBetween(i+1, 1, int64(min(vectorset.MaxDim, len(c.Args)-i-2)), errBadVector)
	if err != nil || !c.Is(i, "values") {
		return 0, errBadVector
	}
	next, w.parsed = i+2+int(dim), w.parsed[:0]
	for _, arg := range c.Args[i+2 : next] {
		component, ok := number.ParseFloat(arg)
		if !ok {
			return 0, errBadVector
		}
		w.parsed = append(w.parsed, float32(component))
	}
	w.input = w.parsed
	return next, nil
}

// prepare makes vector of input, which it first projects unless the projection is empty.
func (w *workspace) prepare(shape vectorset.Shape, projection vectorset.Projection) error {
	components := w.input
	if len(projection) > 0 {
		if len(w.input) != shape.InputDim {
			return engine.Errorf("ERR Input dimension mismatch for projection - got %d but projection expects %d", len(w.input), shape.InputDim)
		}
		w.reduced = projection.Apply(w.reduced[:0], w.input)
		components = w.reduced
	}
	if len(components) != shape.Dim {
		return dimensionError(len(components), shape)
	}
	if err := w.vector.SetFloats(shape.Config(), components); err != nil {
		return errNotFinite
	}
	return nil
}

// load makes the vector of an element the input.
func (w *workspace) load(s *vectorset.Set, e vectorset.Element) {
	w.stored = s.Index().AppendStored(w.stored[:0], e.ID())
	w.parsed = s.Components(w.parsed[:0], e, w.stored)
	w.input = w.parsed
}

func dimensionError(got int, shape vectorset.Shape) error {
	return engine.Errorf("ERR Vector dimension mismatch - got %d but set has %d", got, shape.Dim)
}

func parsePositive(c *engine.Call, i int, invalid error) (int, error) {
	n, err := c.IntBetween(i, 1, math.MaxInt64, invalid)
	return int(n), err
}

func parseBreadth(c *engine.Call, i int) (int, error) {
	n, err := c.IntBetween(i, 1, maxBreadth, errBadEF)
	return int(n), err
}

// read returns the set that argument 1 names, or nil if that is missing.
func read(c *engine.Call) (*vectorset.Set, error) {
	k, err := c.Read(1, vectorset.Type)
	if err != nil {
		return nil, err
	}
	return vectorset.Of(&k.Cell), nil
}
