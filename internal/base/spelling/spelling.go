// Package spelling finds the word that a misspelt one was meant to be.
package spelling

import "slices"

// MaxSlips is the greatest distance at which a word is taken for a slip of the finger.
const MaxSlips = 2

// Nearest returns the candidate that the fewest edits turn word into, and their number.
// It returns no candidate for a word that is far longer than any name.
func Nearest(word string, candidates []string) (nearest string, edits int) {
	const longestName = 64
	if len(word) > longestName {
		return "", len(word)
	}
	nearest = slices.MinFunc(candidates, func(a, b string) int { return distance(word, a) - distance(word, b) })
	return nearest, distance(word, nearest)
}

// distance counts the bytes to insert, delete, replace or swap with their
// neighbour to turn a into b.
func distance(a, b string) int {
	rows := make([][]int, len(a)+1)
	for i := range rows {
		rows[i] = make([]int, len(b)+1)
		for j := range rows[i] {
			switch {
			case i == 0 || j == 0:
				rows[i][j] = i + j
			case a[i-1] == b[j-1]:
				rows[i][j] = rows[i-1][j-1]
			default:
				rows[i][j] = 1 + min(rows[i-1][j], rows[i][j-1], rows[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					rows[i][j] = min(rows[i][j], 1+rows[i-2][j-2])
				}
			}
		}
	}
	return rows[len(a)][len(b)]
}
