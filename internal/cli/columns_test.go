package cli

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachColumnsCellIsAKey(t *testing.T) {
	for _, c := range []struct{ table, first, second string }{
		{"from,n,to\nann,1,bob\n,2,cy\ndi,3,\n", "from", "to"},
		{"from,n,to\nann,1,bob\n,2,cy\ndi,3,\n", "1", "to"},
		{"ann,1,bob\n,2,cy\ndi,3,\n", "3", "1"},
		{`{"from":"ann","x":{"to":"bob"}}` + "\n" + `{"x":{"to":"cy"}}` + "\n" + `{"from":"di"}`, "from", "x.to"},
	} {
		const all = "ann\nbob\ncy\ndi\n"
		path, columns := filterPath(t), []string{"--column", c.first, "--column", c.second}
		succeed(t, c.table, append([]string{"build", "-o", path, "--counting", "-p", "1e-9"}, columns...)...)
		if got := succeed(t, all+"from\nto\n1\n", "check", path); got != all {
			t.Errorf("%+v: the filter has %q", c, got)
		}
		succeed(t, c.table, append([]string{"remove", path}, columns...)...)
		if got := succeed(t, all, "check", path); got != "" {
			t.Errorf("%+v: remove left %q", c, got)
		}
		succeed(t, c.table, append([]string{"add", path}, columns...)...)
		expectAllFound(t, path, all)
		attempt(c.table, "add", path, "--column", c.first, "--column", "typo").expectError(t, `"typo"`)
	}
}

// The table is long enough for several chunks, whose rows other cores parse.
func TestCheckPrintsEachRowWithOrWithoutV(t *testing.T) {
	path := filterPath(t)
	succeed(t, "yes\n", "build", "-o", path, "-p", "1e-9")
	cells := []string{"yes", "no", "", " ", "yes"}
	for _, columns := range [][]string{{"--column", "a"}, {"--column", "a", "--column", "b"}} {
		var table, matching, others strings.Builder
		table.WriteString("id,a,b\n")
		for i := range 100_000 {
			a, b := cells[i%5], cells[i/7%5]
			row := fmt.Sprintf("%d,%s,%s\n", i, a, b)
			table.WriteString(row)
			if a == "yes" || b == "yes" && len(columns) == 4 {
				matching.WriteString(row)
			} else {
				others.WriteString(row)
			}
		}
		if succeed(t, table.String(), append([]string{"check", path}, columns...)...) != matching.String() {
			t.Errorf("%q selects other rows", columns)
		}
		if succeed(t, table.String(), append([]string{"check", "-v", path}, columns...)...) != others.String() {
			t.Errorf("%q with -v selects other rows", columns)
		}
	}
	const records = `{"a":"yes"}` + "\n" + `{"a":null}` + "\n" + `{"b":1}` + "\n"
	if got := succeed(t, records, "check", "-vc", "--column", "a", path); got != "2\n" {
		t.Errorf("%q records without a value", got)
	}
}

func TestCheckPrintsNoRowFromABadOneOn(t *testing.T) {
	path := filterPath(t)
	succeed(t, "1\n", "build", "-o", path, "--keys", "int", "-p", "1e-9")
	got := attempt("n,a,b\nx,,\nx,2,3\nx,4,5x\nx,,\n", "check", "-v", "--column", "a", "--column", "b", path)
	if got.expectError(t, ":4:"); got.stdout != "x,,\nx,2,3\n" {
		t.Errorf("it printed %q", got.stdout)
	}
}

func TestDedupeMakesOneKeyOfSeveralCells(t *testing.T) {
	const distinct = "a,b\n1,x\n2,x\n1,y\n12,3\n1,23\np\tq,r\np,q\tr\n" + `1,\N` + "\n1,\n"
	got := succeed(t, distinct+"2, x\n"+`1,\N`+"\n1,\n", "dedupe", "--column", "a", "--column", "b")
	if got != distinct+`1,\N`+"\n1,\n" {
		t.Errorf("it printed %q", got)
	}
	const nulls = "id\tn\n\\N\t1\n\\N\t2\n"
	if got := succeed(t, nulls, "dedupe", "--column", "id"); got != nulls {
		t.Errorf("it printed %q", got)
	}
}
