package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// These sizes are in pixels.
const (
	labelWidth, panelWidth, longestBar = 130, 280, 120
	rowHeight, panelHeight, titleSpace = 20, 170, 73
)

// bar is one filter at one kernel level.
type bar struct {
	*results
	filter, label string
}

// bars returns our filter at each kernel level, and then the peers as they were timed beside the first level.
func (all report) bars() (bars []bar) {
	for _, r := range all {
		bars = append(bars, bar{r, ours, ours + ", " + r.kernel})
	}
	for _, peer := range peers {
		bars = append(bars, bar{all[0], peer, peer})
	}
	return bars
}

const (
	bold  = `font-weight="bold"`
	faint = `fill="#666" font-size="11"`

	ourColour  = "#c2255c"
	peerColour = "#a9b1ba"
)

// drawing is an SVG document that is being written.
type drawing struct{ strings.Builder }

func (d *drawing) text(x, y float64, style, content string) {
	fmt.Fprintf(d, `<text x="%.0f" y="%.0f" %s>%s</text>`+"\n", x, y, style, html.EscapeString(content))
}

// chart draws each filter's best lookup speed, in a panel for each size and main form of key.
func (all report) chart() string {
	first := all[0]
	bars := all.bars()
	width := labelWidth + 20 + panelWidth*max(3, len(first.sizes)) // The captions are as wide as three panels.
	height := titleSpace + len(mainForms)*panelHeight

	var d drawing
	fmt.Fprintf(&d, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d"`+
		` font-family="sans-serif" font-size="12">`+"\n", width, height)
	d.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	d.text(10, 22, bold+` font-size="15"`, "Million lookups per second on one core (longer is better)")
	d.text(10, 40, faint, "In grey: bits per key and measured false-positive rate. Each panel has its own scale. "+
		"The other libraries' times are from the "+first.kernel+" run.")
	d.text(10, 55, faint, "Absent keys, hashing included, in batches where that is faster. "+first.hardware)
	for row, form := range mainForms {
		top := float64(titleSpace + panelHeight*row + 12)
		for i, b := range bars {
			d.text(labelWidth+2, baseline(top, i), `text-anchor="end"`, b.label)
		}
		for column, size := range first.sizes {
			left := float64(labelWidth + 10 + panelWidth*column)
			d.panel(left, top, race{keys: size, rate: headlineRate, form: form}, bars)
		}
	}
	return d.String() + "</svg>\n"
}

// baseline returns the height of the text beside a panel's i-th bar.
func baseline(top float64, i int) float64 { return top + float64(rowHeight*(i+1)) }

// panel draws the bars of one race, scaled so that the fastest has the full length.
func (d *drawing) panel(left, top float64, in race, bars []bar) {
	d.text(left, top, bold, sizeName(in.keys)+" "+formNames[in.form])
	fastest := math.Inf(1)
	for _, b := range bars {
		_, took := b.best(in, batchLookup, b.filter)
		fastest = min(fastest, took)
	}
	for i, b := range bars {
		y := baseline(top, i)
		winner, took := b.best(in, batchLookup, b.filter)
		if math.IsInf(took, 0) {
			d.text(left, y, faint, "not run")
			continue
		}
		colour := peerColour
		if b.filter == ours {
			colour = ourColour
		}
		length := longestBar * fastest / took
		fmt.Fprintf(d, `<rect x="%.0f" y="%.0f" width="%.1f" height="14" fill="%s"/>`+"\n", left, y-11, length, colour)

		speed := fmt.Sprintf("%.0f", 1e3/took)
		d.text(left+length+4, y, bold, speed)
		q := b.quality[winner]
		details := fmt.Sprintf("%.1f bits, %s", q.bitsPerKey, rateName(q.rate))
		d.text(left+length+10+9*float64(len(speed)), y, faint, details)
	}
}
