package schema

import (
	"math"
	"slices"
)

// The algorithms in dumps. A graph is the inner part of a tiered index since tieredVersion.
const (
	dumpedFlat = iota
	dumpedHNSW
	dumpedTiered
	dumpedVamana
)

// dumpedCompressions are in the order of compressions.
var dumpedCompressions = []int{0x4, 0x8, 0x404, 0x804, 0x10804, 0x10808}

func (e *encoder) vector(v *VectorOptions) {
	const unset, flatBlockSize = -1, 1024
	e.numbers(v.Dim * v.Element.Bytes())
	switch v.Algorithm {
	case FlatIndex:
		e.numbers(dumpedFlat)
	case HNSW:
		e.numbers(dumpedTiered, dumpedHNSW, 0)
	case Vamana:
		e.numbers(dumpedTiered, dumpedVamana, v.TrainingThreshold)
	}
	e.numbers(int(v.Element), v.Dim, int(v.Metric))
	e.flag(v.Multi)
	switch old := e.version < vamanaVersion; {
	case v.Algorithm == FlatIndex && old:
		e.numbers(unset, flatBlockSize)
	case v.Algorithm == HNSW && old:
		e.numbers(unset, v.M, v.EFConstruction, v.EFRuntime)
	case v.Algorithm == HNSW:
		e.numbers(v.M, v.EFConstruction, v.EFRuntime)
		e.float(v.Epsilon)
	case v.Algorithm == Vamana:
		compression := 0
		if i := slices.Index(compressions, v.Compression); i >= 0 {
			compression = dumpedCompressions[i]
		}
		e.numbers(compression, v.M, v.EFConstruction, v.ReducedDim, v.EFRuntime)
		e.float(v.Epsilon)
	}
}

func (r decoder) vector() (v VectorOptions) {
	version := r.ModuleVersion
	if version >= blobSizeVersion {
		r.number()
	}
	algorithm, threshold := r.number(), 0
	if algorithm == dumpedTiered {
		algorithm, threshold = r.number(), r.number()
	}
	element, dim, metric := r.Unsigned(), r.Unsigned(), r.Unsigned()
	r.require(element <= uint64(Uint8) && metric <= uint64(Cosine) && dim-1 < MaxDim, "invalid vectors")
	v.Element, v.Dim, v.Metric = Element(element), int(dim), Metric(metric)
	v.Multi = version >= multiVersion && r.flag()
	if version < vamanaVersion {
		r.number() // the initial capacity
	}
	size := func() int { return int(min(r.Unsigned(), math.MaxInt32)) }
	switch algorithm {
	case dumpedFlat:
		if version < vamanaVersion {
			r.number() // the size of blocks
		}
		return v
	case dumpedHNSW:
		v.Algorithm, v.M, v.EFConstruction, v.EFRuntime = HNSW, size(), size(), size()
	case dumpedVamana:
		if i := slices.Index(dumpedCompressions, r.number()); i >= 0 {
			v.Compression, v.TrainingThreshold = compressions[i], threshold
		}
		v.Algorithm, v.M, v.EFConstruction, v.ReducedDim, v.EFRuntime = Vamana, size(), size(), size(), size()
	}
	if version >= vamanaVersion {
		v.Epsilon = r.Double()
	}
	r.require(v.M > 0 && v.EFConstruction > 0 && v.Epsilon >= 0, "an invalid vector index")
	return v
}
