package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

const (
	chartWidth = 760
	labelWidth = 290
	barsWidth  = 410
	lineHeight = 19
)

// chart draws each ratio as a bar from 1x, on a logarithmic scale. Results of a kind must be together.
func chart(results []result) string {
	low, high := 0.0, 1.0 // in doublings
	for _, r := range results {
		low, high = min(low, math.Log2(r.ratio())), max(high, math.Log2(r.ratio()))
	}
	x := func(ratio float64) float64 { return labelWidth + (math.Log2(ratio)-low)/(high-low)*barsWidth }

	var bars, grid strings.Builder
	y := 2 * lineHeight
	for i, r := range results {
		if i == 0 || r.kind != results[i-1].kind {
			y += 3 * lineHeight / 2
			fmt.Fprintf(&bars, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y, strings.ToUpper(r.kind[:1])+r.kind[1:])
		}
		y += lineHeight
		from, to, colour := x(1), x(r.ratio()), "#d9531e"
		if to < from {
			from, to, colour = to, from, "#777"
		}
		fmt.Fprintf(&bars, `<text x="24" y="%d">%s</text>`, y, html.EscapeString(r.name))
		fmt.Fprintf(&bars, `<rect x="%.1f" y="%d" width="%.1f" height="13" fill="%s"/>`, from, y-11, to-from, colour)
		fmt.Fprintf(&bars, `<text x="%.1f" y="%d">%s</text>`+"\n", to+5, y, times(r.ratio()))
	}
	for doubling := math.Ceil(low); doubling <= high; doubling++ {
		ratio := math.Exp2(doubling)
		fmt.Fprintf(&grid, `<path d="M%.1f %dV%d" stroke="#ddd"/>`, x(ratio), 3*lineHeight, y+6)
		fmt.Fprintf(&grid, `<text x="%.1f" y="%d" text-anchor="middle" fill="#666">%gx</text>`+"\n", x(ratio), 3*lineHeight-5, ratio)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#222">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="24" font-size="15" font-weight="bold">Redstart against the better peer (logarithmic; longer is better)</text>
%s%s</svg>
`, chartWidth, y+lineHeight, grid.String(), bars.String())
}
