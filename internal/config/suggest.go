package config

import (
	"slices"
)

// nameRune maps what cannot be part of a setting's name to a space.
func nameRune(r rune) rune {
	if r == '-' || r == '_' || 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
		return r
	}
	return ' '
}

// hint returns advice for an unknown word, whose leading name is given.
func hint(name, word string) string {
	const longestName = 64
	if len(name) < len(word) {
		return " (a name ends at a plain space, and a comment starts with #)"
	}
	if len(name) > longestName {
		return ""
	}
	candidates := slices.Clone(directives)
	for _, def := range table().all {
		candidates = append(candidates, def.names...)
	}
	nearest := slices.MinFunc(candidates, func(a, b string) int {
		return editDistance(name, a) - editDistance(name, b)
	})
	return `; the nearest is "` + nearest + `"`
}

// editDistance counts the bytes to insert, delete, replace or swap with their
// neighbour to turn a into b.
func editDistance(a, b string) int {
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
