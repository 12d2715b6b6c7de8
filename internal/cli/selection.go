package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/cli/keys"
)

// selection is grep's flags. A command embeds it.
type selection struct {
	Invert bool `short:"v" name:"invert-match" help:"Select the lines that do not match."`
	Count  bool `short:"c" help:"Print only how many lines were selected."`
	Quiet  bool `short:"q" help:"Print nothing, and stop at the first selected line."`
}

// errEnough stops the reading once --quiet has its answer.
var errEnough = errors.New("a line was selected")

// printer writes what a command selects.
type printer struct {
	selection
	inputs   input.Source // with a progress bar only where it cannot garble the output
	out      io.Writer
	selected uint64 // lines so far; only print changes it
}

func (s selection) printer(e *env) *printer {
	p := &printer{selection: s, inputs: e.inputs, out: e.stdout}
	if s.printsLines() {
		p.inputs = e.inputsBesideOutput()
	}
	return p
}

func (s selection) printsLines() bool { return !s.Count && !s.Quiet }

// picks gathers one worker's selected lines until its turn to print.
type picks struct {
	selection
	text  []byte
	lines uint64
}

func (p *printer) newPicks() *picks { return &picks{selection: p.selection} }

// offer selects line, given without its LF, if matched agrees with --invert-match.
func (k *picks) offer(line []byte, matched bool) {
	if matched == k.Invert {
		return
	}
	k.lines++
	if k.printsLines() {
		k.text = append(append(k.text, line...), '\n')
	}
}

// offerBatch is offer for the lines of b's keys.
func (k *picks) offerBatch(b *keys.Batch, found []bool) {
	if !b.OneKeyALine() {
		for line := range b.Lines(found) {
			k.offer(line.Text, line.Matched)
		}
		return
	}
	n := countTrue(found)
	if k.Invert {
		n = len(found) - n
	}
	k.lines += uint64(n)
	if n > 0 && k.printsLines() {
		k.text = b.AppendTexts(k.text, found, !k.Invert)
	}
}

// countTrue counts the flags as bytes, which bytes.Count does with vector instructions.
func countTrue(flags []bool) int {
	asBytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
	return bytes.Count(asBytes, []byte{1})
}

// print writes k and empties it. Calls must not overlap.
func (p *printer) print(k *picks) error {
	text := k.text
	p.selected += k.lines
	k.text = k.text[:0]
	k.lines = 0
	if p.Quiet && p.selected > 0 {
		return errEnough
	}
	if len(text) == 0 {
		return nil
	}
	_, err := p.out.Write(text)
	return err
}

// finish turns the outcome of the reading into the command's.
func (p *printer) finish(err error) error {
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if p.Count && !p.Quiet {
		if _, err := fmt.Fprintln(p.out, p.selected); err != nil {
			return err
		}
	}
	if p.selected == 0 {
		return errNothingSelected
	}
	return nil
}
