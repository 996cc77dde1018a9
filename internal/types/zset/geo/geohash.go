// Package geo maps places on Earth to sorted-set scores, and areas to ranges of scores, as Redis does.
//
// A score is a 52-bit geohash: longitude and latitude are each cut into 2^26 steps, and the
// bits of the two step numbers are interleaved, longitude first. A prefix of a score names
// a rectangular cell, so the places in a cell are one range of scores.
//
// Products are converted explicitly before they are added, which keeps the compiler from
// fusing the two operations and changing the last bit on some processors.
package geo

// The coordinates that can be stored, in degrees. Latitudes end where Web Mercator does.
const (
	MaxLongitude = 180.0
	MaxLatitude  = 85.05112878
)

// maxLevel is the number of bits of each coordinate in a score.
const maxLevel = 26

// A Point is a place, in degrees.
type Point struct{ Longitude, Latitude float64 }

// Valid reports whether p can be stored.
func (p Point) Valid() bool {
	return -MaxLongitude <= p.Longitude && p.Longitude <= MaxLongitude &&
		-MaxLatitude <= p.Latitude && p.Latitude <= MaxLatitude
}

// Score returns the score of a valid point.
func (p Point) Score() float64 { return float64(cellAt(p, maxLevel, MaxLatitude).hash()) }

// FromScore returns the centre of the cell that a score names.
func FromScore(score float64) Point {
	hash := scoreBits(score)
	return Point{middleOf(evenBits(hash>>1), MaxLongitude), middleOf(evenBits(hash), MaxLatitude)}
}

// middleOf returns the middle of a column or row of the finest grid.
func middleOf(step uint32, limit float64) float64 {
	const steps = 1 << maxLevel
	if middle := (edgeOf(step, steps, limit) + edgeOf(step+1, steps, limit)) / 2; middle < limit {
		return middle
	}
	return limit
}

// edgeOf returns where a column or row starts, of so many between -limit and limit.
func edgeOf(step uint32, steps, limit float64) float64 {
	return float64(float64(step)/steps*(2*limit)) - limit
}

// scoreBits converts any score, even one that GEOADD did not write, as x86-64 does.
func scoreBits(score float64) uint64 {
	switch {
	case score >= 1<<64:
		return 0
	case score >= 0:
		return uint64(score)
	}
	return uint64(int64(max(score, -1<<63)))
}

// AppendHash appends p as the 11 characters of GEOHASH: a standard geohash, whose latitudes reach the poles.
func (p Point) AppendHash(dst []byte) []byte {
	const alphabet = "0123456789bcdefghjkmnpqrstuvwxyz"
	hash := cellAt(p, maxLevel, 90).hash()
	for shift := 2*maxLevel - 5; shift > 0; shift -= 5 {
		dst = append(dst, alphabet[hash>>shift&31])
	}
	return append(dst, alphabet[0])
}

// A cell is one square of the grid with 2^level columns and rows. A point on the eastern
// or northern limit lies in a column or row just past the grid.
type cell struct {
	x, y  uint32
	level int
}

func cellAt(p Point, level int, maxLatitude float64) cell {
	steps := float64(int(1) << level)
	return cell{
		x:     uint32((p.Longitude + MaxLongitude) / (2 * MaxLongitude) * steps),
		y:     uint32((p.Latitude + maxLatitude) / (2 * maxLatitude) * steps),
		level: level,
	}
}

func (c cell) hash() uint64 { return spreadBits(c.x)<<1 | spreadBits(c.y) }

// corners returns the south-western and north-eastern corners.
func (c cell) corners() (low, high Point) {
	steps := float64(int(1) << c.level)
	corner := func(x, y uint32) Point { return Point{edgeOf(x, steps, MaxLongitude), edgeOf(y, steps, MaxLatitude)} }
	return corner(c.x, c.y), corner(c.x+1, c.y+1)
}

// neighbour returns the cell one step east (1) or west (-1) and north or south, wrapping around.
func (c cell) neighbour(east, north int) cell {
	if east != 0 {
		c.x = (c.x + uint32(east)) % (1 << c.level)
	}
	if north != 0 {
		c.y = (c.y + uint32(north)) % (1 << c.level)
	}
	return c
}

// spreadBits moves bit i to bit 2i.
func spreadBits(v uint32) uint64 {
	x := uint64(v)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	x = (x | x<<2) & 0x3333333333333333
	return (x | x<<1) & 0x5555555555555555
}

// evenBits moves bit 2i to bit i.
func evenBits(x uint64) uint32 {
	x &= 0x5555555555555555
	x = (x | x>>1) & 0x3333333333333333
	x = (x | x>>2) & 0x0f0f0f0f0f0f0f0f
	x = (x | x>>4) & 0x00ff00ff00ff00ff
	x = (x | x>>8) & 0x0000ffff0000ffff
	return uint32(x | x>>16)
}
