package main

import "fmt"

// contest is a job against the peer that is best at it among those that work alike.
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
			cells := []string{formNames[c.form] + ": " + job{op, "absent", c.batch, false}.String(), c.peer}
			for _, r := range all {
				cells = append(cells, r.contestRatios(c, op)...)
			}
			t.row(cells...)
		}
	}
	return t.String()
}

func (r *results) contestRatios(c contest, op string) (cells []string) {
	for _, s := range situations {
		in, j := race{s.keys, headlineRate, c.form, false}, job{op, s.probes, c.batch, false}
		_, theirs := r.best(in, j, c.peer)
		cells = append(cells, figure(theirs/r.time(entry{in, ours}, j)))
	}
	return cells
}
