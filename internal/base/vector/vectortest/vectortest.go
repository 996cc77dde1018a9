// Package vectortest makes vectors with structure, for tests and benchmarks.
package vectortest

import (
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/vector/kernel"
)

// A Source imitates embeddings. Its points lie in overlapping clusters of unequal size, in a space
// of few dimensions that is projected into many, and have some noise of their own in all of those.
type Source struct {
	random  *rand.Rand
	centres [][latentDim]float32
	axes    [][latentDim]float32 // one for each component
}

const (
	latentDim = 32
	spread    = 0.8 // of a cluster, beside that of the centres
	noise     = 1.0
)

// NewSource returns a Source that depends only on its arguments.
func NewSource(seed uint64, dim, clusters int) *Source {
	s := &Source{rand.New(rand.NewPCG(seed, 0)), make([][latentDim]float32, clusters), make([][latentDim]float32, dim)}
	for _, rows := range [][][latentDim]float32{s.centres, s.axes} {
		for i := range rows {
			for j := range latentDim {
				rows[i][j] = s.normal()
			}
		}
	}
	return s
}

func (s *Source) normal() float32 { return float32(s.random.NormFloat64()) }

// Next returns a new point.
func (s *Source) Next() []float32 {
	latent := s.centres[int(s.random.Float64()*s.random.Float64()*float64(len(s.centres)))]
	for j := range latent {
		latent[j] += spread * s.normal()
	}
	point := make([]float32, len(s.axes))
	for i := range point {
		point[i] = noise*s.normal() + kernel.Dot(s.axes[i][:], latent[:])
	}
	return point
}

// Take returns n new points.
func (s *Source) Take(n int) [][]float32 {
	points := make([][]float32, n)
	for i := range points {
		points[i] = s.Next()
	}
	return points
}
