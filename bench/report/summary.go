package main

import (
	"fmt"
	"strings"
)

// contest is a pair of rows in the summary: lookups and adds, against one peer.
type contest struct {
	form  string
	batch int
	peer  string
}

var contests = []contest{
	{"integer", largeBatch, "boost"},
	{"integer", 32, "boost"},
	{"email", largeBatch, "boost"},
	{"ipv4", largeBatch, "boost"},
	{"ipv6", largeBatch, "boost"},
	{"integer", 1, "parquet-go"},
	{"ipv4", 1, "parquet-go"},
	{"email", 1, "parquet-go"},
}

// situations are the summary's columns for each kernel level.
var situations = []struct{ name, keys, probes string }{
	{"all in cache", "200000", "cached"},
	{"200 thousand", "200000", "absent"},
	{"10 million", "10000000", "absent"},
}

// summary has the peer's time over ours in each contest, with the kernel levels side by side.
func (all report) summary() string {
	var t table
	fmt.Fprintf(&t, "%s.\n\n", all[0].hardware)
	header := []string{"job", "against"}
	for _, r := range all {
		for _, s := range situations {
			header = append(header, r.kernel+": "+s.name)
		}
	}
	t.header(2, header...)
	for _, c := range contests {
		for _, op := range []string{"Lookup", "Add"} {
			j := job{op: op, probes: "absent", batch: c.batch}
			cells := []string{formNames[c.form] + ": " + j.String(), c.peer}
			for _, r := range all {
				cells = append(cells, r.contestRatios(c, op)...)
			}
			if strings.Join(cells[2:], "") != "" { // A narrowed run leaves some contests out.
				t.row(cells...)
			}
		}
	}
	return t.String()
}

func (r *results) contestRatios(c contest, op string) (cells []string) {
	for _, s := range situations {
		in := race{keys: s.keys, rate: headlineRate, form: c.form}
		j := job{op: op, probes: s.probes, batch: c.batch}
		_, theirs := r.best(in, j, c.peer)
		cells = append(cells, figure(theirs/r.time(entry{in, ours}, j)))
	}
	return cells
}
