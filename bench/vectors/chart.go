package main

import (
	"fmt"
	"html"
	"math"
)

const (
	plotWidth, plotHeight = 300, 220
	leftMargin, topMargin = 64, 56
	panelWidth            = leftMargin + plotWidth + 24

	lowestRecall            = 0.8
	lowestPower, powerCount = 3, 2.5 // of ten, in speeds
)

var colours = []string{"#d9480f", "#6c757d", "#1971c2"}

// drawChart plots the searches without a filter: speed, on a logarithmic scale, against recall.
func drawChart(panels []panel) []byte {
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n",
		panelWidth*len(panels), topMargin+plotHeight+44)
	add := func(format string, args ...any) { svg = append(fmt.Appendf(svg, format, args...), '\n') }
	x := func(recall float64) float64 { return (recall - lowestRecall) / (1 - lowestRecall) * plotWidth }
	y := func(speed float64) float64 { return plotHeight * (1 - (math.Log10(speed)-lowestPower)/powerCount) }
	add(`<rect width="100%%" height="100%%" fill="white"/>`)
	for i, p := range panels {
		add(`<g transform="translate(%d %d)">`, i*panelWidth+leftMargin, topMargin)
		add(`<text y="-36" font-weight="bold">%d dimensions: searches a second on one core</text>`, p.dim)
		add(`<text x="%d" y="%d" text-anchor="middle">recall of the ten nearest</text>`, plotWidth/2, plotHeight+34)
		for _, speed := range []float64{1e3, 3e3, 1e4, 3e4, 1e5, 3e5} {
			add(`<path d="M0 %.1fh%d" stroke="#ddd"/><text x="-6" y="%.1f" text-anchor="end">%.0f,000</text>`, y(speed), plotWidth, y(speed)+4, speed/1e3)
		}
		for _, recall := range []float64{0.8, 0.85, 0.9, 0.95, 1} {
			add(`<path d="M%.1f 0v%d" stroke="#ddd"/><text x="%.1f" y="%d" text-anchor="middle">%.2f</text>`, x(recall), plotHeight, x(recall), plotHeight+16, recall)
		}
		for j, o := range p.outcomes {
			colour, points := colours[j%len(colours)], ""
			for _, s := range o.curves[0] {
				if s.recall >= lowestRecall && y(s.speed) <= plotHeight {
					points += fmt.Sprintf("%.1f,%.1f ", x(s.recall), y(s.speed))
					add(`<circle cx="%.1f" cy="%.1f" r="3" fill="%s"/>`, x(s.recall), y(s.speed), colour)
				}
			}
			add(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`, points, colour)
			add(`<text x="%d" y="-14" fill="%s">%s</text>`, 100*j, colour, html.EscapeString(o.name))
		}
		add(`</g>`)
	}
	add(`</svg>`)
	return svg
}
