package main

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/topk"
	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/base/vector/kernel"
	"github.com/redstartdb/redstart/internal/base/vector/vectortest"
)

const (
	queryCount  = 500
	nearest     = 10
	clusterSize = 200 // on average
)

// A dataset is points and queries. Each point has a percentile for the filters, whatever its cluster.
type dataset struct {
	source          *vectortest.Source
	random          *rand.Rand
	points, queries [][]float32
	truth           [][queryCount][]neighbour // by share
}

type neighbour struct {
	point      int
	similarity float32
}

func percentile(point int) int { return point % 100 }

func newDataset(dim int) *dataset {
	d := &dataset{source: vectortest.NewSource(1, dim, *count/clusterSize+1), random: rand.New(rand.NewPCG(1, 1))}
	d.points, d.queries = d.source.Take(*count), d.source.Take(queryCount)
	d.findTruth()
	return d
}

func (d *dataset) findTruth() {
	d.truth = make([][queryCount][]neighbour, len(shares))
	tops := make([]topk.Top[neighbour], len(shares)*queryCount)
	for i := range tops {
		tops[i].Limit, tops[i].Compare = nearest, func(a, b neighbour) int { return cmp.Compare(b.similarity, a.similarity) }
	}
	for i, point := range d.points {
		length := float32(math.Sqrt(float64(kernel.Dot(point, point))))
		for q, query := range d.queries {
			n := neighbour{i, kernel.Dot(point, query) / length}
			for s, share := range shares {
				if top := &tops[s*queryCount+q]; percentile(i) < share && (top.Cutoff() == nil || n.similarity > top.Cutoff().similarity) {
					top.Add(n)
				}
			}
		}
	}
	for i := range tops {
		d.truth[i/queryCount][i%queryCount] = tops[i].Result()
	}
}

func blob(point []float32) string {
	b := make([]byte, 0, 4*len(point))
	for _, component := range point {
		b, _ = vector.Float32.Append(b, float64(component))
	}
	return string(b)
}
