package cli

import (
	"slices"
	"strconv"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/cli/logscan"
)

// scanFormat is the flags that shape a line of scan's output.
type scanFormat struct {
	OnlyMatching bool `short:"o" help:"Print only the listed addresses and names, one per line."`
	LineNumber   bool `short:"n" help:"Start each line with its line or packet number."`
	WithFilename bool `short:"H" help:"Start each line with the input's file name."`
	Lists        bool `help:"Start each line with the names of the lists that match it, and a tab."`
}

// scanOutput builds what is printed for one line or packet. It takes the hits one at a time and keeps none.
type scanOutput struct {
	scanFormat
	set    *blocklist.Set
	input  string
	number int64 // of the line or packet

	lists []string // that have matched and are not in text yet, sorted
	text  []byte
}

// add takes the next hit of the line.
func (o *scanOutput) add(hit logscan.Hit) {
	if o.Lists {
		o.addLists(hit)
	}
	if !o.OnlyMatching {
		return
	}
	if len(o.text) > 0 {
		o.text = append(o.text, '\n')
	}
	o.appendPrefix()
	// A hit has a name or an address, and the one that it lacks appends nothing.
	o.text = append(o.text, hit.Name...)
	o.text = hit.Addr.Unmap().AppendTo(o.text)
}

func (o *scanOutput) addLists(hit logscan.Hit) {
	var lists []string
	if hit.Name != nil {
		lists = o.set.NameLists(string(hit.Name))
	} else {
		lists = o.set.AddrLists(hit.Addr)
	}
	for _, name := range lists {
		if i, found := slices.BinarySearch(o.lists, name); !found {
			o.lists = slices.Insert(o.lists, i, name)
		}
	}
}

// finish returns the output for line, without its last LF. It is valid until the next call of a method.
func (o *scanOutput) finish(line []byte) []byte {
	if o.scanFormat == (scanFormat{}) {
		return line
	}
	if !o.OnlyMatching {
		o.appendPrefix()
		o.text = append(o.text, line...)
	}
	text := o.text
	o.text = o.text[:0]
	return text
}

func (o *scanOutput) appendPrefix() {
	if o.WithFilename {
		o.text = append(append(o.text, o.input...), ':')
	}
	if o.LineNumber {
		o.text = append(strconv.AppendInt(o.text, o.number, 10), ':')
	}
	if !o.Lists {
		return
	}
	o.text = appendListNames(o.text, o.lists)
	o.lists = o.lists[:0]
}
