package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

const (
	labelWidth, panelWidth, longestBar = 130, 270, 120
	rowHeight, panelHeight, titleSpace = 20, 170, 58
)

// bar is one filter in one run.
type bar struct {
	*results
	filter, label string
}

// bars returns ours at each kernel level, and then the peers of the first.
func (all report) bars() (bars []bar) {
	for _, r := range all {
		bars = append(bars, bar{r, ours, ours + ", " + r.kernel})
	}
	for _, peer := range peers {
		bars = append(bars, bar{all[0], peer, peer})
	}
	return bars
}

// chart draws a panel for each size and type of key: every filter's lookups a
// second, at its best.
func (all report) chart() string {
	r, bars := all[0], all.bars()
	var svg strings.Builder
	text := func(x, y float64, style, content string) {
		fmt.Fprintf(&svg, "<text x=\"%.0f\" y=\"%.0f\" %s>%s</text>\n", x, y, style, html.EscapeString(content))
	}
	const bold, faint = `font-weight="bold"`, `fill="#666" font-size="11"`
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="#fff"/>
`, labelWidth+20+panelWidth*len(r.sizes), titleSpace+2*panelHeight)
	text(10, 22, bold+` font-size="15"`, "Million lookups a second on one core, with bits a key and false positives")
	text(10, 40, faint, "Absent keys, hashing included, in batches where that is faster. "+r.hardware)
	for panelRow, form := range mainForms {
		top := float64(titleSpace + panelHeight*panelRow + 12)
		for panelColumn, size := range r.sizes {
			in, left := race{size, headlineRate, form, false}, float64(labelWidth+10+panelWidth*panelColumn)
			text(left, top, bold, sizeName(size)+" "+formNames[form])
			fastest := math.Inf(1)
			for _, b := range bars {
				_, took := b.best(in, batchLookup, b.filter)
				fastest = min(fastest, took)
			}
			for i, b := range bars {
				y, colour := top+float64(rowHeight*(i+1)), "#a9b1ba"
				if b.filter == ours {
					colour = "#c2255c"
				}
				if panelColumn == 0 {
					text(left-8, y, `text-anchor="end"`, b.label)
				}
				e, took := b.best(in, batchLookup, b.filter)
				if math.IsInf(took, 0) {
					text(left, y, faint, "not run")
					continue
				}
				length, speed := longestBar*fastest/took, fmt.Sprintf("%.0f", 1e3/took)
				fmt.Fprintf(&svg, "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.1f\" height=\"14\" fill=\"%s\"/>\n", left, y-11, length, colour)
				text(left+length+4, y, bold, speed)
				text(left+length+10+9*float64(len(speed)), y, faint, fmt.Sprintf("%.1f, %s", b.quality[e].bitsPerKey, rateName(b.quality[e].rate)))
			}
		}
	}
	return svg.String() + "</svg>\n"
}
